"""`fs.solve`."""

from collections.abc import Callable
from typing import Any, Unpack

from farsighted._core.watch import Progress
from farsighted.model.policy import Policy
from farsighted.problem.objective import Keywords
from farsighted.verbs.job import Job
from farsighted.verbs.results import Solution


def solve(
    problem: Any,
    *,
    rtol: float = 1e-7,
    atol: float | None = None,
    method: str = "auto",
    seconds: float | None = None,
    progress: Callable[[Progress], None] | None = None,
    start: Any = None,
    max_states: int | None = None,
    **objective: Unpack[Keywords],
) -> Solution:
    """The optimal values with proved bounds, and a policy that attains them.

    The objective is given by `discount`, `horizon`, `average`, `goal`, `missed` and `minimize`, which default
    to the problem's own. Each state's bounds are at most `atol + rtol * |value|` apart; `atol` defaults to
    1e-7 of the median non-zero |reward|. If that cannot be proved, `NotConverged` carries the best valid
    bounds; with `seconds`, they are returned when the time is up, with `.converged` false.

    `method` is "auto", "value_iteration", "policy_iteration" or "linear_program".
    """
    job = Job(problem, objective, start, rtol, atol, method, seconds, progress, max_states)
    answer = job.run(job.model.rows, job.model.timing, job.ends)
    return job.finish(Solution, Policy(job.model, job.ends, answer.choice), answer)
