"""The graph of beliefs that holds the upper bound.

A node is a belief; the first S are the corners, where the state is known. A row is a node and an action, and has an
edge for each observation. An edge writes the belief that follows as a mixture of nodes. Each action's value is
convex in the belief, so the best action's mixed value is an upper bound, and the graph can be solved like an MDP.
"""

from typing import Any, NamedTuple, TypeVar

import numpy as np

from farsighted._core.arrays import Floats, Indices, Integers
from farsighted._core.jit import inlined

T = TypeVar("T", bound=tuple[Any, ...])

NODES, CELLS, EDGES, SHARES, VECTORS, PLANS, WORK = range(7)  # places in `Graph.used`
BUCKETS = 1 << 16


class Nodes(NamedTuple):
    cells: Integers  # node n owns cells[n] .. cells[n + 1] of `Cells`
    upper: Floats  # by action; padded to a multiple of four with copies of minus a huge number
    lower: Floats  # by action, as of the row's last backup
    reward: Floats  # by action
    edges: Integers  # action a owns edges[n, a] .. edges[n, a + 1]
    flow: Floats  # by action: discounted visits from the start, under the upper bound's policy
    debt: Floats  # by action: how much the row has mattered since its mixtures were last chosen
    gain: Floats  # how far the node lies below the mixture of its corners: by action, and last for the best
    vector: Integers  # the best known for it, or -1
    key: Integers
    same_key: Integers  # the previous node in its bucket, or 0
    same_first: Integers  # the previous node with the same first state, or 0


class Cells(NamedTuple):
    state: Indices
    chance: Floats


class Edges(NamedTuple):
    begin: Integers  # in `Shares`
    end: Integers
    action: Integers  # the best after it
    tries: Integers  # how often it has been given a node of its own
    high: Floats  # bounds on the value that follows, times its probability
    low: Floats


class Shares(NamedTuple):
    node: Indices
    weight: Floats


class Graph(NamedTuple):
    nodes: Nodes
    cells: Cells
    edges: Edges
    shares: Shares
    by_key: Integers
    by_first: Integers
    used: Integers


def empty_graph(size: int, width: int) -> Graph:
    def whole(*shape: int) -> Integers:
        return np.zeros((1, *shape), np.int64)

    def real(*shape: int) -> Floats:
        return np.zeros((1, *shape))

    nodes = Nodes(
        whole(), real(-(-width // 4) * 4), real(width), real(width), whole(width + 1), real(width), real(width),
        real(width + 1), whole(), whole(), whole(), whole(),
    )  # fmt: skip
    pairs = np.zeros(1, np.uint32), real()
    edges = Edges(whole(), whole(), whole(), whole(), real(), real())
    heads = np.zeros(BUCKETS, np.int64), np.zeros(size, np.int64)
    return Graph(nodes, Cells(*pairs), edges, Shares(*pairs), *heads, np.zeros(7, np.int64))


def longer(arrays: T, used: int, spare: int) -> T:
    """The same arrays, with room for `spare` more than are used."""
    if used + spare <= len(arrays[0]):
        return arrays
    grown = [np.zeros((2 * (used + spare), *array.shape[1:]), array.dtype) for array in arrays]
    for new, old in zip(grown, arrays, strict=True):
        new[: min(used + 1, len(old))] = old[: used + 1]
    return type(arrays)(*grown)


@inlined
def belief_of(graph: Graph, node: int) -> tuple[Indices, Floats]:
    begin, end = graph.nodes.cells[node], graph.nodes.cells[node + 1]
    return graph.cells.state[begin:end], graph.cells.chance[begin:end]


@inlined
def greedy(upper: Floats, node: int) -> int:
    best = 0
    for action in range(1, upper.shape[1]):
        if upper[node, action] > upper[node, best]:
            best = action
    return best


@inlined
def room_for(size: int) -> int:
    """The shares kept for a belief over `size` states. A vertex of the linear program needs `size`."""
    return size + 2 + size // 8


@inlined
def mixed(upper: Floats, nodes: Indices, weights: Floats) -> tuple[float, int]:
    """The best action's value in a mixture, and that action. Four sums at once stay in registers."""
    best, choice = -np.inf, 0
    for group in range(upper.shape[1] // 4):
        first = 4 * group
        a = b = c = d = 0.0
        for k in range(len(nodes)):
            node, weight = nodes[k], weights[k]
            a += weight * upper[node, first]
            b += weight * upper[node, first + 1]
            c += weight * upper[node, first + 2]
            d += weight * upper[node, first + 3]
        if a > best:
            best, choice = a, first
        if b > best:
            best, choice = b, first + 1
        if c > best:
            best, choice = c, first + 2
        if d > best:
            best, choice = d, first + 3
    return best, choice
