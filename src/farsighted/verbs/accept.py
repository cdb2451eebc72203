"""From whatever a verb is given to a finite model."""

import os
import sys
from typing import Any

from farsighted._core.errors import ModelError
from farsighted.model.mdp import MDP
from farsighted.model.pomdp import POMDP
from farsighted.problem.hidden import is_hidden, needs_the_state
from farsighted.problem.problem import Problem


def has_hidden_state(problem: Any) -> bool:
    return isinstance(problem, POMDP) or is_hidden(problem)


def check_in_view(problem: Any) -> None:
    if has_hidden_state(problem):
        raise needs_the_state("This problem")


def as_pomdp(problem: Any, max_states: int | None = None) -> POMDP:
    """A POMDP as it is, or the model of a problem with `observe`."""
    from farsighted.verbs.from_problem import from_problem

    if not has_hidden_state(problem):
        raise ModelError(
            f"Expected an fs.POMDP, or an fs.Problem with observe, not {type(problem).__name__}."
        )
    return problem if isinstance(problem, POMDP) else from_problem(problem, max_states=max_states)


def as_model(problem: Any, max_states: int | None = None) -> MDP:
    """An MDP as it is, or the model of a problem or a Gymnasium environment."""
    if isinstance(problem, MDP):
        return problem
    check_in_view(problem)
    if isinstance(problem, Problem):
        from farsighted.verbs.from_problem import from_problem

        return from_problem(problem, max_states=max_states)
    gymnasium = sys.modules.get("gymnasium")  # whoever holds an environment has imported it
    if gymnasium and isinstance(problem, gymnasium.Env):
        from farsighted.formats.gym import from_gymnasium

        return from_gymnasium(problem)
    raise ModelError(
        f"Expected an fs.Problem, an fs.MDP or a Gymnasium environment, not {type(problem).__name__}. "
        f"{_advice(problem)}"
    )


def _advice(problem: Any) -> str:
    if isinstance(problem, str | os.PathLike):
        return "For a file use fs.load(path), and for an environment's id fs.from_gymnasium(id)."
    if isinstance(getattr(problem, "model", None), MDP):
        return "Pass its .model."
    if hasattr(problem, "memories"):
        return "A Window is for fs.learn, fs.compare and fs.evaluate; fs.solve takes its .problem."
    if hasattr(problem, "columns"):
        return "For a table of transitions use fs.from_table(table)."
    if hasattr(problem, "beta"):
        return "For a DiscreteDP use fs.from_quantecon(ddp)."
    if isinstance(problem, type) and issubclass(problem, Problem):
        return f"Pass an instance: {problem.__name__}()."
    if callable(problem):
        return "If it makes a model, call it first."
    return "For arrays use fs.MDP(P, R), or fs.from_mdptoolbox(P, R) if P is (A, S, S)."
