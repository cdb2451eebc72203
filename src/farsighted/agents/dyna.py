"""Dyna (Sutton 1990): Q-learning on real steps, and between them, on steps recalled from a learned model."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from farsighted._core.arrays import Floats, Indices, signed
from farsighted._core.jit import methods
from farsighted._core.stream import uniform
from farsighted.agents.agent import Setup, ValueAgent
from farsighted.agents.basics import STEPS, Basics, best, choose, row_of
from farsighted.agents.experience import Experience, fade, recall, record
from farsighted.agents.q_learning import move_toward
from farsighted.agents.schedules import Schedule
from farsighted.represent.table import Table


@methods
class _Dyna(NamedTuple):
    basics: Basics
    q: Table
    model: Experience
    known: Any  # one number: how many rows can be recalled
    states: Indices  # and their states
    actions: Indices
    last: Floats  # the step at which each row was last taken
    planning: int
    curiosity: float
    memory: float

    def act(self, state: int) -> int:
        return choose(self.basics, self.q, state)

    def observe(
        self, state: int, action: int, reward: float, after: int, discount: float, time: float
    ) -> None:
        basics, model, row, now = (
            self.basics,
            self.model,
            row_of(self.basics, state, action),
            self.basics.numbers[STEPS],
        )
        move_toward(basics, self.q, state, action, reward, time, discount * best(self.q, after))
        if self.curiosity > 0 and basics.visits[state] == 1:  # actions never tried are worth a thought too
            for other in range(self.q.options(state)):
                self.learn_of(state, other)
        elif self.curiosity == 0 and basics.tries[row] == 1:
            self.learn_of(state, action)
        if self.memory < np.inf:
            fade(model, row, math.exp((self.last[row] - now) / self.memory) if self.memory else 0.0)
        record(model, row, state, action, reward, after, discount, time)
        self.last[row] = now
        for _ in range(self.planning):
            pick = signed(uniform(basics.stream) * self.known[0])
            self.imagine(signed(self.states[pick]), signed(self.actions[pick]))

    def learn_of(self, state: int, action: int) -> None:
        self.states[self.known[0]], self.actions[self.known[0]] = state, action
        self.known[0] += 1

    def imagine(self, state: int, action: int) -> None:
        basics, model, row = self.basics, self.model, row_of(self.basics, state, action)
        reward = self.curiosity * math.sqrt(basics.numbers[STEPS] - self.last[row])
        if model.total[row]:
            entry = recall(model, row, uniform(basics.stream))
            later = model.weight[entry] / model.times[entry] * best(self.q, signed(model.successor[entry]))
            reward, time = reward + model.reward[row] / model.total[row], model.time[row] / model.total[row]
            move_toward(basics, self.q, state, action, reward, time, later)
        else:  # as good as the best action that has been tried, and a little better
            top = -np.inf
            for other in range(self.q.options(state)):
                top = (
                    max(top, self.q.value(state, other)) if model.total[row_of(basics, state, other)] else top
                )
            self.q.adjust(state, action, top + reward - self.q.value(state, action))

    def close(self, after: int) -> None:
        pass


@dataclass(frozen=True)
class DynaQ(ValueAgent):
    """`planning` steps are recalled after each real one. Outcomes fade from the model over `memory` steps."""

    _: KW_ONLY
    planning: int = 10
    memory: float = math.inf
    models: ClassVar[bool] = True
    holds: ClassVar[tuple[str, ...]] = ("table", "boxes")

    def build(self, setup: Setup) -> _Dyna:
        store = setup.store
        states, actions = (store.per("row", name, np.uint32) for name in ("known state", "known action"))
        parts = (
            self._basics(setup),
            self._values(setup),
            Experience.of(store),
            store.fixed("known", 1, np.int64),
        )
        planning, memory = int(self._number("planning", 0, 1e6)), self._number("memory", 0, math.inf)
        return _Dyna(
            *parts, states, actions, store.per("row", "last"), planning, self._number("curiosity"), memory
        )


@dataclass(frozen=True)
class DynaQPlus(DynaQ):
    """Dyna-Q+, for a world that changes: a recalled step earns `curiosity` times the root of the steps since it was
    really taken. By default the model keeps only each action's last outcome, and the step size is constant.
    """

    step_size: Schedule = 0.1
    _: KW_ONLY
    curiosity: float = 1e-3
    memory: float = 0.0
