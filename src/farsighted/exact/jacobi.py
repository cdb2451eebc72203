"""Value iteration and modified policy iteration, in threads: the quickest way where a model mixes fast."""

import math
from typing import Any

import numpy as np

from farsighted._core.arrays import EPSILON, Floats, Indices, starts
from farsighted._core.threads import spread
from farsighted._core.watch import Watch
from farsighted.exact.bellman import backup, follow, pack
from farsighted.model.rows import Rows

_DAMPED = 0.75  # a pace below 1 breaks the rhythm of a periodic chain
_BUDGET = 60  # what the other methods cost to set up and run, in full backups
TRACE=False

class Jacobi:
    """Updates every state from the old values. Progress is the span of the residuals, blind to a constant."""

    def __init__(self, rows: Rows, discount: float, v: Floats, choice: Indices, watch: Watch) -> None:
        self.rows, self.discount, self.v, self.choice, self._watch = rows, discount, v, choice, watch
        self._spare, self._cuts = np.empty(len(v)), rows.cuts()
        self._anchored = bool(rows.terminal.any())
        self._pace = 1.0
        self._packed: tuple[Indices, Floats] | None = None

    def _improve(self, target: float) -> tuple[float, int]:
        found = spread(backup, self._cuts, self.rows, self.discount, self.v, self._spare, self.choice)
        span = self._advance(found)
        self._watch.swept(span, target)
        return span, sum(part[2] for part in found)

    def _advance(self, found: list[Any]) -> float:
        self.v, self._spare = self._spare, self.v
        self._low, self._high = min(part[0] for part in found), max(part[1] for part in found)
        return self._high - self._low

    def centre(self) -> Floats:
        """The values, moved by the constant that the span ignores."""
        if self.discount < 1 and not self._anchored:
            self.v += (self._low + self._high) / 2 * self.discount / (1 - self.discount)
        return self.v

    def iterate(self, target: float, limit: float = math.inf, damped: bool = False) -> bool:
        """Plain value iteration. False if it stalls, or is still above `target` after `limit` sweeps."""
        best, waited, patience = math.inf, 0, 10_000 + 2 * len(self.v)
        while limit > 0 and waited < patience and not self._watch.stopped:
            span, _ = self._improve(target)
            if damped:
                self.v += (1 - _DAMPED) * (self._spare - self.v)
            if span <= target:
                return True
            if waited % 64 == 63 and span <= 8 * EPSILON * np.abs(self.v).min(where=self.v != 0, initial=np.inf):
                return False
            best, waited = (span, 0) if span < 0.99 * best else (best, waited + 1)
            limit -= 1
        return False

    def rush(self, atol: float, rtol: float = 0.0) -> bool:
        """Modified policy iteration. Gives up, returning False, once it looks slower than the other methods."""
        n_states, spent = len(self.v), 0.0
        # The cost of one sweep under a policy, in full backups.
        full = len(self.rows.successor) + 3 * len(self.rows.reward)
        cost = (full * n_states / len(self.rows.reward) + 5_000) / full
        target = atol
        while spent < _BUDGET and not self._watch.stopped:
            span, switched = self._improve(target)
            target = atol + rtol * max(self._low, -self._high, 0)
            if TRACE: print('backup',span,switched,round(self._watch.seconds*1e3,2))
            if span <= target:
                return True
            rows, choice, cuts = self._policy_rows()
            # Evaluating more closely than the next improvement can use is wasted.
            goal = max(0.3 * target, span * min(0.2, max(switched / n_states, 1e-5)) ** 1.5 if switched else 0.0)
            spans = [span]
            spent += 1
            while spans[-1] > goal and not self._watch.tick():
                found = spread(follow, cuts, rows, self.discount, self.v, self._spare, choice, self._pace)
                spans.append(self._advance(found))
                spent += cost
                done = len(spans) - 1
                if done % 4 or spans[-1] <= goal:
                    continue
                rate = (spans[-1] / spans[done // 2]) ** (2 / done)
                if TRACE: print('  ',done,rate,spans[-1],round(self._watch.seconds*1e3,2))
                needed = math.log(target / spans[-1]) / math.log(rate) if rate < 1 and target > 0 else math.inf
                if rate > 0.8 and self._pace == 1 and cost > 0.1:
                    self._pace = _DAMPED
                    break
                if done * cost > 2 and needed * cost > _BUDGET:
                    return False
                if switched and done * cost > 4:
                    break
        return False

    def _policy_rows(self) -> tuple[Rows, Indices, list[int]]:
        """The rows to follow: packed where the policy's are few enough to be scattered in memory."""
        rows, n_states = self.rows, len(self.v)
        if len(rows.reward) < 3 * n_states:
            return rows, self.choice, self._cuts
        chosen = np.minimum(rows.first[:-1] + self.choice, np.uint32(len(rows.reward) - 1))
        offsets = starts(rows.offsets[1:][chosen] - rows.offsets[chosen])
        size = int(offsets[-1])
        if self._packed is None or len(self._packed[0]) < size:
            self._packed = np.empty(size + size // 8, np.uint32), np.empty(size + size // 8)
        successor, probability = (array[:size] for array in self._packed)
        first = np.arange(n_states + 1, dtype=np.uint32)
        packed = Rows.of(first, offsets, successor, probability, rows.reward[chosen], (), rows.terminal)
        cuts = packed.cuts()
        spread(pack, cuts, rows, chosen, offsets, successor, probability)
        return packed, np.zeros(n_states, np.uint32), cuts
