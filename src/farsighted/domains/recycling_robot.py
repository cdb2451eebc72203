"""The recycling robot of Barto and Sutton (1997)."""

from farsighted.domains import _checks as check
from farsighted.problem.draws import Draws
from farsighted.problem.problem import Problem


class RecyclingRobot(Problem):
    """Collect cans on a battery that is high (as at the start) or low, at discount 0.9.

    A search leaves the battery as it was with probability `stay_high` or `stay_low`. Otherwise a high
    battery becomes low, and a low one runs flat: the robot is rescued and recharged.
    """

    stay_high: float = 0.8
    stay_low: float = 0.4
    search_reward: float = 2.0
    wait_reward: float = 1.0
    rescue_reward: float = -3.0
    discount = 0.9

    def __post_init__(self) -> None:
        check.number(self, "stay_high", "stay_low", low=0, high=1)
        check.number(self, "search_reward", "wait_reward", "rescue_reward")

    def start(self, rng: Draws) -> str:
        return "high"

    def actions(self, battery: str) -> list[str]:
        return ["search", "wait"] if battery == "high" else ["search", "wait", "recharge"]

    def step(self, battery: str, action: str, rng: Draws) -> tuple[str, float]:
        if action == "wait":
            return battery, self.wait_reward
        if action == "recharge":
            return "high", 0.0
        if rng.bernoulli(self.stay_high if battery == "high" else self.stay_low):
            return battery, self.search_reward
        return ("low", self.search_reward) if battery == "high" else ("high", self.rescue_reward)
