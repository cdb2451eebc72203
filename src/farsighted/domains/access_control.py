"""The access-control queue, from Sutton and Barto's textbook."""

from typing import NamedTuple

from farsighted.domains import _checks as check
from farsighted.problem.draws import Draws
from farsighted.problem.problem import Problem


class Offer(NamedTuple):
    free: int  # servers
    payment: float  # of the customer at the head of the queue


class AccessControl(Problem):
    """Accept or reject one customer a step, for the most income in the long run.

    Each offers one of `payments`, all equally likely. Then each busy server, even one that has just been
    filled, comes free with probability `release`.
    """

    servers: int = 10
    payments: tuple[float, ...] = (1, 2, 4, 8)
    release: float = 0.06
    average = True

    def __post_init__(self) -> None:
        check.whole(self, "servers", low=1)
        check.numbers(self, "payments")
        check.number(self, "release", low=0, high=1)

    def start(self, rng: Draws) -> Offer:
        return Offer(self.servers, rng.choice(self.payments))

    def actions(self, s: Offer) -> list[str]:
        return ["accept", "reject"] if s.free else ["reject"]

    def step(self, s: Offer, action: str, rng: Draws) -> tuple[Offer, float]:
        free, income = (s.free - 1, s.payment) if action == "accept" else (s.free, 0.0)
        free += rng.binomial(self.servers - free, self.release)
        return Offer(free, rng.choice(self.payments)), income
