"""The Gittins index of a Bernoulli arm with a Beta belief."""

import math
from typing import Any

import numpy as np

from farsighted._core.arrays import Floats
from farsighted._core.checks import check_number, check_whole
from farsighted._core.errors import ModelError
from farsighted._core.jit import kernel

MAX_DEPTH = 25_000  # pulls looked ahead, which is enough for discount 0.999
_ERROR = 1e-7


def gittins_index(alpha: Any, beta: Any, discount: float, pulls: int | None = None) -> Any:
    """The sure reward for each pull that is as good as an arm with the belief Beta(alpha, beta), to within 1e-7.

    `alpha` counts successes; arrays give an array. With `pulls`, only so many remain, and the discount may be 1.
    """
    discount = check_number("discount", discount, 0, 1)
    left = math.inf if pulls is None else check_whole("pulls", pulls, 1)
    matter = math.inf if discount == 1 else math.ceil(math.log(_ERROR * (1 - discount), max(discount, 1e-9)))
    if (depth := min(left, matter)) > MAX_DEPTH:
        raise ModelError(
            f"An index looks at most {MAX_DEPTH:,} pulls ahead. Give a discount up to 0.999, or fewer pulls=."
        )
    try:
        a, b = np.broadcast_arrays(np.asarray(alpha, float), np.asarray(beta, float))
        sound = bool(((a > 0) & (b > 0) & np.isfinite(a + b)).all())
    except (TypeError, ValueError):
        sound = False
    if not sound:
        raise ModelError(
            f"alpha and beta must be numbers above 0, or arrays of them that broadcast, not {alpha!r:.100} and "
            f"{beta!r:.100}."
        )
    found = [
        _index(x, y, discount, int(depth))
        for x, y in zip(a.ravel().tolist(), b.ravel().tolist(), strict=True)
    ]
    return np.reshape(found, a.shape) if a.ndim else found[0]


def _index(alpha: float, beta: float, discount: float, depth: int) -> float:
    """The index is the best ratio of reward to time over all ways to stop, which Dinkelbach's method climbs to."""
    rate, reward, time = alpha / (alpha + beta), np.empty(depth + 1), np.empty(depth + 1)
    while True:
        reward[:], time[:] = 0, 0
        for top in range(depth, 0, -500):  # in slices, for Ctrl-C
            _back_up(alpha, beta, discount, rate, top, max(top - 500, 0), reward, time)
        rate, before = float(reward[0] / time[0]), rate
        if rate <= before + 1e-13:
            return rate


@kernel
def _back_up(
    alpha: float,
    beta: float,
    discount: float,
    rate: float,
    top: int,
    bottom: int,
    reward: Floats,
    time: Floats,
) -> None:
    """By number of wins: the discounted reward and time of pulling once, and then while that beats `rate`."""
    for pulls in range(top - 1, bottom - 1, -1):
        for wins in range(pulls + 1):
            p = (alpha + wins) / (alpha + beta + pulls)
            earned = p + discount * (p * reward[wins + 1] + (1 - p) * reward[wins])
            spent = 1 + discount * (p * time[wins + 1] + (1 - p) * time[wins])
            goes_on = pulls == 0 or earned > rate * spent
            reward[wins], time[wins] = (earned, spent) if goes_on else (0.0, 0.0)
