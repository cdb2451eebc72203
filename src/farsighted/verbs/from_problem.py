"""`fs.from_problem`."""

from farsighted.explore.growth import Limits
from farsighted.explore.plain import PlainExplorer
from farsighted.model.mdp import MDP
from farsighted.problem.dynamics import Dynamics
from farsighted.problem.problem import Problem


def from_problem(problem: Problem, *, max_states: int | None = None, compile: bool | None = None) -> MDP:
    """The finite model of the states that `problem` can reach, found by following every branch of every draw."""
    dynamics = Dynamics(problem)
    explorer = PlainExplorer(dynamics, Limits(dynamics, max_states))
    while not explorer.advance():
        pass
    return explorer.found().model(problem)
