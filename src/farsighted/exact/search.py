"""Find values with a small Bellman residual, by whichever method is making progress."""

import copy
import math

import numpy as np

from farsighted._core.arrays import Floats, Indices
from farsighted._core.watch import Watch
from farsighted.exact.answer import Guess
from farsighted.exact.jacobi import Jacobi
from farsighted.exact.ordered import Ordered
from farsighted.exact.program import least_values
from farsighted.model.graph import Graph
from farsighted.model.rows import Rows

SMALL = 20_000  # transitions: up to here, exact evaluation costs less than the calls that iteration makes


class Search:
    """Proposes `v` and `choice` for a model in which no policy gains by never ending.

    That holds with a discount below 1. At discount 1 every state must be able to end for certain,
    and every cycle must lose.
    """

    def __init__(
        self,
        rows: Rows,
        discount: float,
        method: str,
        watch: Watch,
        graph: Graph | None = None,
        hopeful: bool = True,
    ) -> None:
        self.rows, self.discount, self.method, self.watch = rows, discount, method, watch
        self.v: Floats = np.zeros(rows.n_states)
        self.choice: Indices = np.zeros(rows.n_states, np.uint32)
        self._graph = graph
        self._ordered: Ordered | None = None
        self._hopeful = hopeful and method == "auto" and discount < 1 and len(rows.successor) > SMALL
        self._branched = self._begun = False

    @property
    def name(self) -> str:
        return "modified_policy_iteration" if self._hopeful else "policy_iteration"

    @property
    def order(self) -> Indices:
        """The states that act, in the best order known for sweeping them."""
        return self._ordered.order if self._ordered else np.flatnonzero(~self.rows.terminal).astype(np.uint32)

    @property
    def residual(self) -> float:
        """The largest residual left, if that is known; 0 if rounding explains them all."""
        return self._ordered.residual if self._ordered else math.inf

    def starting_from(self, guess: Guess) -> "Search":
        self.v, self.choice, self._branched = guess.values.copy(), guess.choice.copy(), True
        return self

    def branch(self, rows: Rows, discount: float | None = None) -> "Search":
        """A search for other rewards on the same transitions, from zero values and the present policy."""
        other = copy.copy(self)
        other.rows, other.discount = rows, self.discount if discount is None else discount
        other.v, other.choice = np.zeros(len(self.v)), self.choice.copy()
        other.method = "auto" if self.method == "linear_program" else self.method
        other._branched = True
        return other

    def advance(self, target: float, ceiling: float = math.inf) -> bool:
        """Work until the residuals are within `target`, or within rounding.

        False if progress has stalled, or a value has passed `ceiling`.
        """
        warm, self._begun = self._branched or self._begun, True
        if self._hopeful or self.method == "value_iteration":
            jacobi = Jacobi(self.rows, self.discount, self.v, self.choice, self.watch)
            done = jacobi.rush(target) if self._hopeful else jacobi.iterate(target)
            self.v = jacobi.centre()
            if done or not self._hopeful or self.watch.stopped:
                return done
            self._hopeful, warm = False, warm or jacobi.well_along
            del jacobi
        elif self.method == "linear_program" and not warm:
            # HiGHS's values are only as exact as its tolerances, so their policy is evaluated again.
            self.v, warm = least_values(self.rows, self.discount, self.watch), True
        if self._ordered is None:
            graph, self._graph = self._graph or Graph(self.rows), None
            self._ordered = Ordered(graph, self.rows, self.discount, self.v, self.watch)
            del graph
            self._ordered.guess(*(() if warm else (self.v, self.choice)))
        exact = self.method != "auto" or len(self.rows.successor) <= SMALL
        evaluate_first, self._branched = self._branched, False
        ordered, arrays = self._ordered, (self.v, self.choice)
        done = ordered.iterate(self.rows, self.discount, *arrays, target, exact, evaluate_first, ceiling)
        if ordered.dawdled and ceiling == math.inf:
            done = self._hurry(ordered, target)
        ordered.dawdled = False
        return done

    def _hurry(self, ordered: Ordered, target: float) -> bool:
        """Charge for each step, so that no policy dawdles, and then lower the charge little by little."""
        ordered.wary = False
        ordered.guess(self.v, self.choice)
        charge = 1e-4 * float(np.abs(self.v).max())
        while charge > target / 100 and not self.watch.stopped:
            rows = self.rows.but(reward=self.rows.reward - charge)
            ordered.iterate(rows, 1.0, self.v, self.choice, charge / 100, False, True, math.inf)
            charge /= 30
        return ordered.iterate(self.rows, 1.0, self.v, self.choice, target, False, True, math.inf)
