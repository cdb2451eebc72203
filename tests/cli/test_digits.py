import math
import random
from decimal import Decimal

import pytest

from farsighted.report.digits import outward, proved


@pytest.mark.parametrize(
    ("low", "high", "value", "bounds"),
    [
        (16.949151, 16.949154, "16.94915", ("16.9491510", "16.9491541")),
        (14.5 - 2**-20, 14.5 + 2**-20, "14.50000", ("14.4999990", "14.5000010")),
        (-2.5, -2.5, "-2.5", ("-2.5", "-2.5")),
        (3000.0, 3000.0, "3000", ("3000", "3000")),
        (-(2**-30), 2**-30, "0.00000000", ("-9.4e-10", "9.4e-10")),
        (1.9011e30, 1.9014e30, "1.901e+30", ("1.90109e+30", "1.90140e+30")),
        (0.0, 91.0, None, ("0", "91")),
        (2995.4, 40082212.6, None, ("2995", "40082213")),
        (1.25, math.inf, None, ("1.25", "infinity")),
        (-math.inf, -math.inf, "-infinity", ("-infinity", "-infinity")),
    ],
)
def test_examples(low, high, value, bounds):
    assert proved(low, high) == value
    assert outward(low, high) == bounds


def test_every_printed_digit_is_true_and_bounds_only_widen():
    rng = random.Random(0)
    for _ in range(3000):
        low = rng.uniform(-1, 1) * 10.0 ** rng.choice([-300, -9, -1, 0, 1, 7, 20, 300])
        high = low + abs(low) * 10 ** rng.uniform(-18, 2)
        below, above = map(Decimal, outward(low, high))
        assert below <= Decimal(low) <= Decimal(high) <= above
        if (text := proved(low, high)) is None:
            assert high - low > abs(low) / 1000
        else:
            half_unit = Decimal(5).scaleb(Decimal(text).as_tuple().exponent - 1)
            assert Decimal(text) - half_unit <= Decimal(low) <= Decimal(high) <= Decimal(text) + half_unit
