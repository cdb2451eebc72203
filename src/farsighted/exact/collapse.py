"""Merge each end component into one state, which may leave by any member's way out, or stop."""

import numpy as np

from farsighted._core.arrays import NOWHERE, Floats, Indices, starts
from farsighted.exact.answer import Answer
from farsighted.model.graph import EndComponents, Graph
from farsighted.model.rows import Rows


class Collapsed:
    """`rows` is the merged model, with a new terminal state at its end; `node` places each old state in it.

    Stopping pays `pay`, give or take `error`, by old state. A pay of minus infinity forbids it.
    """

    def __init__(self, graph: Graph, parts: EndComponents, pay: Floats, error: Floats) -> None:
        self._graph, self._parts = graph, parts
        old, owner = graph.rows, graph.incoming.owner
        self.node = np.unique(parts.label, return_inverse=True)[1].astype(np.uint32)
        size = int(self.node.max()) + 1
        # One inner row of each component is kept, and turned into its way to stop.
        inner = np.flatnonzero(parts.inner)
        stops = np.full(size, NOWHERE, np.uint32)
        stops[self.node[owner[inner]]] = inner
        kept = old.live() & ~parts.inner
        kept[stops[stops != NOWHERE]] = True
        self._source = np.flatnonzero(kept)
        self._source = self._source[np.argsort(self.node[owner[self._source]], kind="stable")]
        homes = owner[self._source]
        rows = old.select(self._source, starts(np.bincount(self.node[homes], minlength=size + 1)))
        stopping = parts.inner[self._source]
        successor = self.node[rows.successor]
        successor[np.repeat(stopping, np.diff(rows.offsets))] = size
        terminal = np.ones(size + 1, np.bool_)
        terminal[self.node[~old.terminal]] = False
        self.rows: Rows = rows.but(
            successor=successor,
            reward=np.where(stopping, pay[homes], rows.reward),
            reward_error=np.where(stopping, error[homes], rows.errors()),
            terminal=terminal,
        )

    def lift(self, answer: Answer, stay: Indices | None = None) -> Answer:
        """The old model's answer. A component that stops follows the choices in `stay`, or any inner rows."""
        graph, parts, first = self._graph, self._parts, self._graph.rows.first[:-1]
        taken = first.copy()
        if stay is None:
            graph.rows.one_each(parts.inner, taken)
        else:
            taken += stay
        acting = np.diff(self.rows.first) > 0
        chosen = self._source[(self.rows.first[:-1] + answer.choice)[acting]]
        exits = chosen[~parts.inner[chosen]]
        doors = np.zeros(len(first), np.bool_)
        doors[graph.incoming.owner[exits]] = True
        via = graph.attract(doors, parts.inner).via
        np.copyto(taken, via, where=via != NOWHERE)
        taken[graph.incoming.owner[exits]] = exits
        values, lower, upper = (array[self.node] for array in (answer.values, answer.lower, answer.upper))
        return Answer(values, lower, upper, taken - first, method=answer.method)
