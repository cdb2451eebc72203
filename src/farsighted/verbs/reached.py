"""The model of just the states that one policy reaches, on which its value can be proved."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from farsighted._core.watch import Stopped, Watch
from farsighted.explore.growth import Limits, TooLarge
from farsighted.explore.plain import PlainExplorer
from farsighted.model.mdp import MDP
from farsighted.model.policy import takes_step
from farsighted.problem.branches import Continuous
from farsighted.problem.dynamics import Dynamics, Row
from farsighted.problem.task import Task
from farsighted.simulate.rules import as_rule, failure, mixture

_WORTH_TRYING = 1_000_000  # calls of step, before simulating instead

Support = Callable[[Any, int], list[Any]]  # the actions that the policy may take in a state, at a step


class _Following(Dynamics):
    """With `horizon`, its states are pairs of a state and a step."""

    def __init__(self, task: Task, support: Support, horizon: int | None) -> None:
        super().__init__(task.problem)
        self.branches, self._task, self._support, self._horizon = task.branches, task, support, horizon

    def _split(self, key: Any) -> tuple[Any, int]:
        return (key, 0) if self._horizon is None else key

    def at_goal(self, key: Any) -> bool:
        return self._task.at_goal(self._split(key)[0])

    def terminal(self, key: Any) -> bool:
        state, step = self._split(key)
        return step == self._horizon or self._task.ended(state)

    def actions(self, key: Any) -> list[Any]:
        return self._support(*self._split(key))

    def starts(self) -> dict[Any, float]:
        starts = self._task.starts()
        return starts if self._horizon is None else {(state, 0): p for state, p in starts.items()}

    def row(self, key: Any, action: Any) -> Row:
        state, step = self._split(key)
        row = self._task.row(state, action)
        if self._horizon is None:
            return row
        return row._replace(successors=[(after, step + 1) for after in row.successors])


def reached_model(
    task: Task, support: Support, max_states: int | None, watch: Watch,
    calls: float = math.inf, by_step: bool = False,
) -> MDP:  # fmt: skip
    """It has only the policy's actions, and the task's objective. Raises `Stopped` past the time or the `calls`."""
    objective = task.objective
    following = _Following(task, support, objective.horizon if by_step else None)
    explorer, limit = PlainExplorer(following, Limits(following, max_states)), task.branches.calls + calls
    while not explorer.advance():
        if watch.tick() or task.branches.calls > limit:
            raise Stopped
    model = explorer.found().model(task.problem)
    if objective.goal is not None:
        model.groups["goal"] = np.flatnonzero([*map(following.at_goal, model.states)]).astype(np.uint32)
        objective = replace(objective, goal="goal")
    model.objective = objective
    return model


def model_under(task: Task, policy: Any, max_states: int | None, watch: Watch) -> MDP | None:
    """`reached_model` for a function or dict that does not depend on the step; None if it cannot be had."""
    rule = as_rule(policy, None) if task.objective.horizon is None or not takes_step(policy) else None
    if rule is None:
        return None

    def support(state: Any, step: int) -> list[Any]:
        options = {action: action for action in task.actions(state)}
        try:
            answer = rule(state, step)
        except Exception as error:
            raise failure(error, state) from error
        return [action for action, _ in mixture(answer, options, state)]

    try:
        return reached_model(task, support, max_states, watch, _WORTH_TRYING)
    except (Continuous, TooLarge, Stopped):
        return None
