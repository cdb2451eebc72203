"""Find values with a small Bellman residual, by whichever method is making progress."""

import copy
import math

import numpy as np

from farsighted._core.arrays import Floats, Indices
from farsighted._core.watch import Watch
from farsighted.exact.bellman import sweep
from farsighted.exact.jacobi import Jacobi
from farsighted.exact.linear import Evaluator
from farsighted.exact.ordering import outward
from farsighted.exact.program import least_values
from farsighted.model.graph import Graph
from farsighted.model.rows import Rows

SMALL = 20_000  # transitions: up to here, exact evaluation costs less than the calls that iteration makes
_SLICE = 1 << 18  # states swept between looks at the clock
TRACE=False
SHRINK=0.03
RATIO=0.5

class Search:
    """Proposes `v` and `choice` for a model in which no policy gains by never ending.

    That holds with a discount below 1. At discount 1 every state must be able to end for certain,
    and every cycle must lose.
    """

    def __init__(self, rows: Rows, discount: float, method: str, watch: Watch, graph: Graph | None = None) -> None:
        self.rows, self.discount, self.method, self.watch = rows, discount, method, watch
        self.v: Floats = np.zeros(rows.n_states)
        self.choice: Indices = np.zeros(rows.n_states, np.uint32)
        self._graph = graph
        self._order: Indices | None = None
        self._hopeful = method == "auto" and discount < 1 and len(rows.successor) > SMALL

    def branch(self, rows: Rows, discount: float | None = None) -> "Search":
        """A search for other rewards on the same transitions, from zero values and the present policy."""
        self._prepare(keep=True)
        other = copy.copy(self)
        other.rows, other.discount = rows, self.discount if discount is None else discount
        other.v, other.choice, other._proper = np.zeros(len(self.v)), self.choice.copy(), self._proper.copy()
        other.method = self.method if self.method == "policy_iteration" else "auto"
        other._hopeful, other._fresh = False, True
        return other

    def begin(self, rows: Rows) -> None:
        """Change the rewards before any work is done, and go straight to policy iteration."""
        self.rows, self._hopeful = rows, False

    @property
    def name(self) -> str:
        return "modified_policy_iteration" if self._hopeful else "policy_iteration"

    def advance(self, target: float) -> bool:
        """Work until the residuals are within `target`, or within rounding. False if progress has stalled."""
        if self._hopeful or self.method == "value_iteration":
            jacobi = Jacobi(self.rows, self.discount, self.v, self.choice, self.watch)
            done = jacobi.rush(target) if self._hopeful else jacobi.iterate(target)
            self.v = jacobi.centre()
            if done or not self._hopeful or self.watch.stopped:
                return done
            del jacobi
            self._hopeful, self.method = False, "auto"
        if self.method == "linear_program":
            # The program's values are only as exact as HiGHS's tolerances, so their policy is evaluated again.
            self.v, self.method = least_values(self.rows, self.discount, self.watch), "policy_iteration"
            self._prepare(keep=True)
            self._sweep()
        self._prepare(keep=False)
        return self._iterate_policies(target)

    def _prepare(self, keep: bool) -> None:
        """Order the states, and sweep once for a first guess, or if `keep`, only for a policy that ends."""
        if self._order is not None:
            return
        rows = self.rows
        merit = None
        if self.discount < 1:
            merit = self.v if self.v.any() else np.maximum.reduceat(np.append(rows.reward, -np.inf), rows.first[:-1])
        self._order, roots = outward(self._graph or Graph(rows), rows.live(), rows.terminal, merit)
        self._graph = None
        self._evaluator = Evaluator(rows, self._order, self.watch)
        guess, self._proper = np.where(rows.terminal, 0.0, np.nan), np.zeros(rows.n_states, np.uint32)
        sweep(rows, self.discount, guess, self._proper, self._order)
        self._fresh = False
        if not keep:
            self.v, self.choice = guess, self._proper.copy()

    def _sweep(self) -> tuple[float, int]:
        assert self._order is not None
        change, switched = 0.0, 0
        for begin in range(0, len(self._order), _SLICE):
            part = sweep(self.rows, self.discount, self.v, self.choice, self._order[begin : begin + _SLICE])
            change, switched = max(change, part[0]), switched + part[1]
            if self.watch.tick():
                return math.inf, switched
        return change, switched

    def _evaluate(self, shrink: float, target: float) -> int:
        work = self._evaluator.evaluate(self.rows, self.discount, self.v, self.choice, self._proper, shrink, target)
        self._proper[:] = self.choice
        return work

    def _iterate_policies(self, target: float) -> bool:
        """Policy iteration, improving by in-place sweeps, and evaluating only when those are not enough."""
        exact = self.method != "auto" or len(self.rows.successor) <= SMALL
        shrink = 1e-12 if exact else SHRINK
        sweep_work = len(self.rows.successor) + 3 * len(self.rows.reward)
        credit = self._evaluate(shrink, target / 4) if self._fresh or exact else 0
        self._fresh = False
        last = best = math.inf
        stalls, since = 0, 0
        while not self.watch.stopped:
            change, switched = self._sweep()
            self.watch.swept(change, target)
            if TRACE: print('sweep',change,switched,round(self.watch.seconds*1e3,2))
            if change <= target and not (exact and switched and stalls < 3):
                return True
            credit -= sweep_work
            quick, last = change < 0.3 * last, change
            if not exact and (quick or (switched and credit * RATIO > sweep_work)):
                continue
            # Exact policy iteration never returns to a policy, so it is the remedy for going round in circles.
            level = float(self.v.sum())
            if change < 0.7 * best or (since and switched and level > height + 1e-13 * abs(height) and shrink <= 1e-12):
                stalls = 0
            else:
                stalls += 1
            best, height, since = min(best, change), max(height, level) if since else level, 1
            if stalls >= 8:
                if shrink <= 1e-12:
                    return False
                shrink, stalls = max(shrink / 100, 1e-12), 0
            credit = self._evaluate(shrink if switched else min(shrink, 1e-4), target / 4)
            if TRACE: print('  eval',credit/sweep_work,self._evaluator._drop[0],round(self.watch.seconds*1e3,2))
            last = 0.0
        return False
