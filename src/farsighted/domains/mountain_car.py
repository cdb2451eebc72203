"""The mountain car of Sutton and Barto's textbook."""

import math
from typing import NamedTuple

from farsighted.domains import _checks as check
from farsighted.problem.draws import Draws
from farsighted.problem.problem import Problem

THROTTLES = (-1, 0, 1)
WALL, SUMMIT = -1.2, 0.5
MAX_SPEED = 0.07


class Motion(NamedTuple):
    position: float
    velocity: float = 0.0


class MountainCar(Problem):
    """Drive out of a valley to the summit on the right, with the throttle at -1, 0 or 1. Each step earns -1.

    The engine is too weak to climb straight up, so the car must first back away from the goal.
    """

    force: float = 0.001
    gravity: float = 0.0025
    discount = 1.0

    def __post_init__(self) -> None:
        check.number(self, "force", "gravity", low=0)

    @property
    def state_bounds(self) -> tuple[tuple[float, float], ...]:
        """The range of each part of the state."""
        return (WALL, SUMMIT), (-MAX_SPEED, MAX_SPEED)

    def start(self, rng: Draws) -> Motion:
        return Motion(rng.uniform(-0.6, -0.4))

    def terminal(self, car: Motion) -> bool:
        return car.position >= SUMMIT

    def actions(self, car: Motion) -> tuple[int, ...]:
        return THROTTLES

    def step(self, car: Motion, throttle: int, rng: Draws) -> tuple[Motion, float]:
        position, velocity = car
        velocity += throttle * self.force - self.gravity * math.cos(3 * position)
        velocity = min(max(velocity, -MAX_SPEED), MAX_SPEED)
        position += velocity
        if position <= WALL:  # which stops the car dead
            return Motion(WALL, 0.0), -1.0
        return Motion(min(position, SUMMIT), velocity), -1.0
