"""A Bernoulli bandit whose state is what is believed of it, so that solving it gives Bayes-optimal play."""

import functools
import math
from collections.abc import Callable

from farsighted._core.checks import check_number
from farsighted._core.errors import ModelError
from farsighted.domains import _checks as check
from farsighted.domains._betas import Betas
from farsighted.domains.gittins import gittins_index
from farsighted.problem.draws import Draws
from farsighted.problem.problem import Problem

Counts = tuple[int, ...]
Rule = Callable[[Counts], dict[int, float]]


class Bandit(Problem):
    """Win as often as possible in `pulls` pulls of `arms` arms, whose chances of a win are unknown.

    Each chance has the prior Beta(alpha, beta), given once for all arms or once for each. A state holds the wins and
    losses of arm 0, then those of arm 1, and so on.
    """

    arms: int = 2
    pulls: int = 20
    alpha: tuple[float, ...] = (1.0,)
    beta: tuple[float, ...] = (1.0,)
    discount = 1.0

    def __post_init__(self) -> None:
        check.whole(self, "arms", low=1, high=100)
        check.whole(self, "pulls", low=1, high=1_000_000)
        for name in ("alpha", "beta"):
            if type(given := getattr(self, name)) in (int, float):
                object.__setattr__(self, name, (given,))
            check.numbers(self, name, low=0.05)
            if len(getattr(self, name)) not in (1, self.arms) or max(getattr(self, name)) > 1e6:
                raise ModelError(
                    f"{name} must be one number up to 1,000,000, or one for each of {self.arms} arms, not {given!r}."
                )

    def start(self, rng: Draws) -> Counts:
        return (0,) * (2 * self.arms)

    def terminal(self, counts: Counts) -> bool:
        return sum(counts) >= self.pulls

    def actions(self, counts: Counts) -> range:
        return range(self.arms)

    def step(self, counts: Counts, arm: int, rng: Draws) -> tuple[Counts, float]:
        alpha, beta = self.belief(counts, arm)
        won = rng.bernoulli(alpha / (alpha + beta))
        place = 2 * arm if won else 2 * arm + 1
        return tuple(n + 1 if i == place else n for i, n in enumerate(counts)), 1.0 if won else 0.0

    def belief(self, counts: Counts, arm: int) -> tuple[float, float]:
        """The parameters of an arm's Beta posterior."""
        alpha, beta = self.alpha[arm % len(self.alpha)], self.beta[arm % len(self.beta)]
        return alpha + counts[2 * arm], beta + counts[2 * arm + 1]

    def _beliefs(self, counts: Counts) -> list[tuple[float, float]]:
        return [self.belief(counts, arm) for arm in range(self.arms)]

    def _integrals(self) -> Betas:
        return Betas(self.arms * (max(self.alpha) + max(self.beta)) + self.pulls)

    def clairvoyant(self) -> float:
        """The expected wins of a player who knows the chances. Less a policy's value, this is its lifetime regret."""
        return self.pulls * self._integrals().mean_of_largest(self._beliefs((0,) * (2 * self.arms)))

    def epsilon_greedy(self, epsilon: float = 0.1) -> Rule:
        """Any arm with probability `epsilon`, and otherwise that of the highest posterior mean."""
        epsilon = check_number("epsilon", epsilon, 0, 1)
        return lambda counts: _leaders([a / (a + b) for a, b in self._beliefs(counts)], epsilon)

    def ucb(self, bonus: float = math.sqrt(2)) -> Rule:
        """Each arm once, then the highest share of wins plus bonus * sqrt(log(all pulls) / its pulls). It is UCB1."""
        bonus = check_number("bonus", bonus, 0)

        def rule(counts: Counts) -> dict[int, float]:
            level = math.log(max(sum(counts), 1))
            tried = [(wins, wins + losses) for wins, losses in zip(counts[::2], counts[1::2], strict=True)]
            return _leaders([wins / n + bonus * math.sqrt(level / n) if n else math.inf for wins, n in tried])

        return rule

    def thompson(self) -> Rule:
        """Each arm with the posterior probability that it is the best."""
        integrals = self._integrals()
        return lambda counts: dict(enumerate(integrals.chances_of_leading(self._beliefs(counts))))

    def gittins(self, discount: float | None = None) -> Rule:
        """The arm of the highest Gittins index: at this discount, or with none, for the pulls that remain."""

        @functools.cache
        def index(alpha: float, beta: float, left: int | None) -> float:
            return gittins_index(alpha, beta, 1 if discount is None else discount, left)

        def rule(counts: Counts) -> dict[int, float]:
            left = self.pulls - sum(counts) if discount is None else None
            return _leaders([index(a, b, left) for a, b in self._beliefs(counts)])

        index(1.0, 1.0, 1 if discount is None else None)  # so that a bad discount is refused now
        return rule


def _leaders(scores: list[float], epsilon: float = 0.0) -> dict[int, float]:
    """The best arms share alike what `epsilon` leaves."""
    top = max(scores)
    share, floor = (1 - epsilon) / scores.count(top), epsilon / len(scores)
    return {arm: floor + share * (x == top) for arm, x in enumerate(scores) if epsilon or x == top}
