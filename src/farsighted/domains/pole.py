"""The cart and pole of Barto, Sutton and Anderson (1983)."""

import math
from typing import Literal, NamedTuple

from farsighted._core.errors import ModelError
from farsighted.domains import _checks as check
from farsighted.problem.draws import Draws
from farsighted.problem.problem import Problem

PUSHES = (-1, 1)
DEGREE = math.pi / 180


class Cart(NamedTuple):
    position: float = 0.0  # metres right of the centre
    velocity: float = 0.0
    angle: float = 0.0  # radians right of upright
    spin: float = 0.0


class Pole(Problem):
    """Push a cart left (-1) or right (1), to keep it on its track and the pole hinged to it upright.

    With reward="failure", failing earns -1 and all else 0. With reward="step", every step earns 1, even the one
    that fails. Each part of the start is uniform within `spread` of 0. Units are SI.
    """

    reward: Literal["failure", "step"] = "failure"
    spread: float = 0.0
    gravity: float = 9.8
    cart_mass: float = 1.0
    pole_mass: float = 0.1
    half_length: float = 0.5
    force: float = 10.0
    time_step: float = 0.02
    cart_friction: float = 0.0
    pole_friction: float = 0.0
    max_position: float = 2.4
    max_angle: float = 12 * DEGREE
    discount = 0.99

    def __post_init__(self) -> None:
        if self.reward not in ("failure", "step"):
            raise ModelError(
                f"reward must be 'failure' (-1 on failing) or 'step' (+1 each), not {self.reward!r}."
            )
        check.number(self, "spread", "gravity", "force", "cart_friction", "pole_friction", low=0)
        check.number(
            self, "cart_mass", "pole_mass", "half_length", "time_step", "max_position", "max_angle", low=1e-6
        )

    @property
    def state_bounds(self) -> tuple[tuple[float, float] | None, ...]:
        """The range of each part of the state until failure, or None if it has none."""
        return (-self.max_position, self.max_position), None, (-self.max_angle, self.max_angle), None

    @property
    def state_boxes(self) -> tuple[tuple[float, ...], ...]:
        """The thresholds on each part of the state that make the 162 boxes of 1983."""
        angles = tuple(degrees * DEGREE for degrees in (-6, -1, 0, 1, 6))
        return (-0.8, 0.8), (-0.5, 0.5), angles, (-50 * DEGREE, 50 * DEGREE)

    def start(self, rng: Draws) -> Cart:
        if not self.spread:
            return Cart()
        return Cart(*(rng.uniform(-self.spread, self.spread) for _ in Cart._fields))

    def terminal(self, cart: Cart) -> bool:
        return abs(cart.position) > self.max_position or abs(cart.angle) > self.max_angle

    def actions(self, cart: Cart) -> tuple[int, ...]:
        return PUSHES

    def step(self, cart: Cart, push: int, rng: Draws) -> tuple[Cart, float]:
        position, velocity, angle, spin = cart
        sin, cos = math.sin(angle), math.cos(angle)
        mass, moment = self.cart_mass + self.pole_mass, self.pole_mass * self.half_length
        rub = math.copysign(self.cart_friction, velocity) if velocity else 0.0
        drive = (push * self.force + moment * spin * spin * sin - rub) / mass
        turning = (self.gravity * sin - drive * cos - self.pole_friction * spin / moment) / (
            self.half_length * (4 / 3 - self.pole_mass * cos * cos / mass)
        )
        acceleration = drive - moment * turning * cos / mass
        dt = self.time_step  # Euler's method, as published: positions move at the old velocities
        after = Cart(
            position + dt * velocity, velocity + dt * acceleration, angle + dt * spin, spin + dt * turning
        )
        if self.reward == "step":
            return after, 1.0
        return after, -1.0 if self.terminal(after) else 0.0
