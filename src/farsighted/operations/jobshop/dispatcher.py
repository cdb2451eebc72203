"""The learned dispatcher, which builds a schedule in one pass and never takes a choice back.

Each step finds the machine that can start soonest. The operations that could start on it before any of them could
end compete, so it may wait for one that is on its way. The network scores each from features that have no unit.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from farsighted._core.arrays import signed
from farsighted._core.jit import inlined, kernel
from farsighted._core.stream import uniform
from farsighted.operations.jobshop.networks import ROWS, run, squash
from farsighted.operations.jobshop.rules import work_around
from farsighted.operations.jobshop.shop import Routes
from farsighted.represent import network
from farsighted.represent.network import Net, single

FEATURES = 35
_AHEAD = 20  # operations of a job that its features look at
_NEVER = 2**62


class Floor(NamedTuple):
    """A schedule in the making."""

    routes: Routes
    left: Any  # for each operation, its job's work from it on
    unit: float  # 1 / the mean duration
    starts: Any
    upcoming: Any  # for each job: its next operation,
    soonest: Any  # when that can start,
    active: Any  # and, in the first places, the jobs that are not done
    free: Any  # for each machine: when it is free,
    load: Any  # all the work that it has yet to do,
    queue: Any  # and the part of that which is some job's next operation
    rivals: Any  # the jobs that compete in this step
    features: Any  # a row for each rival; in training, for those of all steps
    slopes: Any  # of the log of the choice's probability, with respect to each row's score

    @classmethod
    def of(cls, routes: Routes, recorded: bool = False) -> "Floor":
        jobs, count = len(routes.first) - 1, len(routes.ticks)
        upcoming, soonest, active, rivals = np.zeros((4, jobs), np.int64)
        free, load, queue = np.zeros((3, routes.machines), np.int64)
        rows = ROWS + recorded * count * min(jobs, ROWS)
        return cls(
            routes, work_around(routes)[1], 1 / routes.mean, np.zeros(count, np.int64), upcoming, soonest,
            active, free, load, queue, rivals, np.empty((rows, FEATURES), single), np.empty(rows),
        )  # fmt: skip


@kernel
def dispatch(floor: Floor, net: Net, weights: Any, heat: float, stream: Any, flag: Any) -> int:
    """Fill `floor.starts`: greedily at a `heat` of 0, or else by sampling.

    Gives the number of rows recorded, or -1 if `flag` stopped it.
    """
    routes, jobs, row = floor.routes, len(floor.upcoming), signed(0)
    for machine in range(routes.machines):
        floor.free[machine] = floor.load[machine] = floor.queue[machine] = 0
    for op in range(len(floor.starts)):
        floor.load[routes.machine[op]] += routes.ticks[op]
    for job in range(jobs):
        op = routes.first[job]
        floor.upcoming[job], floor.soonest[job], floor.active[job] = op, 0, job
        floor.queue[routes.machine[op]] += routes.ticks[op]
    while jobs:
        if flag[0]:
            return -1
        now, machine, count = _contest(floor, jobs)
        chosen = 0
        if count > 1:
            _describe(floor, jobs, now, machine, count, row)
            run(net, weights, floor.features, row, count)
            chosen = _choose(floor.slopes, net, weights, row, count, heat, stream)
            row += count * (len(floor.slopes) > ROWS)
        jobs = _place(floor, jobs, floor.rivals[chosen])
    return row


@inlined
def _contest(floor: Floor, jobs: int) -> tuple[int, int, int]:
    """Fill `rivals`. Gives the time, the machine, and how many they are."""
    routes, rivals, now, machine = floor.routes, floor.rivals, _NEVER, 0
    for i in range(jobs):
        job = floor.active[i]
        if floor.soonest[job] < now:
            now, machine = floor.soonest[job], routes.machine[floor.upcoming[job]]
    waiting, end = 0, _NEVER
    for i in range(jobs):
        job = floor.active[i]
        if routes.machine[floor.upcoming[job]] == machine:
            rivals[waiting], end = job, min(end, floor.soonest[job] + routes.ticks[floor.upcoming[job]])
            waiting += 1
    count = 0
    for i in range(waiting):
        rivals[count] = rivals[i]
        count += floor.soonest[rivals[i]] < max(end, now + 1)
    while count > ROWS:  # too many to score: keep those with more work left than the mean
        total, kept = 0, 0
        for i in range(count):
            total += floor.left[floor.upcoming[rivals[i]]]
        for i in range(count):
            rivals[kept] = rivals[i]
            kept += floor.left[floor.upcoming[rivals[i]]] >= total // count
        count = kept if kept < count else ROWS
    return now, machine, count


@inlined
def _describe(floor: Floor, jobs: int, now: int, machine: int, count: int, row: int) -> None:
    routes, unit, left, ticks = floor.routes, floor.unit, floor.left, floor.routes.ticks
    longest, all_work, arrival, arriving = 1, 1, _NEVER, 0
    for i in range(jobs):
        job = floor.active[i]
        op = floor.upcoming[job]
        longest, all_work = max(longest, floor.soonest[job] - now + left[op]), all_work + left[op]
        if op + 1 < routes.first[job + 1] and routes.machine[op + 1] == machine:
            at = floor.soonest[job] + ticks[op]
            if at < arrival:
                arrival, arriving = at, left[op + 1]
    heaviest = 1
    for other in range(routes.machines):
        heaviest = max(heaviest, max(floor.free[other] - now, 0) + floor.load[other])
    most = second = 0
    shortest = _NEVER
    for i in range(count):
        op = floor.upcoming[floor.rivals[i]]
        most, second = max(most, left[op]), max(second, min(most, left[op]))
        shortest = min(shortest, ticks[op])
    horizon, per_load = max(longest, heaviest), 1 / heaviest
    for i in range(count):
        job, x = floor.rivals[i], floor.features[row + i]
        op, last, start = floor.upcoming[job], routes.first[job + 1], floor.soonest[job]
        end, rival = start + ticks[op], second if left[op] == most else most
        x[0], x[1], x[2] = min(ticks[op] * unit, 4.0) - 1, min(3 * (start - now) * unit, 6.0), start > now
        x[3], x[4] = 2 * left[op] / longest - 1, 2 * (left[op] - ticks[op]) / horizon - 1
        x[5], x[6] = squash((left[op] - rival) * unit), squash((last - op - 1) * 0.3)
        x[7], x[8] = 4 * (floor.load[machine] * per_load - 0.75), 2 * (longest - heaviest) / horizon
        x[9], x[10] = 2 / count, 2 * squash((ticks[op] - shortest) * unit)
        x[11], x[12] = squash(floor.queue[machine] * unit), squash(jobs / routes.machines)
        x[13], x[14] = squash(horizon * unit * 0.2), squash((end - now + rival - horizon) * unit)
        x[15] = squash((start - now + left[op] - horizon) * unit)
        x[16], x[17] = squash((arrival - end) * unit), arriving / longest
        x[18] = 2 * squash(2 * (left[op] * jobs / all_work - 1))
        x[19] = squash((floor.load[machine] + start - now - horizon) * unit)
        for k in range(20, 31):
            x[k] = 0
        # Follow the job along its route, as if it waited for the work that is queued now.
        weight, hunger, pressure, crowding, busiest, reach = 1.0, 0.0, 0.0, 0.0, 0.0, 0
        for k in range(min(last - op - 1, _AHEAD)):
            later = op + 1 + k
            there = routes.machine[later]
            wait = (max(floor.free[there], now) + floor.queue[there] - end) * unit
            share = floor.load[there] * per_load
            if k < 3:
                x[20 + 3 * k], x[21 + 3 * k] = min(ticks[later] * unit, 4.0) - 1, 2 * squash(wait)
                x[22 + 3 * k] = 4 * (share - 0.75)
            if k == 0:
                x[29], x[30] = 2 * squash((floor.free[there] - end) * unit), 1
            if share > busiest:
                busiest, reach = share, end - now
            strain = share**4
            pressure += weight * strain * ticks[later] * unit
            hunger += weight * strain * (floor.queue[there] * unit < 1.5)
            crowding += floor.queue[there] * unit
            weight, end = weight * 0.75, end + ticks[later]
        x[31], x[32] = 2 * squash(pressure), hunger
        x[33], x[34] = squash(crowding * 3 / horizon / unit), busiest**4 * (1 - squash(reach * unit))


@inlined
def _choose(slopes: Any, net: Net, weights: Any, row: int, count: int, heat: float, stream: Any) -> int:
    best = 0
    for i in range(count):
        slopes[row + i] = network.output(net, weights, i, signed(0))
        if slopes[row + i] > slopes[row + best]:
            best = i
    if heat == 0:
        return best
    top, total = slopes[row + best], 0.0
    for i in range(count):
        slopes[row + i] = math.exp(max((slopes[row + i] - top) / heat, -20.0))
        total += slopes[row + i]
    draw = uniform(stream) * total
    for i in range(count):
        if draw >= 0:
            best = i
        draw -= slopes[row + i]
        slopes[row + i] /= -total
    slopes[row + best] += 1
    return best


@inlined
def _place(floor: Floor, jobs: int, job: int) -> int:
    """Start this job's next operation. Gives the number of jobs that are still not done."""
    routes, op = floor.routes, floor.upcoming[job]
    machine, end = routes.machine[op], floor.soonest[job] + routes.ticks[op]
    floor.starts[op], floor.free[machine], floor.upcoming[job] = floor.soonest[job], end, op + 1
    floor.load[machine] -= routes.ticks[op]
    floor.queue[machine] -= routes.ticks[op]
    if op + 1 < routes.first[job + 1]:
        floor.queue[routes.machine[op + 1]] += routes.ticks[op + 1]
        floor.soonest[job] = max(end, floor.free[routes.machine[op + 1]])
    kept = 0
    for i in range(jobs):
        other = floor.active[i]
        if floor.upcoming[other] < routes.first[other + 1]:
            if routes.machine[floor.upcoming[other]] == machine:
                floor.soonest[other] = max(floor.soonest[other], end)
            floor.active[kept] = other
            kept += 1
    return kept
