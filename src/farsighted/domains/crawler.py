"""A robot that crawls by dragging itself along with one two-jointed arm."""

import math
from typing import NamedTuple

from farsighted.domains import _checks as check
from farsighted.problem.draws import Draws
from farsighted.problem.problem import Problem

MOVES = {"raise": (1, 0), "lower": (-1, 0), "bend": (0, 1), "straighten": (0, -1)}
# Within these ranges the elbow stays off the ground and the hand ahead of the body, whatever the lengths.
SHOULDER_RANGE, ELBOW_RANGE = math.pi / 4, math.pi / 2


class Arm(NamedTuple):
    shoulder: int  # notches up from level
    elbow: int  # notches down from straight


class Crawler(Problem):
    """Move one joint one notch at a time. The reward is the distance that the body moves forward.

    The body is a block, with the shoulder at its top front corner. A hand that presses on the ground does not
    slip: it tips the body onto its rear edge, which slides.
    """

    positions: int = 7
    upper_arm: float = 1.0
    forearm: float = 1.0
    body_height: float = 0.5
    body_length: float = 2.0
    average = True

    def __post_init__(self) -> None:
        check.whole(self, "positions", low=2, high=1000)
        check.number(self, "upper_arm", "forearm", "body_height", "body_length", low=1e-6, high=1_000_000)

    def start(self, rng: Draws) -> Arm:
        return Arm(self.positions - 1, 0)

    def actions(self, arm: Arm) -> list[str]:
        return [
            move
            for move, (up, down) in MOVES.items()
            if 0 <= arm.shoulder + up < self.positions and 0 <= arm.elbow + down < self.positions
        ]

    def step(self, arm: Arm, move: str, rng: Draws) -> tuple[Arm, float]:
        up, down = MOVES[move]
        after = Arm(arm.shoulder + up, arm.elbow + down)
        shoulder, elbow, hand = self.joints(arm)
        moved = self.joints(after)[2]
        if hand[1] > 0 and moved[1] > 0:  # the hand only rises or only falls in a move, so it never touched
            return after, 0.0
        pivot = shoulder if up else elbow
        return after, self._span(pivot, hand) - self._span(pivot, moved)

    def joints(self, arm: Arm) -> tuple[tuple[float, float], ...]:
        """The shoulder, elbow and hand, each as (ahead, above) the rear edge with the body taken as level."""
        upper = SHOULDER_RANGE * arm.shoulder / (self.positions - 1)
        lower = upper - ELBOW_RANGE * arm.elbow / (self.positions - 1)
        x = self.body_length + self.upper_arm * math.cos(upper)
        y = self.body_height + self.upper_arm * math.sin(upper)
        hand = x + self.forearm * math.cos(lower), y + self.forearm * math.sin(lower)
        return (self.body_length, self.body_height), (x, y), hand

    def _span(self, pivot: tuple[float, float], hand: tuple[float, float]) -> float:
        """From the rear edge to the hand; or if that is in the air, to where its swing about `pivot` lands."""
        x, y = hand
        if y > 0:
            square = (x - pivot[0]) ** 2 + (y - pivot[1]) ** 2 - pivot[1] ** 2
            return pivot[0] + math.sqrt(max(square, 0.0))
        return math.sqrt(x * x + y * y)
