"""Check a domain's parameters, and store each as one type, so that changing a value compiles nothing."""

import math
from collections.abc import Iterable

from farsighted._core.checks import check_number, check_whole, span, within
from farsighted._core.errors import ModelError
from farsighted.problem.problem import Problem


def whole(problem: Problem, *names: str, low: int = 0, high: float = math.inf) -> None:
    for name in names:
        object.__setattr__(problem, name, check_whole(name, getattr(problem, name), low, high))


def number(problem: Problem, *names: str, low: float = -math.inf, high: float = math.inf) -> None:
    for name in names:
        object.__setattr__(problem, name, check_number(name, getattr(problem, name), low, high))


def numbers(problem: Problem, *names: str, low: float = -math.inf, count: int | None = None) -> None:
    for name in names:
        given = getattr(problem, name)
        values = tuple(given) if isinstance(given, Iterable) else ()
        if not values or count not in (None, len(values)) or not all(within(x, low) for x in values):
            wanted = f"{count or 'one or more'} finite number{'s' * (count != 1)}{span(low, math.inf)}"
            raise ModelError(f"{name} must be a tuple of {wanted}, not {given!r}.")
        object.__setattr__(problem, name, tuple(map(float, values)))
