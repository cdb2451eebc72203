"""Explore a problem in plain Python."""

from array import array
from collections.abc import Callable
from typing import Any

import numpy as np

from farsighted.explore.found import Found
from farsighted.explore.growth import Limits
from farsighted.model.labels import Labels
from farsighted.problem.branches import Erratic
from farsighted.problem.dynamics import Dynamics, global_streams

_BATCH = 4_000  # calls of step between looks at the clock and at the global random streams
_REPEAT_FIRST, _REPEAT_EVERY = (
    2_000,
    61,
)  # rows are worked out twice for so many calls, and then one in so many


class PlainExplorer:
    def __init__(self, dynamics: Dynamics, limits: Limits) -> None:
        self.dynamics, self._limits = dynamics, limits
        streams = global_streams()
        starts = dynamics.starts()
        if starts != dynamics.starts() or (streams != global_streams() and _draws_globally(dynamics.starts)):
            raise dynamics.fault(Erratic(), "start")
        self.start, self.moved = np.array(list(starts.values())), dynamics.branches.moved
        self.states = list(starts)
        self.actions: dict[Any, int] = {}
        self._numbers = {state: i for i, state in enumerate(starts)}
        self._arrays: dict[str, Any] = {name: array("I", [0]) for name in ("first", "offsets")}
        self._arrays |= {name: array("I") for name in ("successor", "row_action")} | {"terminal": array("b")}
        self._arrays |= {name: array("d") for name in ("probability", "reward", "reward_error")}

    @property
    def expanded(self) -> int:
        return len(self._arrays["terminal"])

    def advance(self) -> bool:
        """Expand a batch of states. True once none is left."""
        begin, streams, enough = self.expanded, global_streams(), self.dynamics.branches.calls + _BATCH
        while self.expanded < len(self.states) and self.dynamics.branches.calls < enough:
            self._expand(self.states[self.expanded])
        if streams != global_streams():
            self._find_global_draw(self.states[begin : self.expanded])
        self._limits.check(self.states, len(self._arrays["successor"]), self.dynamics.branches.calls)
        return self.expanded == len(self.states)

    def _expand(self, state: Any) -> None:
        dynamics, arrays, numbers, states = self.dynamics, self._arrays, self._numbers, self.states
        successor, reward = arrays["successor"], arrays["reward"]
        ends = dynamics.terminal(state)
        for action in () if ends else dynamics.actions(state):
            row = dynamics.row(state, action)
            if dynamics.branches.calls < _REPEAT_FIRST or len(reward) % _REPEAT_EVERY == 0:
                dynamics.check_repeatable(state, action, row)
            if row.waits is not None and "wait" not in arrays:
                arrays |= {
                    "wait": array("d", [1.0]) * len(successor),
                    "flow": array("d", [0.0]) * len(successor),
                }
            if "wait" in arrays:
                arrays["wait"].extend(row.waits or [1.0] * len(row.chances))
                arrays["flow"].extend(row.flows or [0.0] * len(row.chances))
            for after in row.successors:
                number = numbers.get(after)
                if number is None:
                    dynamics.check_state(after, state, action)
                    number = numbers[after] = len(states)
                    states.append(after)
                successor.append(number)
            arrays["probability"].extend(row.chances)
            arrays["offsets"].append(len(successor))
            arrays["row_action"].append(self.actions.setdefault(action, len(self.actions)))
            arrays["reward_error"].append(row.error)
            reward.append(row.reward)
            if row.moved > self.moved:
                self.moved = row.moved
        arrays["first"].append(len(reward))
        arrays["terminal"].append(ends)

    def _find_global_draw(self, states: list[Any]) -> None:
        """Returns if it was some other thread that drew."""
        dynamics = self.dynamics
        for state in states:
            for method in (dynamics.terminal, dynamics.actions):
                if _draws_globally(method, state):
                    raise dynamics.fault(Erratic(), method.__name__, state)
                if dynamics.terminal(state):
                    break
            else:
                for action in dynamics.actions(state):
                    if _draws_globally(dynamics.row, state, action):
                        raise dynamics.fault(Erratic(), "step", state, action)

    def found(self) -> Found:
        arrays = {name: np.frombuffer(items, items.typecode) for name, items in self._arrays.items()}
        arrays["terminal"] = arrays["terminal"].view(np.bool_)
        states = Labels(self.states, "state")
        vars(states)["_positions"] = self._numbers
        return Found(states, Labels(list(self.actions), "action"), self.start, arrays, self.moved)


def _draws_globally(function: Callable[..., Any], *args: Any) -> bool:
    for _ in range(5):
        before = global_streams()
        function(*args)
        if before == global_streams():
            return False
    return True
