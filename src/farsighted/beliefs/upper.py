"""Kernels on the upper bound: backups, sweeps, and where its policy goes."""

import math

import numpy as np

from farsighted._core.arrays import Floats, Indices, Integers
from farsighted._core.jit import inlined, kernel, outlined
from farsighted.beliefs.graph import (
    BUCKETS,
    CELLS,
    EDGES,
    NODES,
    SHARES,
    WORK,
    Graph,
    belief_of,
    greedy,
    mixed,
    room_for,
)
from farsighted.beliefs.laws import Fork, Laws, branch
from farsighted.beliefs.mixtures import Simplex, adopt, propose

_CURIOSITY = 0.02  # while the lower bound is still flat, mixing seems to lose nothing


@outlined
def tighten(
    laws: Laws, graph: Graph, fork: Fork, lp: Simplex, node: int, action: int, passes: int, least: float
) -> None:
    """Choose a row's mixtures afresh, and back it up. A row with no reward yet is new, and is given its edges."""
    nodes, edges, used = graph.nodes, graph.edges, graph.used
    states, chances = belief_of(graph, node)
    branches, reward = branch(laws, states, chances, action, fork)
    new = math.isnan(nodes.reward[node, action])
    if new:
        nodes.reward[node, action] = reward
        nodes.edges[node, action], nodes.edges[node, action + 1] = used[EDGES], used[EDGES] + branches
        used[EDGES] += branches
    total = 0.0
    for k in range(branches):
        edge, begin, end = nodes.edges[node, action] + k, fork.cuts[k], fork.cuts[k + 1]
        after, mass = fork.state[begin:end], fork.mass[begin:end]
        if new:
            edges.begin[edge] = edges.end[edge] = used[SHARES]
            used[SHARES] += room_for(end - begin)
            adopt(graph, lp, edge, after, mass, 0)
        if passes and end - begin > 1:
            # Aim at the best action's value; and if that does not help, at that of the action now in the lead.
            aim = laws.reward.shape[1]
            for _ in range(min(passes, 2)):
                if not adopt(
                    graph, lp, edge, after, mass, propose(graph, lp, after, mass, aim, passes, least)
                ):
                    break
                aim = edges.action[edge]
        elif not new:
            adopt(graph, lp, edge, after, mass, 0)
        total += edges.high[edge]
    nodes.upper[node, action] = min(nodes.upper[node, action], reward + laws.discount * total)
    weigh(graph, node)


@outlined
def weigh(graph: Graph, node: int) -> None:
    upper = graph.nodes.upper
    states, chances = belief_of(graph, node)
    gain = -upper[node, greedy(upper, node)]
    for i in range(len(states)):
        gain += chances[i] * upper[states[i], greedy(upper, states[i])]
    width = graph.nodes.reward.shape[1]
    graph.nodes.gain[node, width] = gain
    for action in range(width):
        gain = -upper[node, action]
        for i in range(len(states)):
            gain += chances[i] * upper[states[i], action]
        graph.nodes.gain[node, action] = gain


@outlined
def node_for(graph: Graph, states: Indices, mass: Floats, faint: float) -> int:
    """The node for a belief without its faint states, which would bar it from most mixtures. It may be a new one."""
    nodes, cells, used = graph.nodes, graph.cells, graph.used
    top = total = 0.0
    for i in range(len(states)):
        top = max(top, mass[i])
    for i in range(len(states)):
        total += mass[i] * (mass[i] >= faint * top)
    begin = end = used[CELLS]
    key = 0
    for i in range(len(states)):
        if mass[i] >= faint * top:
            cells.state[end], cells.chance[end] = states[i], mass[i] / total
            code = (
                int(math.log(mass[i] / total) * 2.0**30 - 0.37) + states[i] * 0x1E3779B97F4A7C15
            ) * 0x2545F4914F6CDD1D
            key += (code ^ (code >> 29)) * 0x1E3779B97F4A7C15
            end += 1
    if end == begin + 1:
        return int(cells.state[begin])
    bucket = (key >> 32) & (BUCKETS - 1)
    node = graph.by_key[bucket]
    while node:
        if nodes.key[node] == key:  # a false match is safe, since `adopt` checks the fit
            return int(node)
        node = nodes.same_key[node]
    node = used[NODES]
    used[NODES], used[CELLS], nodes.cells[node + 1] = node + 1, end, end
    nodes.key[node], nodes.same_key[node], graph.by_key[bucket] = key, graph.by_key[bucket], node
    nodes.same_first[node], graph.by_first[cells.state[begin]] = graph.by_first[cells.state[begin]], node
    nodes.vector[node] = -1
    for action in range(nodes.upper.shape[1]):
        bound = 0.0
        for k in range(begin, end):
            bound += cells.chance[k] * nodes.upper[cells.state[k], action]
        nodes.upper[node, action] = bound
    for action in range(nodes.reward.shape[1]):
        nodes.reward[node, action] = np.nan
    return int(node)


@kernel
def sweep(graph: Graph, discount: float, values: Floats) -> None:
    """One Gauss-Seidel pass over `values`, which need not be bounds. They are kept under those that are."""
    nodes, edges, shares = graph.nodes, graph.edges, graph.shares
    work = 0
    for node in range(graph.used[NODES] - 1, -1, -1):
        for action in range(nodes.reward.shape[1]):
            total = 0.0
            for edge in range(nodes.edges[node, action], nodes.edges[node, action + 1]):
                begin, end = edges.begin[edge], edges.end[edge]
                edges.high[edge], edges.action[edge] = mixed(
                    values, shares.node[begin:end], shares.weight[begin:end]
                )
                total += edges.high[edge]
                work += end - begin + 6
            values[node, action] = min(
                nodes.upper[node, action], nodes.reward[node, action] + discount * total
            )
    graph.used[WORK] += work * values.shape[1]


@kernel
def trace(graph: Graph, discount: float, root: int, waiting: Floats) -> None:
    """Work out the gains, and roughly the flows. `waiting` starts at 0, and holds flow not yet passed on."""
    nodes, edges, shares = graph.nodes, graph.edges, graph.shares
    count, width = waiting.shape
    for node in range(count):
        weigh(graph, node)
        for action in range(width):
            nodes.flow[node, action] = 0.0
    waiting[root, greedy(nodes.upper, root)] = 1.0
    for _ in range(100):
        moved = False
        for node in range(count):
            for action in range(width):
                amount = waiting[node, action]
                if amount > 0.05 * nodes.flow[node, action] + 1e-12:
                    moved, waiting[node, action] = True, 0.0
                    nodes.flow[node, action] += amount
                    for edge in range(nodes.edges[node, action], nodes.edges[node, action + 1]):
                        then = edges.action[edge]
                        for k in range(edges.begin[edge], edges.end[edge]):
                            waiting[shares.node[k], then] += discount * amount * shares.weight[k]
        if not moved:
            break


@inlined
def promise(graph: Graph, edge: int) -> float:
    """The part of an edge's gap that comes of mixing, and not of the gaps at the nodes mixed; and a little more."""
    edges, shares = graph.edges, graph.shares
    blend = 0.0
    for k in range(edges.begin[edge], edges.end[edge]):
        blend += shares.weight[k] * graph.nodes.lower[shares.node[k], edges.action[edge]]
    gap = edges.high[edge] - edges.low[edge]
    return float(
        min(max(blend - edges.low[edge], 0.0), gap)
        + _CURIOSITY * gap * (edges.end[edge] - edges.begin[edge] > 1)
    )


@kernel
def rate(graph: Graph, rows: Integers, scores: Floats, owners: Integers) -> None:
    """For each edge of these rows: how much of the gap at the start a node of its own might close."""
    nodes = graph.nodes
    for row in rows:
        node, action = divmod(row, nodes.reward.shape[1])
        for edge in range(nodes.edges[node, action], nodes.edges[node, action + 1]):
            # A new node may not beat the mixture at once, and asking again must not keep out all the others.
            patience = 1 / (1 + graph.edges.tries[edge]) ** 2
            scores[edge], owners[edge] = nodes.flow[node, action] * promise(graph, edge) * patience, row
