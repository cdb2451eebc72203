"""The pole balancer of Barto, Sutton and Anderson (1983): an associative search element and an adaptive critic."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from farsighted._core.arrays import Floats
from farsighted._core.errors import ModelError
from farsighted._core.jit import methods
from farsighted.agents.agent import ANY_VALUES, Agent, Setup
from farsighted.agents.basics import Basics, choose, state_step_size, td_error
from farsighted.agents.schedules import Schedule
from farsighted.represent.compact import traces_on


@methods
class _AdaptiveCritic(NamedTuple):
    basics: Basics
    preference: Any
    v: Any
    actor_traces: Any
    critic_traces: Any
    actor_step: float
    actor_decay: float
    critic_decay: float
    reach: float

    def act(self, state: int) -> int:
        return choose(self.basics, self.preference, state)

    def observe(
        self, state: int, action: int, reward: float, after: int, discount: float, time: float
    ) -> None:
        later = min(discount, self.reach) * self.v.value(after, 0) if discount else 0.0
        error = td_error(self.basics, reward, time, later, self.v.value(state, 0))
        # Each trace is a moving average, so a visit counts 1 - decay; the actor's counts half of that.
        step = self.actor_step * (1 - self.actor_decay) / 2
        self.actor_traces.credit(self.preference, state, action, step, error, self.actor_decay)
        step = state_step_size(self.basics, state) * (1 - self.critic_decay)
        self.critic_traces.credit(self.v, state, 0, step, error, self.critic_decay)

    def close(self, after: int) -> None:
        self.actor_traces.clear()
        self.critic_traces.clear()


@dataclass(frozen=True)
class AdaptiveCritic(Agent):
    """The defaults are those of Sutton and Anderson's program, which suit rewards of about 1, given at the end.

    `step_size` is the critic's. It discounts by the objective's discount or `critic_discount`, whichever is less.
    """

    step_size: Schedule = 0.5
    _: KW_ONLY
    actor_step: float = 1000.0
    actor_decay: float = 0.9
    critic_decay: float = 0.8
    critic_discount: float = 0.95
    temperature: ClassVar[float] = 1.0
    holds: ClassVar[tuple[str, ...]] = ("table", "boxes", *ANY_VALUES[1:-1])

    def build(self, setup: Setup) -> _AdaptiveCritic:
        if setup.objective.average:
            raise ModelError("AdaptiveCritic needs a discount. For average reward, use ActorCritic.")
        v, preference = self.learned(setup)
        actor, critic = (
            traces_on(values, setup.store, setup.own(f"{name} trace"), False)
            for name, values in (("actor", preference), ("critic", v))
        )
        first, second, reach = (
            self._number(n, 0, 1) for n in ("actor_decay", "critic_decay", "critic_discount")
        )
        settings = self._number("actor_step"), first, second, reach
        return _AdaptiveCritic(self._basics(setup), preference, v, actor, critic, *settings)

    def learned(self, setup: Setup) -> tuple[Any, Any]:
        return self._values(setup, "v", by_action=False), self._values(setup, "preference")

    def action_values(self, setup: Setup) -> Floats:
        """The critic's value of the state, for every action."""
        return np.repeat(setup.store.used("v"), np.diff(setup.store.used("first")))

    def preferences(self, setup: Setup) -> Floats:
        return setup.store.used("preference")
