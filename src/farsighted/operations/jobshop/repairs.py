"""Tabu search over repairs of a critical path.

A block is a run of the path on one machine. A repair moves an operation to an end of its block, or one from an end
into the block (the neighbourhood N7). Its makespan is estimated from the paths through the operations that move.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from farsighted._core.arrays import signed, unsigned
from farsighted._core.jit import inlined, kernel, outlined
from farsighted._core.stream import bits, uniform
from farsighted.operations.jobshop.graph import Graph, Side, can_pass, move, retime
from farsighted.operations.jobshop.networks import run, squash
from farsighted.operations.jobshop.shop import Routes
from farsighted.represent import network
from farsighted.represent.network import Net, single

FEATURES = 18
SHORTLIST = 4  # repairs among which the guide chooses
CLOCK, BEST, GAINED, TENURE = range(4)  # in `Walk.counts`: GAINED is the clock when BEST was reached
_KEY, _FROM, _TO, _SIZE = range(4)  # of a listed repair; _SIZE is its block's
_TIES = 10  # random bits below the estimate in a key
_WIDE = 24  # in a longer block, only a sample of the repairs is tried
_CLOSE = 0.3  # the reward is 1 at the run's best makespan, and falls by a factor e in so many mean durations
_PAIRS = 1 << 22  # beyond so many, pairs of operations share places in the tabu table
_NEVER = 2**62


class Walk(NamedTuple):
    graph: Graph
    counts: Any
    best: Any  # the starts
    stream: Any
    path: Any
    listed: Any  # the best repairs that are allowed, and last a random one that is not
    until: Any  # at row[a] + column[b]: until when a may not be put before b
    row: Any
    column: Any
    moved: Any  # when each operation last was
    load: Any  # of its machine
    unit: float  # 1 / the mean duration
    features: Any  # a row for each listed repair; in training, after one for each that was made
    trail: Any  # in training: the value of each repair that was made, and its reward

    @classmethod
    def of(cls, routes: Routes, stream: Any, recorded: int = 0) -> "Walk":
        count, sizes = len(routes.ticks), np.bincount(routes.machine)
        queues = np.argsort(routes.machine, kind="stable")
        best, row, column, moved = np.zeros((4, count), np.int64)
        column[queues] = np.arange(count)
        row[queues] = np.cumsum(np.repeat(sizes, sizes))
        until = np.zeros(min(1 << int(row.max() + count).bit_length(), _PAIRS), np.int64)
        load = np.bincount(routes.machine, routes.ticks)[routes.machine]
        return cls(
            Graph.of(routes), np.array([0, 0, 0, 4]), best, stream, np.zeros(count, np.uint32),
            np.zeros((SHORTLIST + 1, 4), np.int64), until, row, column, moved, load, 1 / routes.mean,
            np.zeros((recorded + SHORTLIST, FEATURES), single), np.zeros((recorded, 2)),
        )  # fmt: skip

    def restart(self, machine: Any, times: Any) -> None:
        self.graph.arrange(machine, times)
        self.until[:] = 0
        self.counts[BEST] = _NEVER


@kernel
def repair(
    walk: Walk, net: Net, weights: Any, choices: int, explore: float, steps: int, patience: int, bound: int
) -> int:
    """Make up to `steps` repairs. Gives how many: fewer at the bound, or after `patience` without a gain.

    The guide picks among the `choices` with the best estimates, or chance does with the probability `explore`.
    """
    graph, counts, listed = walk.graph, walk.counts, walk.listed
    makespan = retime(graph, signed(0), len(graph.order) - 1)
    _keep(walk, makespan)
    for step in range(steps):
        if counts[BEST] <= bound or counts[CLOCK] - counts[GAINED] >= patience:
            return step
        allowed, barred = _survey(walk, _trace(walk, makespan), choices)
        if allowed + barred == 0:
            return step
        chosen, recording = signed(0) if allowed else signed(SHORTLIST), step < len(walk.trail)
        if allowed > 1 or recording:
            row = step * recording
            for i in range(max(allowed, 1)):
                _describe(walk, chosen + i, makespan, row + i)
            run(net, weights, walk.features, row, max(allowed, 1))
            pick, highest = signed(0), -np.inf
            for i in range(allowed):
                value = network.output(net, weights, i, signed(0))
                if value > highest:
                    pick, highest = i, value
            if recording:
                if uniform(walk.stream) < explore:
                    pick = signed(uniform(walk.stream) * allowed)
                walk.trail[step, 0] = network.output(net, weights, pick, signed(0))
                for i in range(FEATURES):
                    walk.features[row, i] = walk.features[row + pick, i]
            chosen += pick
        makespan = _make(walk, listed[chosen, _FROM], listed[chosen, _TO])
        if recording:
            walk.trail[step, 1] = math.exp(min((counts[BEST] - makespan) * walk.unit / _CLOSE, 1.0))
        _keep(walk, makespan)
    return steps


@inlined
def _keep(walk: Walk, makespan: int) -> None:
    if makespan < walk.counts[BEST]:
        walk.counts[BEST], walk.counts[GAINED] = makespan, walk.counts[CLOCK]
        for op in range(len(walk.best)):
            walk.best[op] = walk.graph.back.span[op] - walk.graph.ticks[op]


@inlined
def _trace(walk: Walk, makespan: int) -> int:
    """Put a random critical path at the end of `walk.path`. Gives where it begins."""
    graph, back, none = walk.graph, walk.graph.back, len(walk.path)
    op, ties = graph.lasts[0], 0
    for i in range(len(graph.lasts)):
        if back.span[graph.lasts[i]] == makespan:
            ties += 1
            if ties == 1 or uniform(walk.stream) * ties < 1:
                op = graph.lasts[i]
    at, coins = none, bits(walk.stream, 0)
    while True:
        at -= 1
        walk.path[unsigned(at)] = op
        one, two = back.in_job[op], back.on_machine[op]
        if back.span[op] == graph.ticks[op]:
            return at
        op = one if back.span[one] + (coins >> (at & 31) & 1) > back.span[two] else two


@inlined
def _sides(graph: Graph, way: int) -> tuple[Side, Side]:
    """Behind an operation that moves this way, and onward."""
    return (graph.back, graph.ahead) if way > 0 else (graph.ahead, graph.back)


@inlined
def _pair(walk: Walk, op: int, other: int, way: int) -> Any:
    """The place in the tabu table for `op` being beyond `other`."""
    at = walk.row[other] + walk.column[op] if way > 0 else walk.row[op] + walk.column[other]
    return unsigned(at & (len(walk.until) - 1))


@inlined
def _survey(walk: Walk, begin: int, choices: int) -> tuple[int, int]:
    """Fill `walk.listed`. Gives the number that are listed as allowed, and the number that are tabu."""
    graph, path, listed, end = walk.graph, walk.path, walk.listed, len(walk.path)
    allowed, barred, low = signed(0), signed(0), begin
    while low < end:
        high = low
        while high + 1 < end and graph.back.in_job[path[unsigned(high + 1)]] != path[unsigned(high)]:
            high += 1
        size = high - low + 1
        # The path is no shorter for a new first operation in its first block, or a new last in its last.
        for kind in range(4 * (size > 1)):
            at_end, inward = kind & 1, kind >> 1
            if (high == end - 1) if at_end else (low == begin):
                continue
            edge, way = (high, -1) if at_end else (low, 1)
            both = low > begin and high < end - 1  # then a move from end to end would come up twice
            for distance in range(1 + inward, size - (both and (inward > 0 or (size == 2 and at_end > 0)))):
                if distance > 2 and size > _WIDE and uniform(walk.stream) * size > _WIDE:
                    continue
                source, target = (edge, edge + way * distance) if inward else (edge + way * distance, edge)
                if source < target:
                    estimate, tabu = _estimate(walk, graph.back, graph.ahead, source, target, signed(1))
                else:
                    estimate, tabu = _estimate(walk, graph.ahead, graph.back, source, target, signed(-1))
                if estimate < 0:
                    continue
                if tabu and estimate >= walk.counts[BEST]:
                    barred += 1
                    if allowed == 0 and uniform(walk.stream) * barred < 1:
                        _list(listed, signed(SHORTLIST), estimate << _TIES, source, target, size)
                elif allowed < choices or estimate << _TIES <= listed[choices - 1, _KEY]:
                    key, at = estimate << _TIES | bits(walk.stream, 0) >> (53 - _TIES), allowed
                    while at > 0 and key < listed[at - 1, _KEY]:
                        above = listed[at - 1]
                        _list(listed, at, above[_KEY], above[_FROM], above[_TO], above[_SIZE])
                        at -= 1
                    _list(listed, at, key, source, target, size)
                    allowed = min(allowed + 1, choices)
        low = high + 1
    return allowed, barred


@inlined
def _list(listed: Any, at: int, key: int, source: int, target: int, size: int) -> None:
    listed[at, _KEY], listed[at, _FROM], listed[at, _TO], listed[at, _SIZE] = key, source, target, size


@inlined
def _estimate(walk: Walk, behind: Side, onward: Side, source: int, target: int, way: int) -> tuple[int, bool]:
    """The longest path through the operations that would move, or -1 if they cannot; and whether that is tabu."""
    graph, path, ticks = walk.graph, walk.path, walk.graph.ticks
    op, other = path[unsigned(source)], path[unsigned(target)]
    if not can_pass(graph, behind, onward, op, other, way):
        return -1, False
    head, longest, until = behind.span[behind.on_machine[op]], 0, 0
    for i in range((target - source) * way):
        each = path[unsigned(source + (i + 1) * way)]
        head = max(head, behind.span[behind.in_job[each]]) + ticks[each]
        longest = max(longest, head + onward.span[onward.in_job[each]])
        until = max(until, walk.until[_pair(walk, op, each, way)])
    head = max(head, behind.span[behind.in_job[op]]) + ticks[op]
    tail = max(onward.span[onward.in_job[op]], onward.span[onward.on_machine[other]])
    return max(longest, head + tail), until > walk.counts[CLOCK]


@inlined
def _make(walk: Walk, source: int, target: int) -> int:
    """Make a repair, and forbid undoing any of it for a while. Gives the makespan."""
    op, other, way = walk.path[source], walk.path[target], 1 if source < target else -1
    walk.counts[CLOCK] += 1
    until = walk.counts[CLOCK] + signed(walk.counts[TENURE] * (1 + uniform(walk.stream)))
    for i in range((target - source) * way):
        walk.until[_pair(walk, walk.path[unsigned(source + (i + 1) * way)], op, way)] = until
    walk.moved[op] = walk.moved[other] = walk.counts[CLOCK]
    behind, onward = _sides(walk.graph, way)
    return move(walk.graph, behind, onward, op, other, way)


@outlined
def _describe(walk: Walk, which: int, makespan: int, row: int) -> None:
    """What the guide sees of a listed repair. It has no unit, and is the same if time runs backward."""
    listed, x, unit, ticks = walk.listed[which], walk.features[row], walk.unit, walk.graph.ticks
    source, target, estimate = listed[_FROM], listed[_TO], listed[_KEY] >> _TIES
    behind, onward = _sides(walk.graph, 1 if source < target else -1)
    change, op = (estimate - makespan) * unit, walk.path[source]
    x[0], x[1] = 2 * squash(2 * min(change, 0.0)), min(2 * max(change, 0.0), 8.0)
    x[2] = 2 * squash((makespan - walk.counts[BEST]) * unit)
    x[3], x[4], x[5] = 1 / abs(target - source), 2 / listed[_SIZE], 4 * (walk.load[op] / makespan - 0.7)
    x[6], x[7] = behind.span[op] / makespan, which == 0
    for i, each in enumerate((op, walk.path[target])):
        x[8 + 5 * i] = min(ticks[each] * unit, 4.0) - 1
        x[9 + 5 * i] = 2 * squash((makespan - behind.span[each] - onward.span[onward.in_job[each]]) * unit)
        x[10 + 5 * i] = 2 * squash((makespan - onward.span[each] - behind.span[behind.in_job[each]]) * unit)
        x[11 + 5 * i] = 4 / (4 + walk.counts[CLOCK] - walk.moved[each])
        x[12 + 5 * i] = 40 / (40 + walk.counts[CLOCK] - walk.moved[each])
