"""Bound the fixed point of a monotone contraction, in few sweeps."""

from collections.abc import Callable

import numpy as np

from farsighted._core.arrays import Floats
from farsighted._core.watch import Watch
from farsighted.beliefs.laws import Posed


def settle(
    sweep: Callable[[Floats], None],
    values: Floats,
    side: int,
    posed: Posed,
    close: float,
    most: int,
    watch: Watch,
) -> Floats:
    """A bound from above if `side` is 1, or from below if it is -1. `values` is any guess, and is overwritten.

    If a sweep moves nothing outward by more than d, the fixed point is at most d for each step beyond its result.
    That holds however the guess was made, so the guess may leap ahead along a steady trend.
    """
    ahead, count = posed.reach * posed.laws.discount, 0
    best, last, change = None, np.zeros_like(values), np.zeros_like(values)
    while True:
        last, change = change, last
        np.copyto(change, values)
        sweep(values)
        np.subtract(values, change, out=change)
        count += 1
        rise, fall = max(float(change.max()), 0.0), max(-float(change.min()), 0.0)
        outward = ahead * (rise if side > 0 else fall)
        done = ahead * max(rise, fall) <= close or count >= most or watch.tick()
        ratio = 0.0
        if not done and count % 4 == 0 and count + 12 <= most:
            both, old, new = (
                float(np.einsum("ij,ij", a, b)) for a, b in ((last, change), (last, last), (change, change))
            )
            if 0 < both < old and 1 - (both / old) * (both / new) < 0.02 * (1 - both / old):
                ratio = min(both / old, posed.laws.discount)
        if done or ratio:
            bound = values + side * outward
            best = bound if best is None else (np.minimum if side > 0 else np.maximum)(best, bound)
            if done:
                return best
            leap = values + 0.9 * ratio / (1 - ratio) * change
            np.copyto(values, np.clip(leap, -posed.largest, posed.largest), where=change != 0)
