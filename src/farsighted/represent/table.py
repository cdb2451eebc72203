"""One number for each action of each state."""

from typing import NamedTuple

from farsighted._core.arrays import Floats, Indices, signed, unsigned
from farsighted._core.jit import methods


@methods
class Table(NamedTuple):
    first: Indices
    cells: Floats

    def options(self, state: int) -> int:
        return signed(self.first[unsigned(state + 1)]) - signed(self.first[unsigned(state)])

    def value(self, state: int, action: int) -> float:
        return self.cells[unsigned(self.first[unsigned(state)] + action)]

    def adjust(self, state: int, action: int, amount: float) -> None:
        self.cells[unsigned(self.first[unsigned(state)] + action)] += amount


@methods
class StateTable(NamedTuple):
    """One number for each state, whatever the action."""

    cells: Floats

    def value(self, state: int, action: int) -> float:
        return self.cells[unsigned(state)]

    def adjust(self, state: int, action: int, amount: float) -> None:
        self.cells[unsigned(state)] += amount


@methods
class Mean(NamedTuple):
    one: Table
    other: Table

    def options(self, state: int) -> int:
        return self.one.options(state)

    def value(self, state: int, action: int) -> float:
        return (self.one.value(state, action) + self.other.value(state, action)) / 2
