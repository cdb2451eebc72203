"""Control with eligibility traces: Sarsa(lambda) and Watkins's Q(lambda)."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from farsighted._core.jit import methods
from farsighted.agents.agent import Setup, ValueAgent
from farsighted.agents.basics import Basics, best, commit, committed, follow_rate, step_size, td_error
from farsighted.agents.traces import traces_for


@methods
class _Sarsa(NamedTuple):
    basics: Basics
    q: Any
    traces: Any
    promise: Any
    trace_decay: float
    off_policy: bool

    def act(self, state: int) -> int:
        return committed(self.basics, self.q, state, self.promise)

    def observe(
        self, state: int, action: int, reward: float, after: int, discount: float, time: float
    ) -> None:
        later, fade = 0.0, discount * self.trace_decay
        if discount:
            later = self.q.value(after, commit(self.basics, self.q, after, self.promise))
            if self.off_policy and later < best(
                self.q, after
            ):  # what follows is not the greedy policy's doing
                later, fade = best(self.q, after), 0.0
        size = step_size(self.basics, state, action)
        error = td_error(self.basics, reward, time, discount * later, self.q.value(state, action))
        self.traces.credit(self.q, state, action, size, error, fade)
        follow_rate(self.basics, size * error)

    def close(self, after: int) -> None:
        self.traces.clear()
        self.promise[0] = 0


@dataclass(frozen=True)
class Sarsa(ValueAgent):
    """Sarsa(lambda) (Rummery and Niranjan 1994): look ahead to the action that is really taken next."""

    _: KW_ONLY
    trace_decay: float = 0.5  # lambda
    _off_policy: ClassVar[bool] = False

    def build(self, setup: Setup) -> _Sarsa:
        promise = setup.store.fixed(setup.own("promise"), 2, np.int64)
        q = self._values(setup)
        parts = self._basics(setup), q, traces_for(setup, q), promise
        return _Sarsa(*parts, self._number("trace_decay", 0, 1), self._off_policy)


@dataclass(frozen=True)
class WatkinsQ(Sarsa):
    """Watkins's Q(lambda) (1989): Q-learning with traces, which are cut at each exploratory action."""

    _off_policy: ClassVar[bool] = True
