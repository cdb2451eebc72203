"""`fs.to_gymnasium`."""

import importlib.util
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Unpack

from farsighted._core.errors import Error, ModelError
from farsighted.explore.growth import TooLarge
from farsighted.model.labels import Labels
from farsighted.model.mdp import MDP
from farsighted.model.playable import as_task
from farsighted.problem.branches import Continuous
from farsighted.problem.objective import Keywords
from farsighted.problem.problem import Problem, objective_of
from farsighted.problem.task import check_count
from farsighted.verbs.accept import check_in_view
from farsighted.verbs.from_problem import from_problem

if TYPE_CHECKING:
    from farsighted.formats.gym_export import Environment


def to_gymnasium(
    problem: Problem | MDP,
    *,
    max_episode_steps: int | None = None,
    strict: bool = False,
    box: bool = False,
    features: Callable[[Any], Any] | None = None,
    actions: Iterable[Any] | None = None,
    max_states: int | None = None,
    **objective: Unpack[Keywords],
) -> "Environment":
    """A Gymnasium environment that simulates a problem or a model. Costs come out as negative rewards.

    Observations number the states if they can be listed. Otherwise, or with `box` or `features`, they are a
    Box of the state's numbers, or of features(state). `actions` lists the labels of the actions 0, 1, 2 ...
    An illegal action is replaced by the state's first; with `strict`, it raises an error.
    """
    if importlib.util.find_spec("gymnasium") is None:
        raise Error("This needs Gymnasium: pip install 'farsighted[gymnasium]'.")
    from farsighted.formats.gym_export import Environment
    from farsighted.formats.gym_spaces import Measured, Numbered, survey

    check_in_view(problem)
    if not isinstance(problem, Problem | MDP):
        raise ModelError(f"fs.to_gymnasium needs an fs.Problem or an fs.MDP, not {problem!r:.100}.")
    limit = check_count("max_episode_steps", max_episode_steps)
    own = problem.objective if isinstance(problem, MDP) else objective_of(problem)
    aim = own.overridden(objective)
    # A task must have a kind of return, though an environment needs none.
    task = as_task(problem, None, objective if aim.kind != "total" else {**objective, "discount": 1})

    box = box or features is not None
    model = problem if isinstance(problem, MDP) else None
    if isinstance(problem, Problem) and not box:
        with suppress(Continuous, TooLarge):
            model = from_problem(problem, max_states=max_states)
    observe: Numbered | Measured
    met: Iterable[Any]
    if model is None or box:
        examples, met = survey(task)
        observe = Measured(examples, aim.horizon, features)
    else:
        if aim.goal is not None and not model.mask(aim.goal, "goal").any():
            raise ModelError("goal: it holds no state.")
        observe = Numbered(model.states, aim.horizon)
    listed = list(actions if actions is not None else model.actions if model else met)
    return Environment(task, observe, Labels.of(listed, len(listed), "action"), model, strict, limit)
