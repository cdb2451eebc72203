"""Check a domain's parameters, and store each as one type, so that changing a value compiles nothing."""

import math
from collections.abc import Iterable
from numbers import Real
from typing import Any, cast

from farsighted._core.errors import ModelError
from farsighted.problem.problem import Problem


def whole(problem: Problem, *names: str, low: int = 0, high: float = math.inf) -> None:
    for name in names:
        value = getattr(problem, name)
        if not _within(value, low, high) or value % 1:
            raise ModelError(f"{name} must be a whole number{_span(low, high)}, not {value!r}.")
        object.__setattr__(problem, name, int(value))


def number(problem: Problem, *names: str, low: float = -math.inf, high: float = math.inf) -> None:
    for name in names:
        value = getattr(problem, name)
        if not _within(value, low, high):
            raise ModelError(f"{name} must be a finite number{_span(low, high)}, not {value!r}.")
        object.__setattr__(problem, name, float(value))


def numbers(problem: Problem, *names: str, low: float = -math.inf, count: int | None = None) -> None:
    for name in names:
        given = getattr(problem, name)
        values = tuple(given) if isinstance(given, Iterable) else ()
        if not values or count not in (None, len(values)) or not all(_within(x, low) for x in values):
            wanted = f"{count or 'one or more'} finite number{'s' * (count != 1)}{_span(low, math.inf)}"
            raise ModelError(f"{name} must be a tuple of {wanted}, not {given!r}.")
        object.__setattr__(problem, name, tuple(map(float, values)))


def _within(value: Any, low: float, high: float = math.inf) -> bool:
    if isinstance(value, bool) or not isinstance(value, Real):
        return False
    return max(low, -1e300) <= cast(float, value) <= min(high, 1e300)


def _span(low: float, high: float) -> str:
    return (
        "" if low == -math.inf else f" from {low:,} up" if high == math.inf else f" from {low:,} to {high:,}"
    )
