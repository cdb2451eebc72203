"""An order of the states in which one in-place sweep carries news a long way."""

import numpy as np

from farsighted._core.arrays import Floats, Indices, Mask
from farsighted.model.components import grouped
from farsighted.model.graph import Graph


def outward(graph: Graph, usable: Mask, terminal: Mask, merit: Floats | None = None) -> tuple[Indices, Indices]:
    """The states that act, each component after those it leads to, and within one, nearest its exits first.

    A component with no exit grows from its state of most `merit`. Those roots are returned as well.
    """
    whole = np.array_equal(usable, graph.rows_of(~graph.rows.terminal))
    component, count = graph.components(None if whole else usable)
    roots = np.zeros(0, np.uint32)
    seeds = terminal.copy()
    if merit is not None:
        closed = np.ones(count, np.bool_)
        if count > 1:
            closed[component[graph.incoming.owner[graph.leaving(component, usable)]]] = False
        inside = np.flatnonzero(closed[component] & ~terminal)
        best = np.full(count, -np.inf)
        np.maximum.at(best, component[inside], merit[inside])
        inside = inside[merit[inside] == best[component[inside]]]
        roots = inside[np.unique(component[inside], return_index=True)[1]].astype(np.uint32)
        seeds[roots] = True
    order = graph.attract(seeds, usable).order
    return grouped(order[~terminal[order]], component, count)[0], roots
