"""`fs.from_problem`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from farsighted._core.errors import Error, ModelError
from farsighted.compiler.kinds import Unsupported
from farsighted.explore.build import explore, refusal
from farsighted.model.mdp import MDP
from farsighted.model.pomdp import POMDP, check_hideable
from farsighted.problem.branches import Erratic
from farsighted.problem.dynamics import Dynamics, global_streams
from farsighted.problem.hidden import is_hidden, sightings
from farsighted.problem.problem import Problem, objective_of


def from_problem(
    problem: Problem,
    *,
    max_states: int | None = None,
    compile: bool | None = None,
    progress: Callable[[int], None] | None = None,
) -> Any:
    """The finite model of the states that `problem` can reach, by following every branch of every draw.

    A large job is compiled if it can be; `compile` insists on that, or forbids it. The model is the same
    either way. `progress` is called now and then with the number of states found.

    The result is an `MDP`; or a `POMDP`, if the problem has a method `observe(self, action, s, rng)`.
    """
    if not isinstance(problem, Problem):
        raise ModelError(
            f"fs.from_problem needs an instance of a subclass of fs.Problem, not {problem!r:.100}."
        )
    objective_of(problem)  # so that a bad default is refused before the long part
    model = explored(problem, max_states, compile, progress)
    return _observed(problem, model) if is_hidden(problem) else model


def _observed(problem: Problem, model: MDP) -> POMDP:
    """`observe` is asked only about an action and a state that it can lead to."""
    from scipy.sparse import csr_array

    check_hideable(model)
    counts, dynamics, streams = np.diff(model.rows.offsets), Dynamics(problem), global_streams()
    pairs = np.repeat(model.row_action.astype(np.int64), counts) * model.n_states + model.rows.successor
    names: dict[Any, int] = {}
    rows, columns, chances = [], [], []
    for row in np.unique(pairs[np.repeat(model.rows.live(), counts)]).tolist():
        action, state = model.actions[row // model.n_states], model.states[row % model.n_states]
        for seen, chance in sightings(dynamics, action, state).items():
            rows.append(row)
            columns.append(names.setdefault(seen, len(names)))
            chances.append(chance)
    if global_streams() != streams:
        raise dynamics.fault(Erratic(), "observe")
    seen = csr_array((chances, (rows, columns)), shape=(model.n_actions * model.n_states, len(names)))
    return POMDP.from_mdp(model, seen, list(names))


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
