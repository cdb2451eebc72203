"""A 95% confidence interval for the mean of independent samples."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from farsighted._core.arrays import Floats


class Mean(NamedTuple):
    value: float
    low: float
    high: float

    def unbounded(self) -> "Mean":
        return Mean(self.value, -math.inf, math.inf)


def mean_of(samples: Floats, level: float = 0.95) -> Mean:
    """Student's interval, stretched on the side of a long tail by Willink's (2005) correction for skew."""
    count = len(samples)
    with np.errstate(invalid="ignore"):
        mean = float(samples.mean()) if count else math.nan
    if math.isinf(mean):  # an infinite return has been seen, so has some probability
        return Mean(mean, mean, mean)
    if count < 2 or math.isnan(mean):
        return Mean(mean, -math.inf, math.inf)
    if samples.min() == samples.max():
        return Mean(*[float(samples[0])] * 3)
    size = float(np.abs(samples - mean).max())
    deviations = (samples - mean) / size
    spread = math.sqrt(float(deviations @ deviations) / (count - 1))
    below = above = quantile = float(stdtrit(count - 1, (1 + level) / 2))
    if count > 2:
        skew = float((deviations**3).sum()) * count / ((count - 1) * (count - 2)) / spread**3
        if abs(a := skew / (6 * math.sqrt(count))) > 1e-9:
            below = max(below, (math.cbrt(1 + 6 * a * (quantile - a)) - 1) / (2 * a))
            above = max(above, (1 - math.cbrt(1 - 6 * a * (quantile + a))) / (2 * a))
    error = size * spread / math.sqrt(count)
    return Mean(mean, mean - below * error, mean + above * error)


def cautions(samples: Floats, noun: str) -> list[str]:
    """What the interval alone would hide."""
    if len(samples) < 2 or not np.isfinite(samples).all():
        return []
    if samples.min() == samples.max():
        return [
            f"All {len(samples):,} {noun}s gave the same. "
            f"An outcome rarer than 1 in {max(len(samples) // 3, 1):,} may have been missed."
        ]
    deviations = np.abs(samples - samples.mean())
    squares = np.sort(deviations / deviations.max()) ** 2
    if len(samples) >= 100 and squares[-3:].sum() > squares.sum() / 2:
        return [f"Three {noun}s hold most of the variance, so the interval may be too narrow. Run more."]
    return []
