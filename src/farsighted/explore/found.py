"""What an exploration yields, in either language."""

from array import array
from dataclasses import dataclass
from typing import Any

import numpy as np

from farsighted._core.arrays import Floats, Indices, spans
from farsighted.model.blocks import Supply
from farsighted.model.labels import Labels
from farsighted.model.large import LargeMDP
from farsighted.model.mdp import MDP
from farsighted.problem.problem import Problem, objective_of

_BLOCK = 1 << 16  # states


def new_arrays() -> dict[str, Any]:
    """The keywords of `MDP.from_rows`, as arrays that grow in place."""
    arrays: dict[str, Any] = {"first": array("I", [0]), "offsets": array("I", [0]), "terminal": array("b")}
    arrays |= {name: array("I") for name in ("successor", "row_action")}
    return arrays | {name: array("d") for name in ("probability", "reward", "reward_error")}


def start_timing(arrays: dict[str, Any]) -> None:
    """At the first step with a duration: those before it took one unit of time."""
    if "wait" not in arrays:
        size = len(arrays["successor"])
        arrays |= {"wait": array("d", [1.0]) * size, "flow": array("d", [0.0]) * size}


@dataclass
class Found:
    """States are numbered breadth first from the start, and actions in the order met."""

    states: Labels
    actions: Labels
    start: Floats  # for the first few states
    arrays: dict[str, Any]
    moved: float  # the most mass that the start, or any one step, had folded in
    program: Any = None  # the translation, if it was compiled
    recipe: Supply | None = None  # and then, how to work the rows out again
    dropped: int | None = None  # the transitions, if they were not stored

    @classmethod
    def of(
        cls, states: Labels, actions: Labels, start: Floats, grown: dict[str, Any], moved: float
    ) -> "Found":
        arrays = {name: np.frombuffer(items, items.typecode) for name, items in grown.items()}
        arrays["terminal"] = arrays["terminal"].view(np.bool_)
        if "reward_error" in arrays and not arrays["reward_error"].any():
            arrays["reward_error"] = np.zeros(0)
        return cls(states, actions, start, arrays, moved)

    def model(self, problem: Problem) -> MDP:
        if _by_position(self.arrays["first"], self.arrays["row_action"]):
            del self.arrays["row_action"]  # the model knows these without being told
        start = np.zeros(len(self.states))
        start[: len(self.start)] = self.start
        parts: Any = {
            "states": self.states,
            "actions": self.actions,
            "start": start,
            "objective": objective_of(problem),
        }
        if self.recipe is not None and self.dropped is not None:
            first, actions = self.arrays.pop("first"), self.arrays.pop("row_action", None)
            model: MDP = LargeMDP.supplied(self.recipe, first, self.dropped, actions, **self.arrays, **parts)
        else:
            model = MDP.from_rows(**self.arrays, **parts)
            model.supply = self.recipe
        model.explored, model.folded = True, self.moved
        model.state_names = tuple(map(str, getattr(problem, "state_names", ())))
        return model


def _by_position(first: Indices, row_action: Indices) -> bool:
    """Whether every state has the first so many actions, in order."""
    for begin in range(0, len(first) - 1, _BLOCK):
        bounds = first[begin : begin + _BLOCK + 1]
        if not np.array_equal(
            row_action[bounds[0] : bounds[-1]], spans(np.zeros(len(bounds) - 1), np.diff(bounds))
        ):
            return False
    return True
