"""The outcomes of the discrete draws and their probabilities, for Python and for compiled code alike."""

import functools
from typing import Any

from farsighted._core.jit import inlined

INTEGERS, BERNOULLI, BINOMIAL, POISSON, GEOMETRIC = range(5)
NO_CAP = 2**52
MAX_OUTCOMES = 1_000_000  # of one draw

# Tails lighter than these are folded into the nearest outcome kept: under 1e-12 in all.
_LOW_TAIL, _HIGH_TAIL = 1e-13, 9e-13
_WHOLE_UP_TO = 100  # a binomial with no more trials keeps every outcome


@inlined
def _ratio(law: int, a: float, b: float, k: int) -> float:
    """P(k + 1) / P(k)."""
    return a / (k + 1) if law == POISSON else (a - k) / (k + 1) * (b / (1 - b))


@inlined
def tabulate(law: int, a: float, b: float, out: Any, at: int, room: int) -> tuple[int, int, float]:
    """Write the probabilities of consecutive outcomes from out[at] on.

    Returns the first outcome, their number (0 if there is no room), and the mass folded in from the tails.
    The laws' parameters are: first and count; p; n and p; mean and cap; p and cap.
    """
    if law == INTEGERS:
        for i in range(int(b) if b <= room else 0):
            out[at + i] = 1 / b
        return int(a), int(b) if b <= room else 0, 0.0
    if room < 2:
        return 0, 0, 0.0
    if law == BERNOULLI:
        out[at], out[at + 1] = 1 - a, a
        return 0, 2, 0.0
    if law == GEOMETRIC:
        count, left = 0, 1.0
        while left >= _HIGH_TAIL and count < b:
            if count == room:
                return 0, 0, 0.0
            out[at + count], left, count = left * a, left * (1 - a), count + 1
        out[at + count - 1] += left
        return 1, count, 0.0 if count == b else left
    if law == BINOMIAL and b == 1:
        out[at] = 1.0
        return int(a), 1, 0.0

    # Work outward from the mode, with weights relative to its own, which neither overflow nor need a factorial.
    whole = law == BINOMIAL and a <= _WHOLE_UP_TO
    faint = 1e-290 if whole else 1e-22
    first = mode = int(a) if law == POISSON else min(int((a + 1) * b), int(a))
    weight = 1.0
    while first > 0 and weight > faint and mode - first < room:
        first -= 1
        weight /= _ratio(law, a, b, first)
    count, total = 0, 0.0
    while weight > faint or first + count <= mode:
        if count == room:
            return 0, 0, 0.0
        out[at + count], total = weight, total + weight
        weight *= _ratio(law, a, b, first + count)
        count += 1
    low, high, below, above = 0, count - 1, 0.0, 0.0
    while not whole and below + out[at + low] < _LOW_TAIL * total:
        below, low = below + out[at + low], low + 1
    while not whole and above + out[at + high] < _HIGH_TAIL * total:
        above, high = above + out[at + high], high - 1
    moved = below + above
    if law == POISSON and b <= first + high:
        moved = below
        while high > low and first + high > b:
            above, high = above + out[at + high], high - 1
    out[at + low] += below
    out[at + high] += above
    for i in range(high - low + 1):
        out[at + i] = out[at + low + i] / total
    return min(first + low, int(b)) if law == POISSON else first + low, high - low + 1, moved / total


@functools.lru_cache(4096)
def table(law: int, a: float, b: float) -> tuple[int, list[float], float]:
    """The first outcome, the probabilities from there on, and the mass folded in."""
    room = 64
    while True:
        chances = [0.0] * room
        first, count, moved = tabulate(law, float(a), float(b), chances, 0, room)
        if count:
            return first, chances[:count], moved
        if room == MAX_OUTCOMES:
            raise ValueError(
                f"this draw has over {MAX_OUTCOMES:,} outcomes, which is the limit for following each"
            )
        room = min(16 * room, MAX_OUTCOMES)
