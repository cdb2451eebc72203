"""What a policy is worth by a sample of a log, with a 95% interval that resamples whole units.

Each step moves the estimate by its TD error, times how much the policy's value rests on it. These shares are summed
by unit and resampled, which is the bootstrap to first order, and needs no model to be solved again.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from farsighted._core.arrays import Floats, Indices
from farsighted.logs.sample import Outlook, Sample

Interval = tuple[float, float]
_RESAMPLES = 1_000
FEWEST_BLOCKS = 4


class Measure(NamedTuple):
    """An estimate, and what its error is made of. Two can be subtracted, which cancels the error that they share."""

    value: float
    shares: Floats  # of each step
    reliance: Floats  # on each pair
    worth: Floats  # of starting in each state

    def less(self, other: "Measure") -> "Measure":
        with np.errstate(invalid="ignore"):
            return Measure(*(mine - theirs for mine, theirs in zip(self, other, strict=True)))  # type: ignore[operator]


def _targets(sample: Sample, returns: Floats) -> Floats:
    """Each step's own reward, and what follows it by `returns`."""
    tally = sample.tally
    sign = sample.question.objective.sign
    return sign * tally.reward[sample.steps] + (returns - sign * sample.mean)[tally.entry[sample.steps]]


def _corrected(n: Floats) -> Floats:
    """1 / n, raised because a deviation from one's own mean is too small."""
    return (n > 1) / np.sqrt(np.maximum(n * (n - 1), 1))


def measured(sample: Sample, outlook: Outlook, given: Floats | None) -> Measure:
    """By the model. `given` is the policy that was meant. Whatever it leaves to practice is itself an estimate."""
    tally, occupancy = sample.tally, sample.occupancy(outlook)
    state, pair = tally.pair_state, tally.pair[sample.steps]
    own = np.zeros(len(state)) if given is None else np.minimum(given, outlook.weight)
    left = np.maximum(1 - tally.by_state(own), 0) * occupancy * _corrected(sample.n_state)
    mine, usual = own * occupancy[state] * _corrected(sample.n), tally.by_state(sample.practice * outlook.q)
    targets = _targets(sample, sample.returns(outlook.v, outlook.rate))
    shares = (mine + left[state])[pair] * targets - (mine * outlook.q + (left * usual)[state])[pair]
    reliance = occupancy[state] * (outlook.weight if given is None else given)
    return Measure(outlook.value, shares, reliance, outlook.worth)


def interval(
    sample: Sample, measure: Measure, variance: Floats, blocks: Indices, seed: int
) -> Interval | None:
    """`variance` is that of a step in each state. None if the sample has too few units, or the value is infinite."""
    block, n = blocks[sample.steps], sample.n
    sums = np.bincount(block, measure.shares)[np.bincount(block) > 0]
    if len(sums) < FEWEST_BLOCKS or not math.isfinite(measure.value):
        return None
    # Few units may agree by chance, and a few steps may have missed a rare outcome: so two floors are added.
    resampled = max(len(sums) * float(sums.var(ddof=1)), float(measure.shares @ measure.shares))
    unseen = measure.reliance**2 @ (
        variance[sample.tally.pair_state] * np.where(n > 0, 1 / np.maximum(n, 1) ** 2, 2)
    )
    error = math.sqrt(resampled + unseen + _of_starts(sample, measure.worth))
    low, high = _quantiles(sums.astype(float, copy=False), seed)
    rounding = 1e-7 * abs(measure.value)
    return measure.value - high * error - rounding, measure.value - low * error + rounding


def _of_starts(sample: Sample, worth: Floats) -> float:
    """The variance that comes from having seen only so many starts. Weights that sum to 1 were given, not seen."""
    start = sample.start[sample.start > 0]
    worth, count = worth[sample.start > 0], start.sum()
    return (
        float(np.average((worth - start @ worth / count) ** 2, weights=start)) / (count - 1)
        if count > 1.5
        else 0.0
    )


def _quantiles(sums: Floats, seed: int) -> Interval:
    """Of the bootstrap's t statistic, which allows for skew; but no narrower than Student's, nor twice as wide."""
    student, random = float(stdtrit(len(sums) - 1, 0.975)), np.random.default_rng(seed)
    drawn = (sums - sums.mean())[random.integers(len(sums), size=(_RESAMPLES, len(sums)))]
    t = drawn.mean(1) * math.sqrt(len(sums)) / (drawn.std(1, ddof=1) + 1e-300)
    low, high = np.clip(np.abs(np.quantile(np.clip(t, -1e3, 1e3), [0.025, 0.975])), student, 2 * student)
    return -float(low), float(high)


def with_unseen(
    bounds: Interval | None, sample: Sample, outlook: Outlook, given: Floats, other: Sample
) -> Interval | None:
    """Where the sample had to leave a state to practice, stretch the interval by what `other` makes of that."""
    if bounds is None or not (missing := given - outlook.weight).any() or not other.start.any():
        return bounds
    tally, theirs = sample.tally, other.outlook(other.blended(given, 0.5))
    if not np.isfinite(theirs.v).all():
        return bounds
    q = np.where(other.n > 0, theirs.q, tally.by_state(other.practice * theirs.q)[tally.pair_state])
    shift = float(sample.occupancy(outlook) @ tally.by_state(missing * q))
    return bounds[0] + min(shift, 0), bounds[1] + max(shift, 0)


def doubly_robust(halves: tuple[Sample, Sample], given: Floats) -> Measure:
    """Each half's model, corrected by the other's TD errors, weighted by how much more often the policy would meet them
    (Kallus and Uehara 2020). It is right if either the values or the weights are.
    """
    tally, value = halves[0].tally, 0.0
    shares, reliance, worth = np.zeros(len(tally.pair)), np.zeros(len(given)), np.zeros(tally.n_states)
    for fitted, fresh in (halves, halves[::-1]):
        outlook = fitted.outlook(fitted.untrapped(given))
        relies = fitted.occupancy(outlook)[tally.pair_state] * outlook.weight
        typical = (
            np.average(outlook.v[fitted.known], weights=fitted.n_state[fitted.known])
            if fitted.known.any()
            else 0
        )
        v = np.where(fitted.known | fitted.question.ends, outlook.v, typical)
        pair = tally.pair[fresh.steps]
        errors = _targets(fresh, fresh.returns(v, outlook.rate)) - outlook.q[pair]
        own = (relies * (fresh.n > 0) / np.maximum(fresh.n, 1))[pair] * errors
        shares[fresh.steps], value = own / 2, value + (outlook.value + own.sum()) / 2
        reliance, worth = reliance + relies / 2, worth + outlook.worth / 2
    return Measure(value, shares, reliance, worth)
