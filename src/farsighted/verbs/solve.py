"""`fs.solve`."""

from collections.abc import Callable
from typing import Any, Unpack

from farsighted._core.errors import ModelError
from farsighted._core.files import PathLike
from farsighted._core.memory import allowed
from farsighted._core.watch import Progress
from farsighted.model.large import LargeMDP
from farsighted.model.mdp import MDP
from farsighted.model.policy import Policy
from farsighted.problem.objective import Keywords
from farsighted.problem.problem import Problem, objective_of
from farsighted.verbs.accept import as_model, has_hidden_state
from farsighted.verbs.job import Job, method_named
from farsighted.verbs.results import Solution
from farsighted.verbs.streaming import Means, streamed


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
    memory: float | str | None = None,
    device: str = "cpu",
    executor: Any = None,
    checkpoint: PathLike | None = None,
    **objective: Unpack[Keywords],
) -> Any:
    """The optimal values with proved bounds, and a policy that attains them.

    The objective is given by `discount`, `horizon`, `average`, `goal`, `missed` and `minimize`, which default
    to the problem's own. Each state's bounds are at most `atol + rtol * |value|` apart; `atol` defaults to
    1e-7 of the median non-zero |reward|. If that cannot be proved, `NotConverged` carries the best valid
    bounds; with `seconds`, they are returned when the time is up, with `.converged` false.

    `method` is "auto", "value_iteration", "policy_iteration", "linear_program" or "matrix_free". The last stores no
    transitions, and "auto" turns to it if they would not fit in `memory`, such as "4 GB". `device="cuda"` uses a GPU,
    `executor` is a Dask client, and `checkpoint` is a file in which the work is kept and from which it resumes.

    The result is a `Solution`; or for a POMDP or a problem with `observe`, a `BeliefSolution`, whose bounds are those
    at the start. Then `atol` defaults to 1e-4 of the median reward unless there is a horizon, and without `seconds`
    the search gives up after a minute.
    """
    if has_hidden_state(problem):
        from farsighted.verbs.hidden import solve_hidden

        if (method_named(method), device, executor, checkpoint) != ("auto", "cpu", None, None):
            raise ModelError("With hidden state, method, device, executor and checkpoint do not apply.")
        room = None if memory is None else allowed(memory)
        return solve_hidden(problem, objective, start, max_states, rtol, atol, seconds, room, progress)
    means = Means(method_named(method), memory, device, executor, checkpoint)

    def model() -> MDP:
        return model_to_solve(problem, objective, means, max_states, None)

    job = Job(model, objective, start, rtol, atol, "auto" if means.matrix_free else method, seconds, progress)
    if means.asked or isinstance(job.model, LargeMDP):
        answer = job.attempt(lambda: streamed(job, means))
    else:
        answer = job.run(job.model.rows, job.model.timing, job.ends)
    return job.finish(Solution, Policy(job.model, job.ends, answer.choice), answer)


def model_to_solve(
    problem: Any,
    keywords: Keywords,
    means: Means,
    max_states: int | None,
    progress: Callable[[int], None] | None,
) -> MDP:
    model = None if isinstance(problem, Problem) else as_model(problem)
    objective = (objective_of(problem) if model is None else model.objective).completed(keywords)
    means.check(objective)
    return model or means.model_of(problem, objective, max_states, progress)
