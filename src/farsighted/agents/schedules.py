"""Settings that change as learning goes on."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

from farsighted._core.errors import ModelError
from farsighted._core.jit import inlined


class Rate(NamedTuple):
    """A schedule as kernels take it. `power` is 0 for a constant, and -1 for a straight line."""

    start: float
    end: float
    scale: float
    power: float
    by_visits: bool


@dataclass(frozen=True)
class Linear:
    """From `start` to `end` in a straight line over so many `steps`, and then `end`."""

    start: float
    end: float
    steps: float


@dataclass(frozen=True)
class Decay:
    """start / (1 + n / scale) ** power, but never below `end`.

    n counts earlier visits (to the action for a step size, to the state otherwise), or with per="step", all steps.
    """

    start: float = 1.0
    power: float = 0.6
    scale: float = 1.0
    end: float = 0.0
    per: str = "visit"


Schedule = float | Linear | Decay


def rate_of(schedule: Any, name: str, most: float) -> Rate:
    if isinstance(schedule, Linear):
        numbers, by_visits = (schedule.start, schedule.end, schedule.steps, -1), False
    elif isinstance(schedule, Decay):
        if schedule.per not in ("visit", "step") or not (
            isinstance(schedule.power, Real) and schedule.power > 0
        ):
            raise ModelError(f"{name}: a Decay needs a power above 0, and per='visit' or 'step'.")
        numbers, by_visits = (
            (schedule.start, schedule.end, schedule.scale, schedule.power),
            schedule.per == "visit",
        )
    else:
        numbers, by_visits = (schedule, schedule, 1, 0), False
    real = all(isinstance(x, Real) and math.isfinite(x) for x in numbers)
    if not (real and 0 <= min(numbers[:2]) <= max(numbers[:2]) <= most and numbers[2] > 0):
        limits = "from 0 up" if most == math.inf else f"from 0 to {most:g}"
        raise ModelError(f"{name} must be a number {limits}, or a Linear or Decay of such, not {schedule!r}.")
    start, end, scale, power = map(float, numbers)
    return Rate(start, end, scale, power, by_visits)


@inlined
def current(rate: Rate, steps: float, visits: float) -> float:
    if rate.power == 0:
        return rate.start
    progress = (visits if rate.by_visits else steps) / rate.scale
    if rate.power < 0:
        return rate.start + (rate.end - rate.start) * min(progress, 1.0)
    return max(rate.end, rate.start * math.pow(1 + progress, -rate.power))
