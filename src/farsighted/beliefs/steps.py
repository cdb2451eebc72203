"""The kernel that works through a list of backups or of edges to extend, a slice at a time."""

from typing import NamedTuple

from farsighted._core.arrays import Integers
from farsighted._core.jit import inlined, kernel
from farsighted.beliefs.graph import (
    CELLS,
    EDGES,
    NODES,
    PLANS,
    SHARES,
    VECTORS,
    WORK,
    Graph,
    belief_of,
    greedy,
)
from farsighted.beliefs.laws import Fork, Laws, branch
from farsighted.beliefs.lower import Plans, Pool, improve
from farsighted.beliefs.mixtures import Simplex, adopt, forget
from farsighted.beliefs.upper import node_for, promise, tighten

OPEN, TIGHTEN, IMPROVE, EXTEND = range(4)
_SLICE = 60_000_000  # units of work, each about a third of a nanosecond
_PASSES = 8
DEPTH = 24  # of the nodes that one edge may lead to at once


class Care(NamedTuple):
    least: float  # an improvement too small to bother with
    faint: float  # a probability, against a belief's largest, too small to keep in a node
    bar: float  # the score that an edge needs to be extended


@inlined
def _roomy(graph: Graph, pool: Pool, plans: Plans, spare: Integers) -> bool:
    used = graph.used
    return bool(
        used[NODES] + spare[NODES] <= len(graph.nodes.gain)
        and used[CELLS] + spare[CELLS] <= len(graph.cells.state)
        and used[EDGES] + spare[EDGES] <= len(graph.edges.low)
        and used[SHARES] + spare[SHARES] <= len(graph.shares.node)
        and used[VECTORS] + spare[VECTORS] <= len(pool.plan)
        and used[PLANS] + spare[PLANS] <= len(plans.action)
    )


@kernel
def work_through(
    laws: Laws, graph: Graph, fork: Fork, lp: Simplex, pool: Pool, plans: Plans, spare: Integers,
    care: Care, task: int, rows: Integers, edges: Integers,
) -> int:  # fmt: skip
    """Gives the number done. It stops early after a slice of work, or when one more node might not fit."""
    nodes, width, until = graph.nodes, laws.reward.shape[1], graph.used[WORK] + _SLICE
    forget(lp)
    for done in range(len(rows)):
        if graph.used[WORK] > until or not _roomy(graph, pool, plans, spare):
            return done
        node, action = divmod(rows[done], width)
        if task == IMPROVE:
            improve(laws, graph, fork, pool, plans, node, action, care.least)
            continue
        if task != EXTEND:
            tighten(laws, graph, fork, lp, node, action, _PASSES * (task == TIGHTEN), care.least)
            continue
        edge, flow = edges[done], nodes.flow[node, action]
        for _ in range(DEPTH):
            graph.edges.tries[edge] += 1
            states, chances = belief_of(graph, node)
            branch(laws, states, chances, action, fork)
            k, known = edge - nodes.edges[node, action], graph.used[NODES]
            begin, end = fork.cuts[k], fork.cuts[k + 1]
            child = node_for(graph, fork.state[begin:end], fork.mass[begin:end], care.faint)
            # Every action gets a rough bound, and whichever then looks best gets a close one.
            best = -1
            for turn in range(width + 3):
                if turn >= width and best == greedy(nodes.upper, child):
                    break
                each, passes = turn, 1
                if turn >= width:
                    each = best = greedy(nodes.upper, child)
                    passes = _PASSES
                tighten(laws, graph, fork, lp, child, each, passes, care.least)
            best = greedy(nodes.upper, child)
            for turn in range(width):
                improve(laws, graph, fork, pool, plans, child, (best + turn) % width, care.least)
            branch(laws, states, chances, action, fork)
            chance = 0.0
            for i in range(begin, end):
                chance += fork.mass[i]
            lp.node[0], lp.weight[0] = child, chance
            adopt(graph, lp, edge, fork.state[begin:end], fork.mass[begin:end], 1)
            node, action, flow, edge, top = child, best, flow * chance * laws.discount, -1, care.bar
            for other in range(nodes.edges[node, action], nodes.edges[node, action + 1]):
                score = flow * promise(graph, other)
                if score > top:
                    edge, top = other, score
            if edge < 0 or child < known or graph.used[WORK] > until or not _roomy(graph, pool, plans, spare):
                break
    return len(rows)
