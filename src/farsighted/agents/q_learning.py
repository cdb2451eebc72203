"""One-step learners: Q-learning, its double form, and Expected Sarsa."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from farsighted._core.arrays import Floats
from farsighted._core.jit import inlined, methods
from farsighted._core.stream import uniform
from farsighted.agents.agent import Setup, ValueAgent
from farsighted.agents.basics import Basics, best, choose, expected, follow_rate, greedy, step_size, td_error
from farsighted.represent.table import Mean, Ranked, rank


@inlined
def move_toward(
    basics: Basics, q: Any, state: int, action: int, reward: float, time: float, later: float
) -> None:
    """Move Q(state, action) toward the reward plus `later`, the discounted value of what follows."""
    change = step_size(basics, state, action) * td_error(basics, reward, time, later, q.value(state, action))
    q.adjust(state, action, change)
    follow_rate(basics, change)


@methods
class _QLearning(NamedTuple):
    basics: Basics
    q: Any

    def act(self, state: int) -> int:
        return choose(self.basics, self.q, state)

    def observe(
        self, state: int, action: int, reward: float, after: int, discount: float, time: float
    ) -> None:
        move_toward(self.basics, self.q, state, action, reward, time, discount * best(self.q, after))

    def close(self, after: int) -> None:
        pass


@dataclass(frozen=True)
class QLearning(ValueAgent):
    """Q-learning (Watkins 1989): move Q(state, action) toward the best one-step lookahead."""

    def build(self, setup: Setup) -> _QLearning:
        if not setup.tabular:
            return _QLearning(self._basics(setup), self._values(setup))
        top, second = (
            setup.store.per("state", name, np.float64, self._initial(setup)) for name in ("top", "second")
        )
        leaders = top, second, setup.store.per("state", "best", np.uint32)
        return _QLearning(self._basics(setup), Ranked(self._values(setup), *leaders))

    def start_from(self, setup: Setup, state: int, values: Floats) -> None:
        super().start_from(setup, state, values)
        arrays, q = setup.store.arrays, self._values(setup)
        arrays["top"][state], pick, arrays["second"][state] = rank(q, state)
        arrays["best"][state] = pick + 1


@methods
class _ExpectedSarsa(NamedTuple):
    basics: Basics
    q: Any

    def act(self, state: int) -> int:
        return choose(self.basics, self.q, state)

    def observe(
        self, state: int, action: int, reward: float, after: int, discount: float, time: float
    ) -> None:
        move_toward(
            self.basics, self.q, state, action, reward, time, discount * expected(self.basics, self.q, after)
        )

    def close(self, after: int) -> None:
        pass


@dataclass(frozen=True)
class ExpectedSarsa(ValueAgent):
    """Expected Sarsa (van Seijen et al. 2009): look ahead to the mean value under the exploring policy."""

    def build(self, setup: Setup) -> _ExpectedSarsa:
        return _ExpectedSarsa(self._basics(setup), self._values(setup))


@methods
class _DoubleQLearning(NamedTuple):
    basics: Basics
    both: Mean

    def act(self, state: int) -> int:
        return choose(self.basics, self.both, state)

    def observe(
        self, state: int, action: int, reward: float, after: int, discount: float, time: float
    ) -> None:
        mine, judge = self.both.one, self.both.other
        if uniform(self.basics.stream) < 0.5:
            mine, judge = judge, mine
        later = (
            discount * judge.value(after, greedy(mine, after, uniform(self.basics.stream)))
            if discount
            else 0.0
        )
        move_toward(self.basics, mine, state, action, reward, time, later)

    def close(self, after: int) -> None:
        pass


@dataclass(frozen=True)
class DoubleQLearning(ValueAgent):
    """Double Q-learning (van Hasselt 2010): one table picks the next action and the other values it."""

    def build(self, setup: Setup) -> _DoubleQLearning:
        return _DoubleQLearning(self._basics(setup), Mean(self._values(setup), self._values(setup, "other")))

    def learned(self, setup: Setup) -> tuple[Any, Any]:
        both = Mean(self._values(setup), self._values(setup, "other"))
        return both, both

    def action_values(self, setup: Setup) -> Floats:
        return (setup.store.used("q") + setup.store.used("other")) / 2
