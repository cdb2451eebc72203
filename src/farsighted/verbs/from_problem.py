"""`fs.from_problem`."""

import math
from collections.abc import Callable

from farsighted._core.errors import Error, ModelError
from farsighted.compiler.kinds import Unsupported
from farsighted.explore.build import explore, refusal
from farsighted.model.mdp import MDP
from farsighted.problem.problem import Problem, objective_of


def from_problem(
    problem: Problem,
    *,
    max_states: int | None = None,
    compile: bool | None = None,
    progress: Callable[[int], None] | None = None,
) -> MDP:
    """The finite model of the states that `problem` can reach, by following every branch of every draw.

    A large job is compiled if it can be; `compile` insists on that, or forbids it. The model is the same
    either way. `progress` is called now and then with the number of states found.
    """
    if not isinstance(problem, Problem):
        raise ModelError(
            f"fs.from_problem needs an instance of a subclass of fs.Problem, not {problem!r:.100}."
        )
    objective_of(problem)  # so that a bad default is refused before the long part
    return explored(problem, max_states, compile, progress)


def explored(
    problem: Problem, max_states: int | None, compile: bool | None, progress: Callable[[int], None] | None,
    room: float = math.inf, memory: float = math.inf,
) -> MDP:  # fmt: skip
    """Rows that take more than `room` bytes are not stored, if they can be worked out again."""
    try:
        return explore(problem, max_states, compile, progress or (lambda count: None), room, memory).model(
            problem
        )
    except Unsupported as reason:
        raise Error(f"{refusal(problem, reason)}.") from None
