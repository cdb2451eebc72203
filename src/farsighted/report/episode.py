"""One episode of a policy, to be drawn."""

from collections.abc import Callable
from typing import Any

from farsighted.problem.objective import Objective
from farsighted.problem.problem import Problem
from farsighted.problem.sampler import Sampler
from farsighted.problem.task import Task
from farsighted.simulate.worlds import ProblemWorld


def episode(
    problem: Any, policy: Callable[[Any, int], Any], objective: Objective, steps: int, seed: int
) -> tuple[list[Any], list[Any], bool]:
    """The states, the action taken in each but the last, and whether it ended by itself."""
    world: Any
    if isinstance(problem, Problem):
        world = ProblemWorld(Task(problem, objective))
    else:
        from farsighted.simulate.gym import GymWorld

        world = GymWorld(problem, objective)
    rng = Sampler(seed)
    states, actions = [world.start(rng)], list[Any]()
    while world.options(states[-1]) and len(actions) < min(steps, objective.horizon or steps):
        actions.append(policy(states[-1], len(actions)))
        states.append(world.step(states[-1], actions[-1], rng)[0])
    return states, actions, not world.options(states[-1])


def can_play(problem: Any) -> bool:
    """Whether it is a `Problem`, or a single Gymnasium environment."""
    return isinstance(problem, Problem) or (hasattr(problem, "reset") and not hasattr(problem, "num_envs"))
