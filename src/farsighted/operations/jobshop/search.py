"""One whole search: runs of repairs, each begun between two of the best schedules so far."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from farsighted._core.stream import seeded
from farsighted.operations.jobshop.repairs import BEST, SHORTLIST, TENURE, Walk, repair
from farsighted.operations.jobshop.scheduler import Scheduler
from farsighted.operations.jobshop.shop import Routes

_SLICE = 2_000_000  # operations retimed between looks at the clock: about 10 ms
_PATIENCE = 7_000  # repairs without a gain, which end a run
_ELITES = 12  # at first
_TENURE = (4, 9)  # each run draws one from this range: undoing a repair is tabu for once to twice so many
_NOISE = 0.05  # by which each job is shifted in a mix, in mean durations
_NEAR = 0.2  # schedules are alike if their starts differ by less, on average, in mean durations


class Search:
    """`starts` and `makespan` are the best so far, and `iterations` counts the repairs."""

    def __init__(
        self, routes: Routes, starts: Any, bound: int, scheduler: Scheduler, guided: bool, seed: Any
    ) -> None:
        self.starts, self.makespan, self.iterations = starts, routes.makespan(starts), 0
        self._routes, self._bound, self._scheduler = routes, bound, scheduler
        self._random = np.random.default_rng(seed)
        self._walk = Walk.of(routes, seeded(self._random.integers(2**63)))
        self._guide = (*scheduler.guide(), SHORTLIST if guided else 1, 0.0)
        self._elites: list[tuple[int, Any]] = []
        self._gained = self._runs = 0

    def run(self, iterations: float, used: Callable[[], float], flag: Any) -> None:
        """Until the bound is reached, `iterations` are spent, or `used`, the share of the time, reaches 1."""
        routes, walk, count = self._routes, self._walk, len(self._routes.ticks)
        patience = min(_PATIENCE, count**2)
        times = self.starts
        while True:
            walk.restart(routes.machine, times)
            walk.counts[TENURE] = self._random.integers(*_TENURE)
            made = steps = 0
            while made == steps:
                if used() >= 1 or self.iterations >= iterations or self.makespan <= self._bound:
                    return
                steps = int(min(_SLICE // (count + 100), iterations - self.iterations))
                made = repair(walk, *self._guide, steps, patience, self._bound)
                self.iterations += max(made, 1)
                if walk.counts[BEST] < self.makespan:
                    self.starts, self.makespan = walk.best.copy(), int(walk.counts[BEST])
                    self._gained, self._runs = self.iterations, 0
            self._runs += 1
            # A small shop has long been searched through, though the bound may not show it.
            if self.iterations - self._gained > 20 * count**3 or self._runs > 10 * count:
                return
            times = self._next(max(used(), self.iterations / iterations), flag)

    def _next(self, share: float, flag: Any) -> Any:
        """Where the next run begins. The elites grow fewer as the budget is used up."""
        routes, random, elites = self._routes, self._random, self._elites
        self._admit(int(self._walk.counts[BEST]), self._walk.best.copy())
        size = max(2, math.ceil(_ELITES * (1 - share)))
        del elites[size:]
        if len(elites) < size and (share < 0.25 or len(elites) < 2):
            starts = self._scheduler.dispatch(routes, 1 + 4 * random.random(), random.integers(2**63), flag)
            return self.starts if starts is None else starts
        # A mix of two schedules' times keeps every order on which they agree, and so lies on a path between them.
        (_, one), (_, two) = (elites[i] for i in random.choice(len(elites), 2, replace=False))
        mix, lengths = random.uniform(0.3, 0.7), np.diff(routes.first)
        return (
            mix * one
            + (1 - mix) * two
            + np.repeat(random.normal(0, _NOISE * routes.mean, len(lengths)), lengths)
        )

    def _admit(self, makespan: int, starts: Any) -> None:
        """Of schedules that are much alike, only the best is an elite."""
        near = [np.abs(starts - other).mean() < _NEAR * self._routes.mean for _, other in self._elites]
        if not any(alike and elite[0] < makespan for elite, alike in zip(self._elites, near, strict=True)):
            others = (elite for elite, alike in zip(self._elites, near, strict=True) if not alike)
            self._elites[:] = sorted([(makespan, starts), *others], key=lambda elite: elite[0])
