"""What an exploration yields, in either language."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from farsighted._core.arrays import Floats
from farsighted.model.labels import Labels
from farsighted.model.mdp import MDP
from farsighted.problem.problem import Problem, objective_of


@dataclass
class Found:
    """States are numbered breadth first from the start, and actions in the order met."""

    states: Labels
    actions: Labels
    start: Floats  # for the first few states
    arrays: dict[str, Any]  # keywords of `MDP.from_rows`
    moved: float  # the most mass that any one draw of a start or a step had folded in

    def model(self, problem: Problem) -> MDP:
        start = np.zeros(len(self.states))
        start[: len(self.start)] = self.start
        if not np.any(self.arrays["reward_error"]):
            self.arrays["reward_error"] = ()
        model = MDP.from_rows(
            **self.arrays,
            states=self.states,
            actions=self.actions,
            start=start,
            objective=objective_of(problem),
        )
        model.folded = self.moved
        return model
