"""A learner's settings, and how they become a learner."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Any, ClassVar, NamedTuple

import numpy as np

from farsighted._core.arrays import Floats
from farsighted._core.errors import ModelError
from farsighted.agents.basics import TRIED, Basics
from farsighted.agents.schedules import Decay, Schedule, rate_of
from farsighted.model.rows import Rows
from farsighted.problem.objective import Objective
from farsighted.represent.store import Store
from farsighted.represent.table import Table


class Setup(NamedTuple):
    """What a learner is built from. Each of several environments run side by side is a `lane`."""

    store: Store
    objective: Objective
    planner: Callable[
        [Rows, float, float], Floats
    ]  # a model's optimal values at a discount, to within a residual
    lane: int = 0

    def own(self, name: str) -> str:
        """The name of an array that belongs to this lane's episode."""
        return f"{name}.{self.lane}"


@dataclass(frozen=True)
class Agent:
    """Settings only: the same one can be used for many runs."""

    predicts: ClassVar[bool] = False  # it values a given policy, and improves nothing
    models: ClassVar[bool] = False  # it keeps a model, which may need one more entry at each step

    def build(self, setup: Setup) -> Any:
        """The learner, on the store's arrays. It is built again whenever they grow."""
        raise NotImplementedError

    def action_values(self, setup: Setup) -> Floats:
        """For each row, as rewards."""
        return setup.store.used("q")

    def preferences(self, setup: Setup) -> Floats:
        """For each row; the learned policy takes each state's largest."""
        return self.action_values(setup)

    def pause(self, setup: Setup) -> float:
        """Do any work that is due between steps. Returns the step at which more will be."""
        return math.inf

    def _basics(self, setup: Setup) -> Basics:
        """An agent without one of these settings has no use for it."""
        store = setup.store
        step_size, epsilon = (rate_of(getattr(self, name, 0.0), name, 1) for name in ("step_size", "epsilon"))
        rates = step_size, epsilon, rate_of(getattr(self, "temperature", 0.0), "temperature", math.inf)
        counts = store.per("row", "tries"), store.per("state", "visits"), store.fixed("numbers", 4)
        rate_step = self._rate_step(counts[2]) if setup.objective.average else 0.0
        return Basics(store.arrays["stream"], store.first, *counts, *rates, self._number("bonus"), rate_step)

    def _rate_step(self, numbers: Floats) -> float:
        """The rate moves with the sum of the values, so on a large table a fixed step would let it swing wildly."""
        if getattr(self, "rate_step", 0.0) is None:
            return 1 / max(float(numbers[TRIED]), 10)
        return self._number("rate_step", 0, 1)

    def _number(self, name: str, least: float = 0, most: float = 1e300) -> float:
        value = getattr(self, name, 0.0)
        if not (isinstance(value, Real) and least <= float(value) <= most):
            limits = f" from {least:g} {'up' if most >= 1e300 else f'to {most:g}'}" if least > -1e300 else ""
            raise ModelError(f"{name} must be a number{limits}, not {value!r}.")
        return float(value)

    def _initial(self, setup: Setup) -> float:
        return setup.objective.sign * self._number("initial", -1e300)

    def _table(self, setup: Setup, name: str = "q") -> Table:
        if (values := getattr(self, "values", "table")) != "table":
            raise ModelError(f"values must be 'table', the one representation that there is; not {values!r}.")
        return Table(setup.store.first, setup.store.per("row", name, np.float64, self._initial(setup)))


@dataclass(frozen=True)
class ValueAgent(Agent):
    """A learner of action values.

    It acts at random with probability `epsilon`. Otherwise it takes a softmax if `temperature` is above 0, or
    else the best action after a `bonus` for those little tried. Values start at `initial`, in the problem's own
    sign. For average reward, the reward rate moves by `rate_step` times each change of a value; by
    default, 1 over the number of actions tried in all states, and at most 0.1.
    """

    step_size: Schedule = Decay()
    epsilon: Schedule = 0.1
    initial: float = 0.0
    _: KW_ONLY
    values: str = "table"
    temperature: Schedule = 0.0
    bonus: float = 0.0
    rate_step: float | None = None
