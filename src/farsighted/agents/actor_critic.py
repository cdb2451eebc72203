"""Actor-critic (Barto, Sutton and Anderson 1983): the critic's TD error reinforces the actor's choices."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from farsighted._core.arrays import Floats
from farsighted._core.jit import methods
from farsighted.agents.agent import ANY_VALUES, Agent, Setup
from farsighted.agents.basics import STEPS, Basics, choose, softmax, step_size
from farsighted.agents.prediction import criticise
from farsighted.agents.schedules import Decay, Rate, Schedule, current, rate_of
from farsighted.agents.traces import traces_for
from farsighted.represent.table import Sum

_WINDOW = 10_000  # steps over which the size of the errors is judged


@methods
class _ActorCritic(NamedTuple):
    basics: Basics
    preference: Any
    v: Any
    advantage: Any
    traces: Any
    size: Floats  # one number: the mean square of the TD errors
    actor_step: Rate
    trace_decay: float

    def act(self, state: int) -> int:
        return choose(self.basics, self.preference, state)

    def observe(
        self, state: int, action: int, reward: float, after: int, discount: float, time: float
    ) -> None:
        basics, steps = self.basics, self.basics.numbers[STEPS]
        error = criticise(basics, self.v, self.traces, self.trace_decay, state, reward, after, discount, time)
        self.advantage.adjust(
            state, action, step_size(basics, state, action) * (error - self.advantage.value(state, action))
        )
        self.size[0] += (error * error - self.size[0]) / min(steps, _WINDOW)
        if self.size[0] > 0:
            # Along the gradient of the action's log probability, by the error in units of its usual size.
            push = (
                current(self.actor_step, steps - 1, basics.visits[state] - 1)
                * error
                / math.sqrt(self.size[0])
            )
            top, total = softmax(self.preference, state, 1.0)
            for other in range(self.preference.options(state)):
                # With shared weights, the earlier actions' changes may have lifted this one past the top.
                chance = math.exp(min(self.preference.value(state, other) - top, 0.0)) / total
                self.preference.adjust(state, other, push * ((other == action) - chance))

    def close(self, after: int) -> None:
        self.traces.clear()


@dataclass(frozen=True)
class ActorCritic(Agent):
    """A softmax actor with a TD(lambda) critic. `step_size` is the critic's."""

    step_size: Schedule = Decay(power=0.5)
    epsilon: Schedule = 0.0
    initial: float = 0.0
    _: KW_ONLY
    actor_step: Schedule = 0.05
    trace_decay: float = 0.5
    rate_step: float | None = None
    temperature: ClassVar[float] = 1.0
    holds: ClassVar[tuple[str, ...]] = ANY_VALUES

    def _parts(self, setup: Setup) -> tuple[Any, Any, Any]:
        preference, advantage = (
            self._values(setup, name, initial=0.0) for name in ("preference", "advantage")
        )
        return preference, self._values(setup, "v", by_action=False), advantage

    def learned(self, setup: Setup) -> tuple[Any, Any]:
        preference, v, advantage = self._parts(setup)
        return Sum(v, advantage), preference

    def build(self, setup: Setup) -> _ActorCritic:
        store, (preference, v, advantage) = setup.store, self._parts(setup)
        settings = rate_of(self.actor_step, "actor_step", math.inf), self._number("trace_decay", 0, 1)
        return _ActorCritic(
            self._basics(setup),
            preference,
            v,
            advantage,
            traces_for(setup, v),
            store.fixed("size", 1),
            *settings,
        )

    def action_values(self, setup: Setup) -> Floats:
        """The critic's value of the state, plus the mean TD error that has followed the action."""
        store = setup.store
        return np.repeat(store.used("v"), np.diff(store.used("first"))) + store.used("advantage")

    def preferences(self, setup: Setup) -> Floats:
        return setup.store.used("preference")
