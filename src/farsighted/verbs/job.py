"""What `solve` and `evaluate` share: their settings, the call to the solver, and the result."""

import math
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from farsighted._core.arrays import Floats, Integers, Mask
from farsighted._core.errors import Interrupted, ModelError, NotConverged, suggest
from farsighted._core.watch import Progress, Watch
from farsighted.exact.answer import Answer, Request
from farsighted.exact.cycles import NoSum
from farsighted.exact.dispatch import as_rewards, optimise
from farsighted.model.mdp import MDP
from farsighted.model.policy import Policy
from farsighted.model.rows import Rows
from farsighted.problem.objective import Keywords
from farsighted.verbs.accept import as_model
from farsighted.verbs.results import Result

R = TypeVar("R", bound=Result)

METHODS = ("auto", "value_iteration", "policy_iteration", "linear_program")
_SHORT = {"vi": "value_iteration", "pi": "policy_iteration", "lp": "linear_program"}
_NO_SUM = {
    "cancels": "The total reward does not exist: the rewards cancel, but are not all zero, "
    "on a cycle through {}.",
    "both": "The total reward does not exist from {}: it may be plus infinity or minus infinity.",
}


class Job:
    def __init__(
        self,
        problem: Any,
        keywords: Keywords,
        start: Any,
        rtol: float,
        atol: float | None,
        method: str,
        seconds: float | None,
        progress: Callable[[Progress], None] | None,
    ) -> None:
        for name, number in (("rtol", rtol), ("atol", atol or 0), ("seconds", seconds or 0)):
            if not isinstance(number, Real) or not 0 <= number < math.inf:
                raise ModelError(f"{name} must be a finite number from 0 up, not {number!r}.")
        if rtol == 0 and atol == 0:
            raise ModelError("rtol and atol cannot both be 0: the bounds allow for rounding.")
        spelled = str(method).lower().replace("-", "_").replace(" ", "_")
        if (method_name := _SHORT.get(spelled, spelled)) not in METHODS:
            raise ModelError(
                f"method must be one of {', '.join(METHODS)}; not {method!r}.{suggest(method, METHODS)}"
            )
        model = as_model(problem)
        self.model: MDP = model if start is None else model.starting_at(start)
        self.objective = objective = model.objective.completed(keywords)
        self.goal: Mask | None = None
        self.ends = model.rows.terminal
        if objective.goal is not None:
            self.goal = model.mask(objective.goal, "goal")
            if not self.goal.any() and not isinstance(objective.goal, str):
                raise ModelError("goal: it holds no state.")
            self.ends = self.ends | self.goal
            if not isinstance(objective.goal, str):
                self.objective = replace(
                    objective, goal=[model.states[i] for i in np.flatnonzero(self.goal).tolist()]
                )
        self._timed = seconds is not None
        atol = 1e-7 * _typical_reward(model.rows) if atol is None else atol
        self._request = Request(float(rtol), float(atol), method_name, Watch(seconds, progress))

    def run(self, rows: Rows, ends: Mask, table: Integers | None = None) -> Answer:
        try:
            with self._request.watch, np.errstate(all="ignore"):
                return optimise(
                    as_rewards(rows, self.objective, ends), self.objective, self.goal, self._request, table
                )
        except NoSum as error:
            found = np.flatnonzero(error.states).tolist()
            names = ", ".join(repr(self.model.states[i]) for i in found[:8]) + ", ..." * (len(found) > 8)
            message = _NO_SUM[error.reason].format(f"state{'s' * (len(found) > 1)} {names}")
            raise ModelError(f"{message} Use a discount below 1, a horizon or average=True.") from None

    def finish(self, kind: type[R], policy: Policy, answer: Answer) -> R:
        """The result, in the user's sign; or the exception that carries it."""
        request, watch = self._request, self._request.watch
        values, lower, upper, bias = answer.values, answer.lower, answer.upper, answer.bias
        if self.objective.minimize:
            lower, upper = upper, lower
            for numbers in (values, lower, upper, *([] if bias is None else [bias])):
                np.subtract(0.0, numbers, out=numbers)
        result = kind(
            self.model, self.objective, policy, values, lower, upper, bias,
            answer.converged, answer.method, watch.sweeps, watch.seconds,
        )  # fmt: skip
        if watch.interrupted:
            raise Interrupted(result)
        if not answer.converged and not self._timed:
            with np.errstate(all="ignore"):
                state = int(
                    np.nan_to_num((upper - lower) / (request.atol + request.rtol * np.abs(values))).argmax()
                )
            advice = "method='auto'" if request.method == "value_iteration" else "a larger rtol or atol"
            raise NotConverged(
                f"The values could not be proved to within rtol={request.rtol:g} and atol={request.atol:g}: "
                f"state {self.model.states[state]!r} is only known to lie in "
                f"[{lower[state]:.12g}, {upper[state]:.12g}]. "
                f"The model is too sensitive to rounding, or converges too slowly. Try {advice}.",
                result,
            )
        return result


def _typical_reward(rows: Rows) -> float:
    """The median size of the rewards that are not 0."""
    sizes: Floats = np.abs(rows.reward[rows.live()] if rows.terminal.any() else rows.reward)
    zeros = len(sizes) - np.count_nonzero(sizes)
    if zeros == len(sizes):
        return 0.0
    middle = (zeros + len(sizes) - 1) // 2
    sizes.partition(middle)
    return float(sizes[middle])
