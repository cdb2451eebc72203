"""Makespans that no schedule can beat."""

import heapq
from typing import Any

import numpy as np

from farsighted._core.arrays import signed
from farsighted._core.jit import kernel, outlined
from farsighted.operations.jobshop.rules import work_around
from farsighted.operations.jobshop.shop import Routes

_EFFORT = 30_000_000  # pairs of operations looked at, in all: about a tenth of a second


def one_machine_bound(routes: Routes) -> int:
    """Jackson's: each machine alone, free to interrupt, but with its jobs' work to come before and after."""
    before, left = work_around(routes)
    order = np.lexsort((before, routes.machine))
    table = np.stack([before, routes.ticks - left, routes.ticks], 1)[order]
    bound = 0
    for rows in np.split(table, np.flatnonzero(np.diff(routes.machine[order])) + 1):
        waiting: list[list[int]] = []
        now = 0
        for arrival, *operation in [*rows.tolist(), (2**62, 0, 0)]:
            while waiting and now + waiting[0][1] <= arrival:
                minus_tail, work = heapq.heappop(waiting)
                now += work
                bound = max(bound, now - minus_tail)
            if waiting:
                waiting[0][1] -= arrival - now
            now = arrival
            heapq.heappush(waiting, operation)
    return bound


def raised_bound(routes: Routes, bound: int, reached: int) -> int:
    """Raise `bound` toward a makespan that has been `reached`, by showing that deadlines between cannot be met."""
    sizes = np.bincount(routes.machine)
    rounds = np.array([_EFFORT // int((sizes**2).sum() + 20 * len(routes.ticks))])
    queues, edges = np.argsort(routes.machine, kind="stable"), np.concatenate([[0], np.cumsum(sizes)])
    before, left = work_around(routes)
    margins, trial = np.stack([before, left - routes.ticks]), np.zeros((2, len(left)), np.int64)
    queues, spare = np.stack([queues, queues]), np.zeros((2, sizes.max()), np.int64)
    for shaving in (False, True):
        high, step = reached, max(int(routes.mean) // 8, 1)
        while bound < high and rounds[0] > 0:
            deadline = min(bound + step - 1, (bound + high - 1) // 2)
            if _refuted(routes, queues, edges, margins.copy(), trial, spare, deadline, shaving, rounds):
                bound, step = deadline + 1, 2 * step
            else:
                high = deadline
    return bound


@kernel
def _refuted(
    routes: Routes, queues: Any, edges: Any, margins: Any, trial: Any, spare: Any, deadline: int, shaving: bool,
    rounds: Any,
) -> bool:  # fmt: skip
    """`margins` holds the time that must pass before each operation, and after it.

    Shaving supposes that an operation lies at one end of its window, and cuts that end off if it cannot.
    """
    changed = True
    while changed:
        if _narrow(routes, queues, edges, margins, spare, deadline, rounds):
            return True
        changed = False
        for each in range(2 * len(routes.ticks) * shaving):
            op, side = each >> 1, each & 1
            slack = deadline - margins[0, op] - routes.ticks[op] - margins[1, op]
            cut = slack // 8
            if rounds[0] <= 0:
                return False
            for i in range(len(routes.ticks)):
                trial[0, i], trial[1, i] = margins[0, i], margins[1, i]
            trial[1 - side, op] += slack - cut
            if _narrow(routes, queues, edges, trial, spare, deadline, rounds):
                margins[side, op] += cut + 1
                changed = True
                if _narrow(routes, queues, edges, margins, spare, deadline, rounds):
                    return True
    return False


@outlined
def _narrow(
    routes: Routes, queues: Any, edges: Any, margins: Any, spare: Any, deadline: int, rounds: Any
) -> bool:
    """Widen the margins by what jobs and machines demand. True if some operation then has no room."""
    ticks, first, changed = routes.ticks, routes.first, True
    while changed and rounds[0] > 0:
        rounds[0] -= 1
        for job in range(len(first) - 1):
            for op in range(first[job] + 1, first[job + 1]):
                margins[0, op] = max(margins[0, op], margins[0, op - 1] + ticks[op - 1])
            for op in range(first[job + 1] - 1, first[job], -1):
                margins[1, op - 1] = max(margins[1, op - 1], margins[1, op] + ticks[op])
        changed = False
        for each in range(2 * routes.machines):
            machine, side = each >> 1, each & 1
            queue = queues[side, edges[machine] : edges[machine + 1]]
            found = _find_edges(ticks, queue, margins[side], margins[1 - side], spare, deadline)
            if found < 0:
                return True
            changed |= found > 0
    return False


@outlined
def _find_edges(ticks: Any, queue: Any, heads: Any, tails: Any, spare: Any, deadline: int) -> int:
    """Edge finding (Carlier and Pinson) on one machine. Gives the number of heads raised, or -1 for no room.

    An operation that cannot fit before or among a set of others must wait for them all.
    """
    size, raised, ends = len(queue), spare[0], spare[1]
    for i in range(1, size):
        while i > 0 and heads[queue[i]] < heads[queue[i - 1]]:
            queue[i], queue[i - 1] = queue[i - 1], queue[i]
            i -= 1
    for i in range(size):
        raised[i] = heads[queue[i]]
    for k in range(size):
        tail, work, end = tails[queue[k]], 0, 0  # of the set that must end no later than this one must
        for i in range(size - 1, -1, -1):
            if tails[queue[i]] >= tail:
                work += ticks[queue[i]]
                end = max(end, heads[queue[i]] + work)
            ends[i] = end
        if end + tail > deadline:
            return -1
        earlier = -deadline - 1  # when a part of the set that begins before this operation can end
        for i in range(size):
            op = queue[i]
            if tails[op] >= tail:
                earlier = max(earlier, heads[op] + work)
                work -= ticks[op]
            elif earlier + ticks[op] + tail > deadline:
                raised[i] = max(raised[i], end)
            elif heads[op] + work + ticks[op] + tail > deadline:
                raised[i] = max(raised[i], ends[i])
    count = signed(0)
    for i in range(size):
        count += raised[i] > heads[queue[i]]
        heads[queue[i]] = raised[i]
    return count
