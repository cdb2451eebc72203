"""RiverSwim, after Strehl and Littman (2008): a problem that exploring at random does not crack."""

from farsighted.domains import _checks as check
from farsighted.problem.draws import Draws
from farsighted.problem.problem import Problem


class RiverSwim(Problem):
    """Swim left with the current, or right against it, from place 0, for the most reward per step.

    Swimming left always works, and earns `small_reward` at place 0. Swimming right mostly fails, and earns
    `large_reward` at the last place.
    """

    length: int = 6
    small_reward: float = 0.005
    large_reward: float = 1.0
    average = True

    def __post_init__(self) -> None:
        check.whole(self, "length", low=2)
        check.number(self, "small_reward", "large_reward")

    def start(self, rng: Draws) -> int:
        return 0

    def actions(self, place: int) -> tuple[str, ...]:
        return "left", "right"

    def step(self, place: int, stroke: str, rng: Draws) -> tuple[int, float]:
        if stroke == "left":
            return max(place - 1, 0), self.small_reward if place == 0 else 0.0
        if place == 0:
            return 1 if rng.bernoulli(0.6) else 0, 0.0
        if place == self.length - 1:
            return place if rng.bernoulli(0.6) else place - 1, self.large_reward
        return place + rng.choice((-1, 0, 1), p=(0.05, 0.6, 0.35)), 0.0
