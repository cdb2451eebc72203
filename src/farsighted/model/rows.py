"""The arrays of a finite model, in the form that kernels take."""

from typing import Any, NamedTuple

import numpy as np

from farsighted._core.arrays import Floats, Indices, Integers, Mask, frozen, spans, starts
from farsighted._core.threads import threads_for


class Rows(NamedTuple):
    """One row for each action of each state, and one entry for each transition of a row.

    State s owns rows first[s] .. first[s + 1], and row r owns entries offsets[r] .. offsets[r + 1].
    Probabilities are positive, and a row may name a successor twice. The model meant is the one in
    which each row is divided, exactly, by its sum. The rows of a terminal state are never read.
    """

    first: Indices
    offsets: Indices
    successor: Indices
    probability: Floats
    reward: Floats  # each row's expected reward; a solver bars a row by setting it to minus infinity
    reward_error: Floats  # how far rounding may have moved each reward; empty where it has not
    terminal: Mask

    @classmethod
    def of(cls, *arrays: Any) -> "Rows":
        """Read-only views of fixed types, so that each kernel is compiled once."""
        return cls(*(frozen(array, kind) for array, kind in zip(arrays, _KINDS, strict=True)))

    def but(self, **changes: Any) -> "Rows":
        """The same rows with some arrays replaced; the rest are shared."""
        return Rows.of(*self._replace(**changes))

    @property
    def n_states(self) -> int:
        return len(self.terminal)

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)

    def owners(self) -> Indices:
        """The state of each row."""
        return np.repeat(np.arange(self.n_states, dtype=np.uint32), np.diff(self.first))

    def live(self) -> Mask:
        """The rows that can be taken."""
        return np.repeat(~self.terminal, np.diff(self.first)) & (self.reward > -np.inf)

    def errors(self) -> Floats:
        """`reward_error`, with one number for every row."""
        return self.reward_error if len(self.reward_error) else np.zeros(len(self.reward))

    def errors_of(self, some: range) -> Floats:
        return self.reward_error[some.start : some.stop] if len(self.reward_error) else np.zeros(len(some))

    def matrix(self) -> Any:
        """The probabilities as a SciPy array of rows by states."""
        from scipy.sparse import csr_array

        arrays = self.probability.copy(), self.successor.astype(np.int64), self.offsets.astype(np.int64)
        return csr_array(arrays, shape=(len(self.offsets) - 1, self.n_states))

    def entries(self, chosen: Integers) -> tuple[Indices, Indices]:
        """The offsets that the `chosen` rows would have by themselves, and where their entries are now."""
        begin = self.offsets[chosen]
        counts = self.offsets[chosen + 1] - begin
        return starts(counts), spans(begin, counts)

    def select(self, chosen: Integers, first: Indices) -> "Rows":
        """A copy with only the `chosen` rows, shared out among the states by `first`."""
        offsets, entries = self.entries(chosen)
        error = self.reward_error[chosen] if len(self.reward_error) else ()
        return Rows.of(
            first,
            offsets,
            self.successor[entries],
            self.probability[entries],
            self.reward[chosen],
            error,
            self.terminal,
        )

    def cuts(self) -> list[int]:
        """Split the states among the threads, with about as many transitions for each."""
        size = len(self.successor)
        parts = threads_for(size)
        shares = np.array([size * part // parts for part in range(1, parts)], np.uint32)
        inner = np.searchsorted(self.first, np.searchsorted(self.offsets, shares).astype(np.uint32))
        return [0, *np.minimum(inner, self.n_states).tolist(), self.n_states]


_KINDS: tuple[Any, ...] = (np.uint32, np.uint32, np.uint32, np.float64, np.float64, np.float64, np.bool_)


def row_sums(offsets: Indices, numbers: Floats) -> Floats:
    """The sum of `numbers` within each segment, which is 0 for an empty one."""
    sums = np.zeros(len(offsets) - 1)
    filled = offsets[:-1] < offsets[1:]
    sums[filled] = np.add.reduceat(numbers[: offsets[-1]], offsets[:-1][filled])
    return sums
