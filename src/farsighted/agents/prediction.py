"""Learn the state values of a given policy."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple

from farsighted._core.arrays import Floats
from farsighted._core.jit import inlined, methods
from farsighted._core.stream import uniform
from farsighted.agents.agent import ANY_VALUES, Agent, Setup
from farsighted.agents.basics import Basics, follow_rate, state_step_size, td_error
from farsighted.agents.monte_carlo import Episode, remember, settle
from farsighted.agents.schedules import Decay, Schedule
from farsighted.agents.traces import traces_for
from farsighted.represent.table import Table


@inlined
def _follow(policy: Table, state: int, u: float) -> int:
    pick = 0
    for action in range(policy.options(state)):
        if policy.value(state, action) > 0 and u >= 0:
            pick, u = action, u - policy.value(state, action)
    return pick


@inlined
def criticise(
    basics: Basics, v: Any, traces: Any, decay: float, state: int, reward: float, after: int,
    discount: float, time: float,
) -> float:  # fmt: skip
    """TD(lambda) (Sutton 1988) on state values. Returns the TD error."""
    size = state_step_size(basics, state)
    error = td_error(basics, reward, time, discount * v.value(after, 0), v.value(state, 0))
    traces.credit(v, state, 0, size, error, discount * decay)
    follow_rate(basics, size * error)
    return error


@dataclass(frozen=True)
class Predictor(Agent):
    """`policy` is any that `fs.evaluate` takes."""

    policy: Any = "uniform"
    step_size: Schedule = Decay(power=0.7)
    initial: float = 0.0
    _: KW_ONLY
    rate_step: float | None = None
    predicts: ClassVar[bool] = True
    holds: ClassVar[tuple[str, ...]] = ANY_VALUES

    def _parts(self, setup: Setup) -> tuple[Basics, Table, Any]:
        policy = Table(setup.store.first, setup.store.per("row", "policy"))
        return self._basics(setup), policy, self._values(setup, "v", by_action=False)

    def learned(self, setup: Setup) -> tuple[Any, Any]:
        return self._parts(setup)[2], None

    def preferences(self, setup: Setup) -> Floats:
        return setup.store.used("policy")


@methods
class _TD(NamedTuple):
    basics: Basics
    policy: Table
    v: Any
    traces: Any
    trace_decay: float

    def act(self, state: int) -> int:
        return _follow(self.policy, state, uniform(self.basics.stream))

    def observe(
        self, state: int, action: int, reward: float, after: int, discount: float, time: float
    ) -> None:
        criticise(self.basics, self.v, self.traces, self.trace_decay, state, reward, after, discount, time)

    def close(self, after: int) -> None:
        self.traces.clear()


@dataclass(frozen=True)
class TD(Predictor):
    """TD(lambda) prediction: move each state's value toward the reward plus the next state's."""

    _: KW_ONLY
    trace_decay: float = 0.5  # lambda

    def build(self, setup: Setup) -> _TD:
        parts = self._parts(setup)
        return _TD(*parts, traces_for(setup, parts[2]), self._number("trace_decay", 0, 1))


@methods
class _MonteCarloPrediction(NamedTuple):
    basics: Basics
    policy: Table
    v: Any
    episode: Episode

    def act(self, state: int) -> int:
        return _follow(self.policy, state, uniform(self.basics.stream))

    def observe(
        self, state: int, action: int, reward: float, after: int, discount: float, time: float
    ) -> None:
        if remember(self.episode, state, action, reward, discount, time):
            self.close(after)

    def close(self, after: int) -> None:
        settle(self.basics, self.episode, self.v, self.v.value(after, 0))


@dataclass(frozen=True)
class MonteCarloPrediction(Predictor):
    """The mean of the returns that followed each state, by default from its first visit in each episode."""

    step_size: Schedule = Decay(power=1.0)
    _: KW_ONLY
    first_visit: bool = True
    recalls: ClassVar[bool] = True

    def build(self, setup: Setup) -> _MonteCarloPrediction:
        return _MonteCarloPrediction(*self._parts(setup), Episode.of(setup, self.first_visit, False))
