"""Draws taken at random, all from one stream of uniform numbers."""

import bisect
import functools
import itertools
import math
from typing import Any

import numpy as np

from farsighted.problem.draws import Draws
from farsighted.problem.laws import BERNOULLI, GEOMETRIC, INTEGERS, table

_BATCH = 1024


class Sampler(Draws):
    """`seed` is anything that NumPy's SFC64 takes."""

    def __init__(self, seed: Any = None) -> None:
        generator = np.random.Generator(np.random.SFC64(seed))
        batches = iter(lambda: generator.random(_BATCH).tolist(), None)
        self._next = itertools.chain.from_iterable(batches).__next__

    def _unit(self, name: str) -> float:
        return self._next()

    def _discrete(self, law: int, a: Any, b: Any) -> int:
        u = self._unit("")
        if law == INTEGERS:
            return int(a) + int(u * b)
        if law == BERNOULLI:
            return int(u < a)
        if law == GEOMETRIC:
            return min(1 + int(math.log(1 - u) / math.log1p(-a)), b) if a < 1 else 1
        return self._invert(law, a, b, u)

    def _invert(self, law: int, a: Any, b: Any, u: float) -> int:
        first, totals = _running_totals(law, a, b)
        return first + bisect.bisect_right(totals, u)

    def _among(self, weights: Any, total: float) -> int:
        left, last = self._unit("") * total, 0
        for index, weight in enumerate(weights):
            if weight > 0:
                left, last = left - weight, index
                if left < 0:
                    break
        return last


@functools.lru_cache(4096)
def _running_totals(law: int, a: float, b: float) -> tuple[int, list[float]]:
    first, chances, _ = table(law, a, b)
    return first, list(itertools.accumulate(chances[:-1]))
