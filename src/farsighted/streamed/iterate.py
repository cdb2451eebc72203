"""Modified policy iteration and backward induction, from passes alone. Every full pass is also a proof."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from farsighted._core.arrays import EPSILON, Floats, Mask
from farsighted._core.watch import Stopped
from farsighted.exact import check
from farsighted.exact.answer import Answer, Request
from farsighted.exact.horizon import check_stages
from farsighted.streamed.local import Passes
from farsighted.streamed.processors import Backup, Terms

_DAMPED = 0.9  # without a discount, a full step could go round a cycle for ever
_PLAIN_SWEEPS = 80  # of a policy, before a linear solver takes over
_KRYLOV_STEPS = 200
_PATIENCE = 3  # rounds that change nothing
_LEAPS = 12  # each 16 times as long as the last


@dataclass
class Work:
    """All that it takes to go on. With a horizon: the steps done, their choices, and the error of `v` so far."""

    v: Floats
    steps: int = 0
    table: Any = field(default_factory=lambda: np.zeros((0, 0), np.uint8))
    error: float = 0.0


@dataclass
class Iteration:
    passes: Passes
    terms: Terms
    ends: Mask
    request: Request
    work: Work
    keep: Callable[[Work], None]  # told whenever `work` is worth saving
    show: Callable[[Answer, float], None]  # told the bounds so far, and a guess at the seconds left

    def endless(self) -> Answer:
        """Discounted reward, or at discount 1 the average."""
        request, watch, v = self.request, self.request.watch, self.work.v
        if (
            not v.any()
        ):  # break the first ties at random: always taking the first action is often the worst start
            v += request.atol * np.random.default_rng(0).random(len(v))
        v[self.ends] = 0
        best, least, idle, before = self._unknown(np.zeros(len(v), np.uint32)), math.inf, 0, None
        history: list[tuple[float, float]] = []
        leaps = 0
        with contextlib.suppress(Stopped):
            while True:
                backup = self.passes.improve(self.terms, v)
                answer, span = self._proved(v, backup), float(np.ptp(backup.change))
                if (excess := answer.excess(request)) <= least:
                    best, least = answer, excess
                del answer
                history.append((watch.seconds, least))
                self.show(best, _seconds_left(history))
                if watch.swept(span, span / excess if excess else 0) or least <= 1 or not math.isfinite(span):
                    break
                # Rounding, or states whose long-run rewards differ, keep the bounds apart however long it goes on.
                noise = 4 * backup.slack + 4 * EPSILON * float(np.abs(v).max())
                same = (
                    before is not None and float(np.abs(backup.change - before).max()) <= noise + 1e-9 * span
                )
                idle, before = idle + (same or span <= noise), backup.change
                if idle == _PATIENCE:
                    if leaps == _LEAPS or not self._may_gain(backup.change, span, noise):
                        break
                    # The values drift apart at a steady pace until that action is worth its price. Skip ahead.
                    leaps, idle = leaps + 1, idle - 1
                    v += 16.0**leaps * backup.change
                    self._advance(v, backup.change)
                    continue
                self._advance(v, backup.change)
                if self.passes.can_follow:
                    self._evaluate(v, max(0.01 * span, 0.2 * span / excess, noise / 4))
                self.keep(self.work)
        return best

    def _may_gain(self, gains: Floats, span: float, noise: float) -> bool:
        """For the average: whether some action leads to states that earn more in the long run."""
        if self.terms.discount < 1 or span <= noise:
            return False
        rise = self.passes.improve(self.terms._replace(scale=0.0), gains).change
        self.request.watch.swept()
        return float(rise.max()) > 1e-6 * span + noise

    def _unknown(self, choice: Any) -> Answer:
        values, lower, upper = (np.where(self.ends, 0.0, x) for x in (0.0, -math.inf, math.inf))
        return Answer(
            values, lower, upper, choice, np.zeros(len(values)) if self.terms.discount == 1 else None
        )

    def _proved(self, v: Floats, backup: Backup) -> Answer:
        low = float(check.shifted(backup.change.min(), -backup.slack, -1))
        high = float(check.shifted(backup.change.max(), backup.slack, 1))
        if not math.isfinite(high - low):
            return self._unknown(backup.choice)
        if self.terms.discount == 1:
            values, lower, upper = (np.where(self.ends, 0.0, gain) for gain in ((low + high) / 2, low, high))
            return Answer(values, lower, upper, backup.choice, v.copy())
        lower, upper = check.from_residuals(self.ends, self.terms.discount, v, low, high)
        return Answer(
            (lower + upper) / 2 if np.isfinite(lower).all() else v.copy(), lower, upper, backup.choice
        )

    def _advance(self, v: Floats, change: Floats) -> None:
        discount = self.terms.discount
        v += change if discount < 1 else _DAMPED * change
        if not self.ends.any():  # the same number may be added to every value
            middle = (change.min() + change.max()) / 2
            v += middle * discount / (1 - discount) if discount < 1 else -v[0]

    def _evaluate(self, v: Floats, goal: float) -> None:
        """Bring the span of the present policy's changes down to `goal`."""
        spans: list[float] = []
        while not spans or spans[-1] > goal:
            change = self.passes.follow(self.terms, v)
            spans.append(float(np.ptp(change)))
            if len(spans) >= 12 and spans[-1] > goal:
                rate = (spans[-1] / spans[-9]) ** (1 / 8)
                if len(spans) >= _PLAIN_SWEEPS or spans[-1] * min(rate, 1) ** _PLAIN_SWEEPS > goal:
                    return self._solve(v, change, goal)
            self._advance(v, change)
            self.keep(self.work)

    def _solve(self, v: Floats, change: Floats, goal: float) -> None:
        """For a policy that mixes slowly. With no terminal state, the mean stands in for the direction of constants."""
        from scipy.sparse.linalg import LinearOperator, bicgstab

        free, unpaid, span = not self.ends.any(), self.terms._replace(scale=0.0), float(np.ptp(change))

        spent = 0

        def system(x: Floats) -> Floats:
            nonlocal spent
            spent += 1
            return free * x.mean() - self.passes.follow(unpaid, np.ascontiguousarray(x))

        operator, b = (
            LinearOperator((len(v), len(v)), system, dtype=float),
            (change - free * change.mean()) / span,
        )
        step = bicgstab(operator, b, rtol=min(goal / span, 0.1) / 10, maxiter=_KRYLOV_STEPS)[0]
        if np.abs(step).max() < 1e12:  # or the policy has several long-run rewards, and no answer
            tried = v + span * step
            if np.ptp(closer := self.passes.follow(self.terms, tried)) < 0.9 * span:
                v[:], change, spent = tried, closer, 0
        self._advance(v, change)
        for _ in range(spent):  # it failed, so the plain sweeps get as long before it is tried again
            last, change = change, self.passes.follow(self.terms, v)
            self._advance(v, change)
            self.keep(self.work)
            if np.ptp(change) <= goal or np.abs(change - last).max() <= 1e-12 * span:
                break

    def stages(self, steps: int, widest: int) -> Answer:
        work, watch, discount = self.work, self.request.watch, self.terms.discount
        check_stages(steps, len(work.v))
        table, began = np.zeros((steps, len(work.v)), np.min_scalar_type(widest)), (watch.seconds, work.steps)
        if work.steps:
            table[steps - work.steps :] = work.table
        answer = self._unknown(table)
        answer.bias = None
        with contextlib.suppress(Stopped):
            while work.steps < steps:
                backup = self.passes.improve(self.terms, work.v)
                work.v, work.steps = work.v + backup.change, work.steps + 1
                table[steps - work.steps], work.table = backup.choice, table[steps - work.steps :]
                work.error = check.error_after(work.error, discount, backup.slack, work.v)
                self.keep(work)
                pace = (watch.seconds - began[0]) / (work.steps - began[1])
                self.show(answer, pace * (steps - work.steps))
                watch.swept()
        if work.steps == steps and math.isfinite(work.error):
            error = np.where(self.ends, 0.0, work.error)
            return Answer(work.v, check.shifted(work.v, -error, -1), check.shifted(work.v, error, 1), table)
        return answer


def _seconds_left(history: list[tuple[float, float]]) -> float:
    """If the bounds go on closing as they lately have."""
    (then, wider), (now, excess) = history[max(len(history) - 3, 0)], history[-1]
    return (
        (now - then) * math.log(excess) / math.log(wider / excess)
        if 1 < excess < wider < math.inf
        else math.nan
    )
