"""Transitions that end the episode, in a model where only states can."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from farsighted._core.arrays import Mask


def with_endings(parts: dict[str, Any], ending: Mask) -> dict[str, Any]:
    """`parts`, the keywords of `MDP.from_rows`, changed so that nothing follows an `ending` transition.

    Those that lead to a state which is not terminal go to one more state, 'end', which is.
    """
    states: Sequence[Any] = parts["states"]
    stray = ending & ~parts["terminal"][parts["successor"]] & (parts["probability"] != 0)
    if not stray.any():
        return parts
    name = "end"
    while not isinstance(states, range) and name in states:
        name += "_"
    start = np.full(len(states), 1 / len(states)) if parts["start"] is None else parts["start"]
    if isinstance(start, np.ndarray | list) and np.shape(start) == (len(states),):
        start = np.append(start, 0)
    return parts | {
        "states": [*states, name],
        "first": np.append(parts["first"], parts["first"][-1]),
        "successor": np.where(stray, len(states), parts["successor"]),
        "terminal": np.append(parts["terminal"], True),
        "start": start,
    }
