"""A fixed number of steps: backward induction, run on the bounds themselves."""

import math

import numpy as np

from farsighted._core.arrays import Floats, Integers
from farsighted._core.errors import ModelError
from farsighted._core.watch import Watch
from farsighted.exact import check
from farsighted.exact.answer import Answer
from farsighted.model.rows import Rows

MAX_DECISIONS = 2**32  # states times steps
MAX_STEPS = 10**7


def check_stages(steps: int, n_states: int) -> None:
    if steps > MAX_STEPS or steps * n_states > MAX_DECISIONS:
        raise ModelError(
            f"horizon={steps:,} with {n_states:,} states is too large: the limits are {MAX_STEPS:,} steps and "
            f"{MAX_DECISIONS:,} states times steps, and its policy would take {steps * n_states / 1e9:,.1f} GB. "
            "For so long a run, use average=True or a discount."
        )


class Stages:
    """Bounds on the values at each step: of the best policy, or of the one in the (steps, S) `table`."""

    def __init__(self, rows: Rows, discount: float, steps: int, table: Integers | None = None) -> None:
        check_stages(steps, rows.n_states)
        self._rows, self._discount, self._steps, self._table = rows, discount, steps, table
        self._choice = np.zeros(rows.n_states, np.uint32)
        self._kept = {steps: np.zeros((rows.n_states, 2))}

    def _back(self, step: int, later: Floats, now: Floats) -> Floats:
        if self._table is not None:
            self._choice[:] = self._table[step]
        check.step_back(self._rows, self._discount, later, now, self._choice, self._table is not None)
        return now

    def at(self, step: int) -> Floats:
        """The (S, 2) bounds before `step`. About 2 * sqrt(steps) such arrays are kept."""
        if step not in self._kept:
            stride = math.isqrt(self._steps)
            self._kept = {k: b for k, b in self._kept.items() if k % stride == 0 or k == self._steps}
            known = min(k for k in self._kept if k >= step)
            bounds = self._kept[known]
            for k in range(known - 1, step - step % stride - 1, -1):
                bounds = self._back(k, bounds, np.empty_like(bounds))
                if k % stride == 0 or k // stride == step // stride:
                    self._kept[k] = bounds
        return self._kept[step]

    def solve(self, watch: Watch) -> Answer:
        rows, steps = self._rows, self._steps
        widest = int(np.diff(rows.first).max())
        table = np.zeros((steps if widest > 1 else 1, rows.n_states), np.min_scalar_type(widest))
        bounds, spare = np.zeros((rows.n_states, 2)), np.empty((rows.n_states, 2))
        for step in reversed(range(steps)):
            bounds, spare = self._back(step, bounds, spare), bounds
            table[min(step, len(table) - 1)] = self._choice
            if watch.swept():
                break
        lower, upper = bounds.T.copy()
        values = (lower + upper) / 2
        if step:
            # Cut short: play the shorter game that was solved, and allow any reward in the steps after it.
            table[: len(table) - step] = table[step:].copy() if widest > 1 else 0
            live = rows.live()
            most = float((np.abs(rows.reward[live]) + rows.errors()[live]).max(initial=0))
            rest = 1.001 * most * step * self._discount ** (steps - step) + 1e-290
            rest = rest if self._table is None else math.inf
            lower, upper = check.shifted(lower, -rest, -1), check.shifted(upper, rest, 1)
        return Answer(
            values, lower, upper, np.broadcast_to(table, (steps, rows.n_states)), method="backward_induction"
        )
