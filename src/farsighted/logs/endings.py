"""Tell the states at which episodes end from those at which the log merely stops."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from farsighted._core.arrays import Integers, Mask
from farsighted._core.errors import ModelError, suggest
from farsighted.logs.coding import Coding

_CHANCE = 0.01
_MANY = 20  # arrivals at the log's last time


def named_ends(terminal: Any, labels: list[Any], state_of: Coding, idle: Mask) -> Mask:
    """The states that `terminal=` names: one, a list, or those that pass a test. `idle` are those that never act."""
    if isinstance(terminal, Callable):  # type: ignore[arg-type]
        return np.array([bool(terminal(label)) for label in labels], np.bool_)
    positions = {label: i for i, label in enumerate(labels)}

    def find(raw: Any) -> int | None:
        try:
            return positions.get(state_of(raw))
        except TypeError:
            return None

    several = isinstance(terminal, Iterable) and not isinstance(terminal, str | dict)
    one = not several or (isinstance(terminal, tuple) and find(terminal) is not None)
    ends = np.zeros(len(labels), np.bool_)
    found = [(raw, find(raw)) for raw in ([terminal] if one else terminal)]
    ends[[position for _, position in found if position is not None]] = True
    # An end may just never have happened. It looks like a slip only if another state might have been meant.
    for raw, position in found:
        if position is None and (not ends.any() or (idle & ~ends).any()):
            raise ModelError(
                f"terminal= names {raw!r}, which is not a state in the log.{suggest(raw, labels)}"
            )
    return ends


def inferred_ends(
    successor: Integers, acts: Mask, known: Mask, followed: Mask | None, last: Mask
) -> tuple[Mask, Mask]:
    """The states that are ends though not `known` to be, and those that cannot be told from the log's cut-off.

    `followed` picks the steps that another follows, and `last` those that arrive at the log's last time.
    """
    idle, onward = ~acts & ~known, 0.5
    if followed is not None:
        others = acts[successor] & ~last
        onward = (np.count_nonzero(followed & others) + 1) / (np.count_nonzero(others) + 2)
    early, late = (np.bincount(successor[steps], minlength=len(acts)) for steps in (~last, last))
    # Among many rare states, some are bound to be met just once, and in a unit's last row.
    ends = idle & (early > 1) & (early * np.log1p(-onward) < np.log(_CHANCE))
    doubtful = idle & ~ends & (late >= _MANY)
    if late[acts].any():
        return ends, doubtful
    return ends | doubtful, np.zeros_like(doubtful)
