"""What can and must happen in a model, whatever the sizes of its probabilities."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from farsighted._core.arrays import NOWHERE, Indices, Mask, frozen, unsigned
from farsighted._core.jit import kernel, prefetch
from farsighted.model.components import strong_components
from farsighted.model.rows import Rows


class Incoming(NamedTuple):
    """The rows that lead to state s are row[offsets[s]:offsets[s + 1]]."""

    offsets: Indices
    row: Indices
    owner: Indices  # each row's state
    moves: Mask  # whether a row can leave its state


class Attraction(NamedTuple):
    reached: Mask
    via: Indices  # for each state reached, a row that may bring it nearer; NOWHERE for the targets
    order: Indices  # the states reached, nearest first


class EndComponents(NamedTuple):
    """The largest sets of states in which a policy can stay for ever while visiting all of them."""

    member: Mask
    label: Indices  # equal for two states only if they are in the same set
    inner: Mask  # the rows that stay inside


class Graph:
    """Questions about a model's transitions. Each takes `usable`, the mask of rows that may be taken."""

    def __init__(self, rows: Rows, tick: Callable[[], None] = lambda: None) -> None:
        self.rows = rows
        self._tick = tick  # called between the rounds of a long analysis, which it may end by raising
        self._kept: list[Incoming] = []  # shared with the graphs that `with_rows` makes

    @property
    def incoming(self) -> Incoming:
        if not self._kept:
            rows = self.rows
            sizes = (rows.n_states + 2, len(rows.successor), len(rows.reward))
            offsets, row, owner = (np.zeros(size, np.uint32) for size in sizes)
            moves = np.zeros(len(rows.reward), np.bool_)
            _reverse(rows, offsets, row, owner, moves)
            self._kept.append(Incoming(offsets[:-1], row, owner, moves))
        return self._kept[0]

    def forget(self) -> None:
        """Free the reversed transitions. They are worked out again if needed."""
        self._kept.clear()

    def with_rows(self, rows: Rows) -> "Graph":
        """The graph of the same transitions with other rewards or terminal states."""
        other = Graph(rows, self._tick)
        other._kept = self._kept
        return other

    def states_of(self, chosen: Mask) -> Mask:
        """The states that own any of the `chosen` rows."""
        states = np.zeros(self.rows.n_states, np.bool_)
        states[self.incoming.owner[chosen]] = True
        return states

    def rows_of(self, states: Mask) -> Mask:
        return np.repeat(states, np.diff(self.rows.first))

    def attract(self, targets: Mask, usable: Mask) -> Attraction:
        """The states from which the targets can be reached."""
        size = self.rows.n_states
        reached, via, order = targets.copy(), np.full(size, NOWHERE, np.uint32), np.empty(size, np.uint32)
        count = _flood(self.incoming, usable, reached, np.zeros(0, np.uint32), via, order)
        return Attraction(reached, via, order[:count])

    def shun(self, shunned: Mask, usable: Mask) -> tuple[Mask, Mask]:
        """The states that cannot move without risk of reaching `shunned`, and the rows that run no risk.

        A row that only stays put is left as it is, and does not save its state. That keeps the
        number of rounds of the analyses below small where every state may wait.
        """
        size, (_, _, owner, moves) = self.rows.n_states, self.incoming
        usable, doomed = usable.copy(), shunned.copy()
        left = np.bincount(owner[usable & moves], minlength=size).astype(np.uint32)
        _flood(self.incoming, usable, doomed, left, np.empty(size, np.uint32), np.empty(size, np.uint32))
        return doomed, usable

    def surely_reach(self, targets: Mask, usable: Mask) -> tuple[Attraction, Mask]:
        """The states from which the targets can be reached for certain, and the rows that keep that so."""
        lost = np.zeros(self.rows.n_states, np.bool_)
        while True:
            found = self.attract(targets, usable)
            if (found.reached | lost).all():
                return found, usable
            self._tick()
            # A target keeps a count of 0, and so is never doomed.
            lost, kept = self.shun(~found.reached, usable & ~self.rows_of(targets))
            usable = (kept | (usable & self.rows_of(targets))) & ~self.rows_of(lost)

    def components(self, usable: Mask | None = None) -> tuple[Indices, int]:
        """The strongly connected components, as `strong_components` numbers them."""
        rows = self.rows
        begin = rows.offsets[rows.first]
        end = np.where(rows.terminal, begin[:-1], begin[1:])
        if usable is None:
            return strong_components(begin[:-1], end, rows.successor)
        successor = np.empty(len(rows.successor), np.uint32)
        _keep_edges(rows, usable, begin, end, successor)
        return strong_components(begin[:-1], end, frozen(successor, np.uint32))

    def leaving(self, label: Indices, usable: Mask) -> Mask:
        """The usable rows that may lead to a state whose label differs from their own state's."""
        leaves = np.zeros(len(usable), np.bool_)
        _mark_leaving(self.rows, label, usable, leaves)
        return leaves

    def end_components(self, usable: Mask) -> EndComponents:
        size, moves = self.rows.n_states, self.incoming.moves
        label = np.arange(size, dtype=np.uint32)
        while (usable & moves).any():
            self._tick()
            usable = self.shun(~self.states_of(usable & moves), usable)[1]
            label = self.components(usable)[0]
            leaves = self.leaving(label, usable)
            if not leaves.any():
                break
            usable = usable & ~leaves
        else:
            label = np.arange(size, dtype=np.uint32)
        return EndComponents(self.states_of(usable), label, usable)


@kernel
def _reverse(rows: Rows, offsets: Indices, incoming: Indices, owner: Indices, moves: Mask) -> None:
    first, entries, successor = rows.first, rows.offsets, rows.successor
    one, two = unsigned(1), unsigned(2)
    for k in range(len(successor)):
        offsets[successor[k] + two] += 1
    for i in range(2, len(offsets)):
        offsets[i] += offsets[i - 1]
    for state in range(unsigned(len(first) - 1)):
        for row in range(first[state], first[state + one]):
            away = False
            for k in range(entries[row], entries[row + one]):
                slot = successor[k] + one
                incoming[offsets[slot]] = row
                offsets[slot] += 1
                away |= successor[k] != state
            owner[row], moves[row] = state, away


@kernel
def _flood(
    incoming: Incoming, usable: Mask, reached: Mask, left: Indices, via: Indices, queue: Indices
) -> int:
    """Spread `reached` backward, breadth first, and return how many states it holds.

    With `left` empty, one row that leads in is enough. Otherwise such rows are struck out of `usable`,
    and a state joins when its count in `left` runs out.
    """
    head = tail = 0
    for state in range(len(reached)):
        if reached[state]:
            queue[tail] = state
            tail += 1
    while head < tail:
        target = queue[head]
        head += 1
        if head + 8 < tail:
            prefetch(incoming.offsets, queue[head + 8])
            prefetch(incoming.row, incoming.offsets[queue[head + 4]])
            for k in range(incoming.offsets[queue[head]], incoming.offsets[queue[head] + unsigned(1)]):
                prefetch(incoming.owner, incoming.row[k])
        for k in range(incoming.offsets[target], incoming.offsets[target + unsigned(1)]):
            row = incoming.row[k]
            source = incoming.owner[row]
            if len(left):
                if not (usable[row] and incoming.moves[row]):
                    continue
                usable[row] = False
                left[source] -= 1
                if left[source]:
                    continue
            if not reached[source] and (len(left) > 0 or usable[row]):
                reached[source], via[source], queue[tail] = True, row, source
                tail += 1
    return tail


@kernel
def _keep_edges(rows: Rows, usable: Mask, begin: Indices, end: Indices, successor: Indices) -> None:
    size = 0
    for state in range(len(end)):
        begin[state] = size
        for row in range(rows.first[state], rows.first[state + 1]):
            if usable[row]:
                for k in range(rows.offsets[row], rows.offsets[row + 1]):
                    successor[size] = rows.successor[k]
                    size += 1
        end[state] = size


@kernel
def _mark_leaving(rows: Rows, label: Indices, usable: Mask, leaves: Mask) -> None:
    for state in range(len(label)):
        for row in range(rows.first[state], rows.first[state + 1]):
            if usable[row]:
                for k in range(rows.offsets[row], rows.offsets[row + 1]):
                    leaves[row] |= label[rows.successor[k]] != label[state]
