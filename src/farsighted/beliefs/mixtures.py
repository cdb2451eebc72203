"""Write a belief as the mixture of nodes with the lowest upper bound.

That is a packing problem: take as much gain as fits under the belief, and leave the rest to the corners. The simplex
method's first pivot gives the sawtooth bound, and it may stop at any pivot. Nothing here need be accurate for the
bound to hold, since `adopt` makes whatever is proposed fit.
"""

from typing import NamedTuple

import numpy as np

from farsighted._core.arrays import Floats, Indices, Integers
from farsighted._core.jit import inlined, outlined
from farsighted.beliefs.graph import NODES, WORK, Graph, belief_of, mixed, room_for
from farsighted.beliefs.laws import SLIVER

_TABLE = 1 << 21  # numbers in one bank
_COLUMNS = 1 << 15
_TIGHT = 96  # states whose probability may be used up
_SHORTLIST = 48
_ROWS, _LISTED, _SCANNED = range(3)


class Simplex(NamedTuple):
    """Two banks, for wide beliefs and narrow, each hold the nodes that fit within one set of states, as columns."""

    table: Floats
    listed: Indices
    states: Indices
    place: Integers  # a state's row, counted from 1, or 0
    sizes: Integers
    by_column: Floats
    by_row: Floats
    basis: Integers
    inverse: Floats  # the columns of the basis's inverse that differ from the identity's
    tight: Integers  # which those are
    price: Floats
    shortlist: Integers
    node: Indices  # the proposal
    weight: Floats
    taken: Floats  # scratch by state, kept at 0

    @classmethod
    def of(cls, size: int, widest: int) -> "Simplex":
        banks = np.zeros((2, _TABLE)), np.zeros((2, _COLUMNS), np.uint32), np.zeros((2, widest), np.uint32)
        return cls(
            *banks, np.zeros((2, size), np.int64), np.zeros((2, 3), np.int64), np.zeros((3, _COLUMNS)),
            np.zeros((4, widest)), np.zeros(widest, np.int64), np.zeros((_TIGHT, widest)),
            np.zeros(_TIGHT, np.int64), np.zeros(_TIGHT), np.zeros(_SHORTLIST, np.int64),
            np.zeros(2 * widest + 2, np.uint32), np.zeros(2 * widest + 2), np.zeros(size),
        )  # fmt: skip


@inlined
def _stride(rows: int) -> int:
    return max(min(_TABLE // rows, _COLUMNS) - 24, 1)


@outlined
def _gather(graph: Graph, lp: Simplex, states: Indices) -> int:
    """Bring a bank up to date for these states, and say which."""
    bank = 0 if 2 * len(states) > lp.sizes[0, _ROWS] else 1
    place, sizes, table = lp.place[bank], lp.sizes[bank], lp.table[bank]
    fits = 4 * len(states) >= 3 * sizes[_ROWS]
    for state in states:
        fits &= place[state] > 0
    if not fits:
        for i in range(sizes[_ROWS]):
            place[lp.states[bank, i]] = 0
        for i in range(len(states)):
            place[states[i]], lp.states[bank, i] = i + 1, states[i]
        sizes[_ROWS], sizes[_LISTED], sizes[_SCANNED] = len(states), 0, 0
    rows, count = sizes[_ROWS], sizes[_LISTED]
    stride, known = _stride(rows), max(sizes[_SCANNED], 1)
    for i in range(rows):
        node = graph.by_first[lp.states[bank, i]]
        while node >= known and count < stride:
            own, chances = belief_of(graph, node)
            inside = len(own) <= rows and (fits or graph.nodes.gain[node, -1] > 0)
            for k in range(len(own)):
                if not inside:
                    break
                inside = place[own[k]] > 0
            if inside:
                for k in range(rows):
                    table[k * stride + count] = 0.0
                for k in range(len(own)):
                    table[(place[own[k]] - 1) * stride + count] = chances[k]
                lp.listed[bank, count] = node
                count += 1
                graph.used[WORK] += 8 * rows
            graph.used[WORK] += 24
            node = graph.nodes.same_first[node]
    sizes[_LISTED], sizes[_SCANNED] = count, graph.used[NODES]
    return bank


@inlined
def forget(lp: Simplex) -> None:
    """The gains have changed, so other nodes may be worth listing."""
    for bank in range(2):
        lp.sizes[bank, _LISTED] = lp.sizes[bank, _SCANNED] = 0


@outlined
def propose(
    graph: Graph, lp: Simplex, states: Indices, mass: Floats, aim: int, passes: int, least: float
) -> int:
    """Put nodes and weights in `lp`, and count them.

    `aim` is a column of the gains. A pivot must promise `least` for each unit of probability.
    """
    bank = _gather(graph, lp, states)
    rows, count, table = lp.sizes[bank, _ROWS], lp.sizes[bank, _LISTED], lp.table[bank]
    if count == 0:
        return 0
    stride, total = _stride(rows), 0.0
    scale, level, entering, column = lp.by_row[0], lp.by_row[1], lp.by_row[2], lp.by_row[3]
    most, gain, profit = lp.by_column[0], lp.by_column[1], lp.by_column[2]
    for i in range(rows):
        scale[i], level[i], lp.basis[i] = 1e200, 1.0, -1
    for i in range(len(states)):
        total += mass[i]
    for i in range(len(states)):
        scale[lp.place[bank, states[i]] - 1] = total / mass[i]
    # Scale each row to hold 1, and each column to the most of it that fits alone.
    for j in range(count):
        most[j], gain[j] = 0.0, graph.nodes.gain[lp.listed[bank, j], aim]
    for i in range(rows):
        line, factor = table[i * stride :], scale[i]
        for j in range(count):
            share = line[j] * factor
            most[j] = share if share > most[j] else most[j]
    for j in range(count):
        most[j] = 1 / most[j]
    tight, work = 0, (rows + 8) * count // 2
    for _ in range(passes):
        for j in range(count):
            profit[j] = gain[j]
        for p in range(tight):
            if lp.price[p] != 0:
                line, factor = table[lp.tight[p] * stride :], lp.price[p] * scale[lp.tight[p]]
                for j in range(count):
                    profit[j] -= factor * line[j]
        # The best of each stretch of columns make a shortlist, on which pivots are cheap.
        short, step = 0, count // _SHORTLIST + 1
        for begin in range(0, count, step):
            best, pick = least, -1
            for j in range(begin, min(begin + step, count)):
                if profit[j] * most[j] > best:
                    best, pick = profit[j] * most[j], j
            if pick >= 0:
                lp.shortlist[short] = pick
                short += 1
        work += (tight + 8) * count // 2
        if short == 0:
            break
        for _pivot in range(min(2 * rows, 24)):
            best, pick, slack = least, -1, -1
            for p in range(tight):
                column[p] = lp.price[p] * scale[lp.tight[p]]
                if -lp.price[p] > best:
                    best, slack = -lp.price[p], p
            for k in range(short):
                j = lp.shortlist[k]
                net = gain[j]
                for p in range(tight):
                    net -= column[p] * table[lp.tight[p] * stride + j]
                if net * most[j] > best:
                    best, pick = net * most[j], j
            if pick >= 0:
                for i in range(rows):
                    entering[i] = table[i * stride + pick] * scale[i] * most[pick]
                for p in range(tight):
                    column[p], entering[lp.tight[p]] = entering[lp.tight[p]], 0.0
                for p in range(tight):
                    line, factor = lp.inverse[p], column[p]
                    for i in range(rows):
                        entering[i] += factor * line[i]
            elif slack >= 0:
                for i in range(rows):
                    entering[i] = lp.inverse[slack, i]
            else:
                break
            work += tight * (3 * short + rows) + 12 * rows
            after = _pivot_on(lp, rows, tight, pick, best)
            if after < 0:
                break
            tight = after
    graph.used[WORK] += work
    found = 0
    for i in range(rows):
        if lp.basis[i] >= 0 and 1e-12 < level[i] < 2:
            lp.node[found], lp.weight[found] = (
                lp.listed[bank, lp.basis[i]],
                level[i] * most[lp.basis[i]] * total,
            )
            found += 1
    return found


@inlined
def _pivot_on(lp: Simplex, rows: int, tight: int, pick: int, profit: float) -> int:
    """Bring the entering column into the basis. Gives the new number of tight rows, or -1 if it cannot."""
    level, entering = lp.by_row[1], lp.by_row[2]
    leaving, step = -1, np.inf
    for i in range(rows):
        if entering[i] > 1e-9 and level[i] < step * entering[i]:
            leaving, step = i, level[i] / entering[i]
    known = False
    for p in range(tight):
        known |= lp.tight[p] == leaving
    if leaving < 0 or (not known and tight == _TIGHT):
        return -1
    if not known:
        for i in range(rows):
            lp.inverse[tight, i] = 0.0
        lp.inverse[tight, leaving], lp.tight[tight], lp.price[tight] = 1.0, leaving, 0.0
        tight += 1
    for p in range(tight):
        line = lp.inverse[p]
        factor = line[leaving] / entering[leaving]
        for i in range(rows):
            line[i] -= factor * entering[i]
        line[leaving] = factor
        lp.price[p] += profit * factor
    for i in range(rows):
        level[i] = max(level[i] - step * entering[i], 0.0)
    level[leaving], lp.basis[leaving] = step, pick
    return tight


@outlined
def adopt(graph: Graph, lp: Simplex, edge: int, states: Indices, mass: Floats, count: int) -> bool:
    """Shrink the proposal until it fits under the belief, fill up with corners, and keep it if it is no worse.

    True if it was clearly worse.
    """
    edges, shares, taken = graph.edges, graph.shares, lp.taken
    for k in range(count):
        own, chances = belief_of(graph, lp.node[k])
        for i in range(len(own)):
            taken[own[i]] += lp.weight[k] * chances[i]
    shrink = 1.0
    for i in range(len(states)):
        if taken[states[i]] * shrink > mass[i]:
            shrink = mass[i] / taken[states[i]]
    size = count
    for i in range(len(states)):
        rest = mass[i] - shrink * taken[states[i]]
        if rest > SLIVER * mass[i]:
            lp.node[size], lp.weight[size] = states[i], rest
            size += 1
        taken[states[i]] = 0.0
    inside = True
    for k in range(count):
        lp.weight[k] *= shrink
        for state in belief_of(graph, lp.node[k])[0]:
            inside &= taken[state] == 0
            taken[state] = 0.0
    begin, end = edges.begin[edge], edges.end[edge]
    value, new, action = np.inf, np.inf, 0
    if end > begin:
        value, action = mixed(graph.nodes.upper, shares.node[begin:end], shares.weight[begin:end])
    if inside and size <= room_for(len(states)):
        new, choice = mixed(graph.nodes.upper, lp.node[:size], lp.weight[:size])
        if new <= value:
            value, action, edges.end[edge] = new, choice, begin + size
            for k in range(size):
                shares.node[begin + k], shares.weight[begin + k] = lp.node[k], lp.weight[k]
    edges.high[edge], edges.action[edge] = value, action
    graph.used[WORK] += (6 * count + 16) * len(states) + 200
    return new > value + 1e-12 * abs(value)
