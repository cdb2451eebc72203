"""Search until the bounds meet, and give a policy graph that earns the lower one."""

import math
from typing import NamedTuple

import numpy as np

from farsighted._core.watch import Watch
from farsighted.beliefs.graph import NODES, PLANS, VECTORS
from farsighted.beliefs.laws import pose
from farsighted.beliefs.policy import SMALL, PolicyGraph, reachable, tidied
from farsighted.beliefs.search import Search
from farsighted.model.pomdp import POMDP
from farsighted.problem.objective import Objective


class Found(NamedTuple):
    """In terms of rewards."""

    value: float  # the lower bound, before the allowance for rounding
    lower: float
    upper: float
    policy: PolicyGraph
    beliefs: int
    stopped: str  # "" if the bounds met; or "time", "memory" or "rounding"


def optimise(
    model: POMDP, objective: Objective, rtol: float, atol: float, memory: float, watch: Watch
) -> Found:
    posed = pose(model, objective)
    search, slack, stopped = Search(posed, watch, memory), posed.rounding, ""

    def close(low: float, high: float) -> bool:
        return high - low + 2 * slack <= atol + rtol * max(low, -high, 0)

    while not close(*(bounds := search.bounds())):
        low, high = bounds
        if watch.reports:
            ends = objective.sign * (low - slack), objective.sign * (high + slack)
            watch.expect(
                (min(ends), max(ends)), watch.seconds_left if watch.seconds_left < math.inf else math.nan
            )
        if watch.tick() or search.full or high - low <= slack / 16:
            stopped = "time" if watch.stopped else "memory" if search.full else "rounding"
            break
        search.advance(high - low)
    low, high = bounds
    made = slice(search.used[PLANS])
    first = int(search.pool.plan[search.best()[0]])
    action, following, _ = reachable(search.plans.action[made], search.plans.following[made], first)
    if not objective.horizon and not watch.interrupted:
        # The plans unroll a loop many times over. The loop itself is smaller, and often earns more.
        search.prune()
        *looped, kept = reachable(*search.closed(), search.best()[0])
        most = min(200_000_000 // search.loop_cost(len(kept)), 5000)
        if len(kept) <= 10 * SMALL and most >= 20:
            search.watch = Watch(0.25)
            guess = search.pool.vectors[:, : search.used[VECTORS]].T[kept]
            earned = search.earnings(looped[0], looped[1], np.ascontiguousarray(guess), slack, most)
            if (value := float((earned[0] * posed.start).sum())) >= low or close(value, high):
                low, (action, following) = value, looped
    stopped = "" if close(low, high) else stopped or "rounding"
    beliefs = int(search.used[NODES]) - search.size
    return Found(low, low - slack, max(high, low) + slack, tidied(model, action, following), beliefs, stopped)
