"""Check a number that a user gave, and return it as one type."""

import math
from numbers import Real
from typing import Any, cast

from farsighted._core.errors import ModelError


def check_whole(name: str, value: Any, low: int = 0, high: float = math.inf) -> int:
    if not within(value, low, high) or value % 1:
        raise ModelError(f"{name} must be a whole number{span(low, high)}, not {value!r:.200}.")
    return int(value)


def check_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    if not within(value, low, high):
        raise ModelError(f"{name} must be a finite number{span(low, high)}, not {value!r:.200}.")
    return float(value)


def within(value: Any, low: float, high: float = math.inf) -> bool:
    if isinstance(value, bool) or not isinstance(value, Real):
        return False
    return max(low, -1e300) <= cast(float, value) <= min(high, 1e300)


def span(low: float, high: float) -> str:
    return (
        "" if low == -math.inf else f" from {low:,} up" if high == math.inf else f" from {low:,} to {high:,}"
    )
