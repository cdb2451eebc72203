"""The T, O and R statements of a .pomdp file, where the last one to cover a cell gives its value.

No table is ever laid out whole. Statements are looked up, by the slots that they name, only at the cells wanted.
"""

import math
from array import array
from typing import Any

import numpy as np

from farsighted._core.arrays import Floats, Integers, spans

ALL = -1  # a slot that holds *, or is left off
IDENTITY = "identity"


class TooMany(Exception):
    """The statement at this place would take the model past the limit on cells."""


class Table:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape = shape
        self.places = array("q")  # of each statement in the file
        self._slots, self._begins, self._spans = array("q"), array("q"), array("b")
        self._numbers = array("d")
        self._shared: dict[int, tuple[int, Floats]] = {}

    def add(self, place: int, slots: list[int], value: Any, shared: bool = False) -> None:
        """`value` is a number, `IDENTITY`, or an array over the slots left off. A `shared` array is stored once."""
        left, begin = len(self.shape) - len(slots), len(self._numbers)
        self.places.append(place)
        self._slots.extend(slots + [ALL] * left)
        if isinstance(value, np.ndarray):
            if shared:
                begin = self._shared.setdefault(id(value), (begin, value))[0]
            if begin == len(self._numbers):
                self._numbers.frombytes(value.tobytes())
        else:
            left = -1 if value is IDENTITY else 0
            self._numbers.append(1.0 if value is IDENTITY else value)
        self._begins.append(begin)
        self._spans.append(left)

    def _arrays(self) -> tuple[Integers, Integers, Integers, Floats]:
        slots = np.asarray(self._slots).reshape(-1, len(self.shape))
        return slots, np.asarray(self._begins), np.asarray(self._spans), np.asarray(self._numbers)

    def uses(self, axis: int) -> bool:
        """Whether any value may depend on this slot."""
        slots, _, left, _ = self._arrays()
        return bool(((slots[:, axis] != ALL) | (left >= len(self.shape) - axis)).any())

    def _kinds(self) -> list[tuple[Integers, Integers, Integers]]:
        """For each set of named slots: those axes, the sorted keys, and the last statement with each key."""
        slots, kinds = self._arrays()[0], []
        codes = (slots != ALL) @ (1 << np.arange(len(self.shape)))
        for code in np.unique(codes):
            members = np.flatnonzero(codes == code)[::-1]
            axes = np.flatnonzero(slots[members[0]] != ALL)
            keys, first = np.unique(self._key(slots[members].T, axes), return_index=True)
            kinds.append((axes, keys, members[first]))
        return kinds

    def _key(self, cells: Any, axes: Any) -> Integers:
        key = np.zeros(len(cells[0]), np.int64)
        for axis in axes:
            key = key * self.shape[axis] + cells[axis]
        return key

    def last(self, cells: Any) -> Integers:
        """The last statement that covers each cell, or -1. `cells` has an array for each slot."""
        found = np.full(len(cells[0]), -1)
        for axes, keys, statements in self._kinds():
            key = self._key(cells, axes)
            at = np.minimum(np.searchsorted(keys, key), len(keys) - 1)
            np.maximum(found, np.where(keys[at] == key, statements[at], -1), out=found)
        return found

    def at(self, cells: Any) -> Floats:
        _, begins, left, numbers = self._arrays()
        if not len(begins):
            return np.zeros(len(cells[0]))
        found = self.last(cells)
        span = left[found]
        offset = np.where(span > 0, cells[-1], 0) + np.where(span > 1, cells[-2] * self.shape[-1], 0)
        return np.where(
            (found < 0) | ((span < 0) & (cells[-1] != cells[-2])), 0.0, numbers[begins[found] + offset]
        )

    def entries(self, limit: int) -> tuple[tuple[Integers, ...], Floats]:
        """The cells that are not 0, in order, and their values."""
        slots, begins, left, numbers = self._arrays()
        strides = np.array([math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape))])
        filled, parts, total = np.flatnonzero(numbers), [np.zeros(0, np.int64)], 0.0
        for axes, _, statements in self._kinds():
            for span in np.unique(left[statements]).tolist():
                some = statements[left[statements] == span]
                covered = len(self.shape) - (2 if span < 0 else span)
                free = [axis for axis in range(covered) if axis not in axes]
                low = np.searchsorted(filled, begins[some])
                high = np.searchsorted(
                    filled, begins[some] + (math.prod(self.shape[covered:]) if span > 0 else 1)
                )
                counts = np.full(len(some), self.shape[-1]) if span < 0 else high - low
                total += float(counts.sum()) * math.prod(self.shape[axis] for axis in free)
                if total > limit:
                    raise TooMany(self.places[some[counts.argmax()]])
                if not counts.any():
                    continue
                keys = np.repeat(np.maximum(slots[some], 0) @ strides, counts)
                if span < 0:
                    keys += np.tile(np.arange(self.shape[-1]) * (self.shape[-1] + 1), len(some))
                else:
                    keys += filled[spans(low, counts)] - np.repeat(begins[some], counts)
                for axis in free:
                    keys = (keys[:, None] + np.arange(self.shape[axis]) * strides[axis]).ravel()
                parts.append(keys)
        keys = np.sort(np.concatenate(parts))
        cells = np.unravel_index(keys[np.diff(keys, prepend=-1) > 0], self.shape)
        values = self.at(cells)
        return tuple(axis[values != 0] for axis in cells), values[values != 0]
