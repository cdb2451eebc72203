"""Whether a schedule can be carried out. It shares nothing with the code that makes schedules."""

from typing import Any

import numpy as np

from farsighted._core.arrays import EPSILON
from farsighted._core.errors import ModelError
from farsighted.operations.jobshop.shop import Shop


def check(shop: Shop, starts: Any) -> float:
    """The makespan, if `starts`, a list for each job, is feasible. If not, an error that names the clash.

    Whole durations are compared exactly, and fractions to within the rounding of one sum.
    """
    begin = _flat(shop, starts)
    end = begin + shop.duration
    early = end * (1 - 4 * EPSILON * (shop.duration.dtype.kind == "f"))

    def named(op: int) -> str:
        job = shop.job[op]
        step = op - shop.routes.first[job]
        return f"job {shop.jobs[job]!r}, operation {step} (from {begin[op]:.15g} to {end[op]:.15g})"

    for op in np.flatnonzero(~np.isfinite(begin) | (begin < 0))[:1]:
        raise ModelError(f"The schedule is not feasible: {named(op)} must start at a time from 0 up.")
    for op in np.flatnonzero((shop.job[1:] == shop.job[:-1]) & (begin[1:] < early[:-1]))[:1]:
        raise ModelError(
            f"The schedule is not feasible: {named(op + 1)} starts before the end of {named(op)}."
        )
    order = np.lexsort((end, begin, shop.machine))
    one, two = order[:-1], order[1:]
    for i in np.flatnonzero((shop.machine[one] == shop.machine[two]) & (begin[two] < early[one]))[:1]:
        machine = shop.machines[shop.machine[one[i]]]
        raise ModelError(
            f"The schedule is not feasible: machine {machine!r} has both {named(one[i])} and {named(two[i])}."
        )
    return float(end.max())


def _flat(shop: Shop, starts: Any) -> Any:
    try:
        jobs = [np.array(job, float) for job in starts]
    except (TypeError, ValueError, OverflowError):
        raise ModelError(
            "starts must be a list for each job, of the times when its operations start."
        ) from None
    if len(jobs) != len(shop.jobs):
        raise ModelError(f"starts has {len(jobs):,} lists, but the shop has {len(shop.jobs):,} jobs.")
    for name, job, length in zip(shop.jobs, jobs, np.bincount(shop.job), strict=True):
        if job.shape != (length,):
            raise ModelError(f"starts must have a list of {length:,} times for job {name!r}.")
    return np.concatenate(jobs)
