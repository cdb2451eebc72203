"""What translated code calls to draw at random: the counterpart of `Sampler`, on the same stream."""

from typing import Any

from farsighted._core.stream import UNIT, bits
from farsighted.compiler.frame import BITS, DECLINED, FAILED, GROW, STREAM, TABLES, TABLES_END
from farsighted.compiler.library import primitive
from farsighted.compiler.service import grow
from farsighted.problem.laws import MAX_OUTCOMES, tabulate
from farsighted.problem.sampler import Sampler

# Running totals are kept for the latest laws: small ones in slots chosen by a hash, and one large one after those.
_SLOTS, _SLOT = 1024, 256
_LAW, _A, _B, _FIRST, _COUNT, _TOTALS = range(6)


class Sampling(Sampler):
    def _unit(self, name: str) -> float:
        return primitive("service", BITS, 0, 0) * UNIT

    def _from_table(self, law: int, a: Any, b: Any) -> int:
        return primitive("service", law, a, b)


def serve(I: Any, F: Any, which: int, a: float, b: float) -> int:
    if which == GROW:
        return grow(I, int(a), int(b))
    drawn = bits(I, STREAM)
    if which == BITS:
        return drawn
    small, large = (
        I[TABLES] + (int(a * 37.0 + min(b, 1e6) * 509.0) & (_SLOTS - 1)) * _SLOT,
        I[TABLES] + _SLOTS * _SLOT,
    )
    at = small if I[small + _LAW] == which and F[small + _A] == a and F[small + _B] == b else large
    if not (I[at + _LAW] == which and F[at + _A] == a and F[at + _B] == b):
        first, count, _ = tabulate(
            which, a, b, F, large + _TOTALS, min(I[TABLES_END] - large - _TOTALS, MAX_OUTCOMES)
        )
        I[large + _LAW] = 0
        if count == 0:
            return FAILED + DECLINED
        at, total = small if count <= _SLOT - _TOTALS else large, 0.0
        for i in range(count):
            total += F[large + _TOTALS + i]
            F[at + _TOTALS + i] = total
        I[at + _LAW], F[at + _A], F[at + _B], I[at + _FIRST], I[at + _COUNT] = which, a, b, first, count
    u, low, size = drawn * UNIT, at + _TOTALS, I[at + _COUNT]
    while size > 1:  # with no branch on u, which no processor could guess
        half = size >> 1
        low, size = low + half * (F[low + half - 1] <= u), size - half
    return I[at + _FIRST] + low - (at + _TOTALS)
