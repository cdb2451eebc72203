"""Numbers as text, with no digit that the bounds do not support."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal

_BOUND_DIGITS = 12


def proved(low: float, high: float, digits: int = 10) -> str | None:
    """What every number from `low` to `high` rounds to, in at most `digits` digits; None if too few agree."""
    if low == high:
        return _exact(low, digits, ROUND_HALF_EVEN)
    if math.isinf(low) or math.isinf(high):
        return None
    leading = Decimal(max(-low, high)).adjusted()
    places = range(leading + 1 - digits, leading)
    if low <= 0 <= high:  # no significant digit is known, but some decimals may be
        places = range(max(leading, 1 - digits), 0)
    for place in places:
        if (rounded := _rounded(low, place, ROUND_HALF_EVEN)) == _rounded(high, place, ROUND_HALF_EVEN):
            return _text(rounded)
    return None


def estimated(value: float, low: float, high: float) -> str:
    """An estimate, to as many digits as `outward` gives its interval."""
    if low == high or not math.isfinite(high - low):
        return _exact(value, _BOUND_DIGITS if low == high else 6, ROUND_HALF_EVEN)
    return _bound(value, Decimal(high - low).adjusted() - 1, ROUND_HALF_EVEN)


def outward(low: float, high: float) -> tuple[str, str]:
    """The bounds, rounded away from each other at about the second digit of their distance."""
    if low == high or math.isinf(high - low):
        digits = _BOUND_DIGITS if low == high else 6
        return _exact(low, digits, ROUND_FLOOR), _exact(high, digits, ROUND_CEILING)
    place = Decimal(high - low).adjusted() - 1
    return _bound(low, place, ROUND_FLOOR), _bound(high, place, ROUND_CEILING)


def _bound(number: float, place: int, mode: str) -> str:
    """Rounded at `place`, but with two digits at least, and as a whole number if that is short."""
    leading = Decimal(number).adjusted()
    place = min(place, leading - 1, 0 if leading < 9 else place)
    return _text(_rounded(number, max(place, leading + 1 - _BOUND_DIGITS), mode)) if number else "0"


def _exact(number: float, digits: int, mode: str) -> str:
    """One number in at most `digits` digits, with no padding."""
    if math.isinf(number):
        return "infinity" if number > 0 else "-infinity"
    if number.is_integer() and abs(number) < 10**digits:
        return str(int(number))
    rounded = _rounded(number, Decimal(number).adjusted() + 1 - digits, mode)
    return _text(rounded.normalize() if rounded == number else rounded)


def _rounded(number: float, place: int, mode: str) -> Decimal:
    return Decimal(number).quantize(Decimal(1).scaleb(place), mode)


def _text(number: Decimal) -> str:
    # Decimal's "g" keeps trailing zeros that are known, and uses an exponent rather than invent any.
    return format(number, "zf" if number == 0 and number.adjusted() in range(-15, 1) else "zg")
