"""Draws taken at random, all from one stream of uniform numbers."""

import bisect
import functools
import itertools
import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np

from farsighted.problem.draws import Draws
from farsighted.problem.laws import BERNOULLI, BINOMIAL, INTEGERS, POISSON, table

_BATCH = 1024


class Sampler(Draws):
    """`seed` is anything that NumPy's SFC64 takes."""

    def __init__(self, seed: Any = None) -> None:
        self._bits = np.random.SFC64(seed)
        self._begin()

    def _begin(self) -> None:
        generator = np.random.Generator(self._bits)
        self._before, self._batch = self._bits.state, iter([0.0] * 0)

        def refill() -> Iterator[float]:
            self._before, self._batch = self._bits.state, iter(generator.random(_BATCH).tolist())
            self._filled = _BATCH
            return self._batch

        self._filled, self._next = 0, itertools.chain.from_iterable(iter(refill, None)).__next__

    @property
    def words(self) -> Any:
        """The stream's exact state, as `_core.stream` keeps it."""
        bits = np.random.SFC64(0)
        bits.state = self._before
        bits.random_raw(self._filled - operator.length_hint(self._batch))
        return bits.state["state"]["state"].view(np.int64)

    @words.setter
    def words(self, words: Any) -> None:
        self._bits.state = {**self._bits.state, "state": {"state": words.view(np.uint64)}}
        self._begin()

    def _unit(self, name: str) -> float:
        return self._next()

    def _discrete(self, law: int, a: Any, b: Any) -> int:
        if law == BINOMIAL or law == POISSON:  # noqa: SIM109  (so that it folds away when translated)
            return self._from_table(law, a, b)
        u = self._unit("")
        if law == INTEGERS:
            return int(a) + int(u * b)
        if law == BERNOULLI:
            return int(u < a)
        return int(min(1 + math.log(1 - u) // math.log1p(-a), b)) if a < 1 else 1

    def _from_table(self, law: int, a: Any, b: Any) -> int:
        first, totals = _running_totals(law, a, b)
        return first + bisect.bisect_right(totals, self._next())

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
