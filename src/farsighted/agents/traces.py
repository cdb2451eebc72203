"""Eligibility traces, as a short list of what was lately visited: a step's cost does not grow with the table."""

from typing import Any, NamedTuple

import numpy as np

from farsighted._core.arrays import Floats
from farsighted._core.jit import methods
from farsighted.agents.agent import Setup
from farsighted.represent.compact import traces_on
from farsighted.represent.settings import Tiles

_FAINT = 1e-4  # a trace below this is dropped
_LONGEST = 1_000  # when there are so many, the oldest goes


@methods
class Traces(NamedTuple):
    size: Any  # one number
    state: Any
    action: Any
    weight: Floats
    step_size: Floats  # as it was at the visit

    @classmethod
    def of(cls, setup: Setup) -> "Traces":
        def array(name: str, size: int, kind: Any) -> Any:
            return setup.store.fixed(setup.own(f"trace {name}"), size, kind)

        state, action = (array(name, _LONGEST, np.int64) for name in ("state", "action"))
        weight, step_size = (array(name, _LONGEST, np.float64) for name in ("weight", "step_size"))
        return cls(array("size", 1, np.int64), state, action, weight, step_size)

    def credit(
        self, values: Any, state: int, action: int, step_size: float, error: float, fade: float
    ) -> None:
        """The TD(lambda) update, with replacing traces: mark this visit, share out the error, and let all fade."""
        kept, size = 0, self.size[0]
        for i in range(1 if size == _LONGEST else 0, size):
            earlier, taken, weight = self.state[i], self.action[i], self.weight[i]
            if earlier != state or taken != action:
                values.adjust(earlier, taken, self.step_size[i] * error * weight)
                self.state[kept], self.action[kept], self.step_size[kept] = (
                    earlier,
                    taken,
                    self.step_size[i],
                )
                self.weight[kept] = weight * fade
                kept += weight * fade >= _FAINT
        values.adjust(state, action, step_size * error)
        self.state[kept], self.action[kept], self.step_size[kept], self.weight[kept] = (
            state,
            action,
            step_size,
            fade,
        )
        self.size[0] = kept + (fade >= _FAINT)

    def clear(self) -> None:
        self.size[0] = 0


def traces_for(setup: Setup, values: Any) -> Any:
    """Shared weights keep their traces themselves: replacing for tiles, and otherwise accumulating."""
    if setup.tabular:
        return Traces.of(setup)
    return traces_on(values, setup.store, setup.own("trace"), isinstance(setup.compact.settings, Tiles))
