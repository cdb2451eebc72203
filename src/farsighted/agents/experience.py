"""A model learned from experience: what has followed each action, and how often."""

from typing import Any, NamedTuple

import numpy as np

from farsighted._core.arrays import Floats, Indices
from farsighted._core.jit import inlined
from farsighted.represent.store import Store


class Experience(NamedTuple):
    """Entries are numbered from 1, and chained by row and by successor; 0 ends a chain."""

    counts: Any  # the store's: [1] is the number of entries
    head: Indices  # by row
    total: Floats  # how often it was taken; and the sums, over those times, of
    reward: Floats
    square: Floats
    time: Floats
    arrivals: Indices  # by state: the chain of the entries that lead to it
    source: Indices  # by entry: the state,
    action: Indices
    successor: Indices
    times: Floats
    weight: Floats  # the sum of the discounts, which are 0 where the episode ended
    sibling: Indices
    fellow: Indices  # the next entry with the same successor

    @classmethod
    def of(cls, store: Store) -> "Experience":
        per = (
            dict.fromkeys(cls._fields[1:6], "row")
            | {"arrivals": "state"}
            | dict.fromkeys(cls._fields[7:], "entry")
        )
        floats = ("total", "reward", "square", "time", "times", "weight")
        arrays = (
            store.per(what, f"model {name}", np.float64 if name in floats else np.uint32)
            for name, what in per.items()
        )
        return cls(store.counts, *arrays)


@inlined
def record(
    model: Experience,
    row: Any,
    state: int,
    action: int,
    reward: float,
    after: int,
    discount: float,
    time: float,
) -> None:
    entry = model.head[row]
    while entry and model.successor[entry] != after:
        entry = model.sibling[entry]
    if not entry:
        model.counts[1] += 1
        entry = np.uint32(model.counts[1])
        model.source[entry], model.action[entry], model.successor[entry] = state, action, after
        model.sibling[entry], model.head[row] = model.head[row], entry
        model.fellow[entry], model.arrivals[after] = model.arrivals[after], entry
    model.times[entry] += 1
    model.weight[entry] += discount
    model.total[row] += 1
    model.reward[row] += reward
    model.square[row] += reward * reward
    model.time[row] += time


@inlined
def fade(model: Experience, row: Any, kept: float) -> None:
    """Make a row's past count for less."""
    entry = model.head[row]
    while entry:
        model.times[entry] *= kept
        model.weight[entry] *= kept
        entry = model.sibling[entry]
    model.total[row] *= kept
    model.reward[row] *= kept
    model.square[row] *= kept
    model.time[row] *= kept


@inlined
def outlook(model: Experience, row: Any, worth: Floats, most: float) -> float:
    """The expected discounted `worth` of the next state, each counting for no more than `most`."""
    entry, total = model.head[row], 0.0
    while entry:
        total += model.weight[entry] * min(worth[model.successor[entry]], most)
        entry = model.sibling[entry]
    return total / model.total[row]


@inlined
def recall(model: Experience, row: Any, u: float) -> Any:
    """One of a row's entries, as likely as it has been."""
    entry = pick = model.head[row]
    left = u * model.total[row]
    while entry and left >= 0:
        if model.times[entry] > 0:
            pick, left = entry, left - model.times[entry]
        entry = model.sibling[entry]
    return pick
