"""Strongly connected components, in an order that puts every state after those it leads to."""

import numpy as np

from farsighted._core.arrays import NOWHERE, Indices, Mask, unsigned
from farsighted._core.jit import kernel


def strong_components(begin: Indices, end: Indices, successor: Indices) -> tuple[Indices, int]:
    """Each state's component, and their number. State s leads to successor[begin[s]:end[s]].

    No transition leads to a component with a higher number. `begin` is used up.
    """
    size = len(begin)
    component = np.zeros(size, np.uint32)
    count = _pearce(begin, end, successor, component, np.empty(size, np.uint32), np.empty(size, np.bool_))
    return component, count


def grouped(order: Indices, component: Indices, count: int) -> tuple[Indices, Indices]:
    """`order` sorted stably by component, and where each component begins in it."""
    out, bounds = np.empty(len(order), np.uint32), np.zeros(count + 2, np.uint32)
    _counting_sort(order, component, bounds, out)
    return out, bounds[:-1]


@kernel
def _pearce(
    cursor: Indices, end: Indices, successor: Indices, rank: Indices, stack: Indices, root: Mask
) -> int:
    """Pearce's (2016) form of Tarjan's algorithm, with both of its stacks in one array."""
    size = len(rank)
    visited, count, waiting = 0, 0, size
    for origin in range(size):
        if rank[origin]:
            continue
        depth, stack[0] = 0, origin
        visited += 1
        rank[origin], root[origin] = visited, True
        while depth >= 0:
            state = stack[depth]
            k, stop, lowest = unsigned(cursor[state]), end[state], rank[state]
            while k < stop and rank[successor[k]]:
                lowest = min(lowest, rank[successor[k]])
                k += unsigned(1)
            if lowest < rank[state]:
                rank[state], root[state] = lowest, False
            if k < stop:
                cursor[state], child = k, successor[k]
                depth, visited = depth + 1, visited + 1
                stack[depth], rank[child], root[child] = child, visited, True
                continue
            depth -= 1
            if root[state]:
                # Finished states count down from the top, above every rank still in use.
                while waiting < size and rank[stack[waiting]] >= lowest:
                    rank[stack[waiting]] = NOWHERE - count
                    waiting, visited = waiting + 1, visited - 1
                rank[state] = NOWHERE - count
                count, visited = count + 1, visited - 1
            else:
                waiting -= 1
                stack[waiting] = state
    for origin in range(size):
        rank[origin] = NOWHERE - rank[origin]
    return count


@kernel
def _counting_sort(order: Indices, key: Indices, bounds: Indices, out: Indices) -> None:
    for i in range(len(order)):
        bounds[key[order[i]] + unsigned(2)] += 1
    for i in range(2, len(bounds)):
        bounds[i] += bounds[i - 1]
    for i in range(len(order)):
        slot = key[order[i]] + unsigned(1)
        out[bounds[slot]] = order[i]
        bounds[slot] += 1
