"""Evidence that a covariate predicts an outcome within strata, where outcomes may feed later covariates.

Steps come sorted by stratum, and by time within it. Each step bets on its outcome, knowing only the earlier
covariates, against a draw from the outcomes that its stratum has still to show. If those are exchangeable, the
winnings are a martingale. Permuting whole strata instead leaves a bias in each, which adds up over many.

A bet's sums are its winnings, their variance, and the sizes of their third moments.
"""

import math

import numpy as np
from scipy.special import gammaincc, ndtr

from farsighted._core.arrays import Floats, Integers
from farsighted._core.jit import kernel

_DOUBT = 20.0  # steps' worth of belief that a covariate's level makes no difference
_ROUNDING = 1e-10  # scores are of order 1, so a smaller variance is none


@kernel
def _remaining(edges: Integers, score: Floats, out: Floats) -> None:
    for group in range(len(edges) - 1):
        last = edges[group + 1] - 1
        first = second = third = 0.0
        for i in range(last, edges[group] - 1, -1):
            y, n = score[i] - score[last], last - i + 1
            first, second, third = first + y, second + y * y, third + y * y * y
            mean = first / n
            out[0, i] = y - mean
            out[1, i] = second / n - mean * mean
            out[2, i] = abs(third / n - 3 * mean * second / n + 2 * mean * mean * mean)


def remaining(edges: Integers, scores: list[Floats]) -> Floats:
    """For each score, the sums of a unit bet at each step."""
    out = np.empty((len(scores), 3, edges[-1]))
    for score, row in zip(scores, out, strict=True):
        _remaining(edges, score, row)
    return out


@kernel
def _trend(edges: Integers, x: Floats, moments: Floats, out: Floats) -> None:
    for group in range(len(edges) - 1):
        mean = n = 0.0
        for i in range(edges[group], edges[group + 1]):
            if not math.isnan(x[i]):
                stake = (x[i] - mean) * n / (n + 1)
                n += 1
                mean += (x[i] - mean) / n
                for j in range(len(moments)):
                    out[j, 0] += stake * moments[j, 0, i]
                    out[j, 1] += stake * stake * moments[j, 1, i]
                    out[j, 2] += abs(stake) * stake * stake * moments[j, 2, i]


def trend(edges: Integers, x: Floats, moments: Floats) -> Floats:
    """The sums of bets that each score of `remaining` rises with `x`, which is NaN where it is unknown."""
    out = np.zeros((len(moments), 3))
    _trend(edges, x, moments, out)
    return out


@kernel
def _table(
    edges: Integers, x: Integers, y: Integers, owner: Integers, seen: Integers, work: Floats, out: Floats
) -> None:
    past, left, rarity, stake = work[0], work[1], work[2], work[3]
    for group in range(len(edges) - 1):
        begin, end, width, n = edges[group], edges[group + 1], 0, 0.0
        for i in range(begin, end):
            while width <= y[i]:
                past[width] = left[width] = 0.0
                width += 1
            left[y[i]] += 1
        for k in range(width):
            rarity[k] = (end - begin) / (left[k] + 1)
        for i in range(begin, end if width > 1 else begin):
            level = x[i]
            if level >= 0:
                if owner[level] != group:
                    owner[level] = group
                    for k in range(width):
                        seen[level, k] = 0
                else:
                    count = mean = second = third = 0.0
                    for k in range(width):
                        count += seen[level, k]
                    share, trust, chance = count / n, 1 / (count + _DOUBT), 1 / (end - i)
                    for k in range(width):
                        stake[k] = (seen[level, k] - share * past[k]) * rarity[k] * trust
                        mean += stake[k] * left[k] * chance
                    for k in range(width):
                        off = stake[k] - mean
                        second += off * off * left[k]
                        third += off * off * off * left[k]
                    out[0] += stake[y[i]] - mean
                    out[1] += second * chance
                    out[2] += abs(third) * chance
                seen[level, y[i]] += 1
                past[y[i]] += 1
                n += 1
            left[y[i]] -= 1


def table(edges: Integers, x: Integers, y: Integers) -> Floats:
    """The sums of bets that each level of `x` (-1 if unknown) goes on favouring the values of `y` that it has."""
    levels, width, out = int(x.max()) + 1, int(y.max()) + 1, np.zeros(3)
    _table(edges, x, y, np.full(levels, -1), np.empty((levels, width), np.int32), np.empty((4, width)), out)
    return out


def p_value(sums: Floats, sides: int) -> float | None:
    """The chance of such winnings; None if nothing was at stake. A gamma's tail allows for rare, large wins."""
    won, variance, third = map(float, sums)
    if variance < _ROUNDING:
        return None
    jump, spread = third / variance, math.sqrt(variance)
    z, skew = ((abs(won) if sides == 2 else won) - jump / 2) / spread, jump / spread
    if z <= 0:
        return 1.0
    tail = ndtr(-z) if skew < 1e-3 else gammaincc(4 / skew**2, 4 / skew**2 + 2 * z / skew)
    return min(sides * float(tail), 1.0)
