"""What a Gymnasium agent sees of a state: its number in a list of all states, or the numbers that it holds."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any

import numpy as np
from gymnasium import spaces

from farsighted._core.errors import ModelError
from farsighted.model.labels import Labels
from farsighted.problem.parts import flat, wander
from farsighted.problem.task import Task

_LARGEST = float(np.finfo(np.float32).max)  # Gymnasium warns of infinite bounds
_SURVEY = 5_000  # steps


class Numbered:
    """With a horizon, each step has its own copy of the states."""

    def __init__(self, states: Labels, horizon: int | None) -> None:
        self._states, self._stride = states, len(states) if horizon else 0
        self.size = len(states) * ((horizon or 0) + 1)

    def space(self) -> spaces.Space[Any]:
        return spaces.Discrete(self.size)

    def __call__(self, state: Any, step: int, ended: bool) -> Any:
        return step * self._stride + self._states.position(state)


class Measured:
    """The state's parts in order, and then with a horizon, the step. `examples` are states that act."""

    def __init__(
        self, examples: list[Any], horizon: int | None, features: Callable[[Any], Any] | None
    ) -> None:
        self._features, self._timed = features, horizon is not None
        parts = [self._parts(state) for state in examples]
        names = dict.fromkeys(part for row in parts for part in row if not isinstance(part, float))
        self._codes = {name: float(code) for code, name in enumerate(names)}
        self._width = len(parts[0])
        for state in examples:
            self(state, 0, False)

    def space(self) -> spaces.Space[Any]:
        return spaces.Box(-_LARGEST, _LARGEST, (self._width + self._timed,), np.float32)

    def __call__(self, state: Any, step: int, ended: bool) -> Any:
        parts = self._parts(state)
        if len(parts) != self._width:
            if not ended:
                raise ModelError(
                    f"A Box needs the same count of numbers from every state, but {state!r:.200} has "
                    f"{len(parts)} and the first had {self._width}. Give features=, a function of the state."
                )
            parts = [0.0] * self._width
        numbers = [part if isinstance(part, float) else self._codes.get(part, -1.0) for part in parts]
        if any(number != number for number in numbers):
            raise ModelError(f"The numbers for state {state!r:.200} include NaN.")
        return np.clip([*numbers, *[step] * self._timed], -_LARGEST, _LARGEST).astype(np.float32)

    def _parts(self, state: Any) -> list[Any]:
        return flat(self._features(state) if self._features else state)


def survey(task: Task) -> tuple[list[Any], Iterable[Any]]:
    """Some states and actions, met by acting at random. Every export meets the same."""
    met = list(islice(wander(task), _SURVEY))
    actions = dict.fromkeys(action for _, allowed in met for action in allowed)
    return [state for state, allowed in met if allowed] or [met[-1][0]], actions
