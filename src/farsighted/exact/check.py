"""The checker. Every bound that farsighted reports is proved here, from values that anything may propose.

Write A(s, a) = r + discount * E v(next) - v(s) for the advantage of a row under the proposed values v, and
D(s, a) = w(s) - discount * E w(next) for its drift along a proposed direction w. If A <= c * D on every row,
no policy earns more than v + c * w. If A >= c * D and D > 0 on a policy's rows, it earns at least v + c * w.
With w constant these are MacQueen's bounds, and for average reward Odoni's. docs/bounds.md has the proofs.

Sums here keep their written order, and every result is widened by a bound on its rounding.
"""

import functools
import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from farsighted._core.arrays import EPSILON, Floats, Indices, Mask, unsigned
from farsighted._core.jit import inlined, kernel
from farsighted._core.threads import spread
from farsighted.model.rows import Rows

_TINY = 1e-290  # more than underflow can lose


class Residuals(NamedTuple):
    """Bounds on A / D in each state: `below` on the policy's row, `above` on all rows with D > 0."""

    below: Floats
    above: Floats
    limit: float  # the largest c that the other rows allow; minus infinity if they allow none


def residuals(rows: Rows, discount: float, v: Floats, choice: Indices, w: Floats | None = None) -> Residuals:
    """With no `w` the drift is taken as 1, which gives bounds on the Bellman residuals themselves."""
    below, above = np.empty(len(v)), np.empty(len(v))
    direction = np.empty(0) if w is None else w
    found = spread(
        _ratios, rows.cuts(), rows, discount, doubt_of(discount), v, direction, choice, below, above
    )
    return Residuals(below, above, min(found))


def along_constant(rows: Rows, discount: float, v: Floats, choice: Indices) -> tuple[Floats, Floats]:
    """Bounds for a discount below 1. A terminal state counts as one that stays put for nothing."""
    below, above, _ = residuals(rows, discount, v, choice)
    return from_residuals(rows.terminal, discount, v, float(below.min()), float(above.max()), (below, above))


def from_residuals(
    ends: Mask,
    discount: float,
    v: Floats,
    least: float,
    most: float,
    out: tuple[Floats, Floats] | None = None,
) -> tuple[Floats, Floats]:
    """The same bounds, if no advantage is above `most`, and none of the policy's below `least`."""
    lower, upper = out or (np.empty(len(v)), np.empty(len(v)))
    drifts = (
        (1 - discount) * (1 - 2 * EPSILON) - doubt_of(discount),
        (1 - discount) * (1 + 2 * EPSILON) + doubt_of(discount),
    )
    low, high = -math.inf, math.inf
    if drifts[0] > 0:
        low, high = min(least / d for d in drifts), max(most / d for d in drifts)
    return _moved(ends, v, low, 1.0, lower, -1), _moved(ends, v, high, 1.0, upper, 1)


def error_after(error: float, discount: float, slack: float, v: Floats) -> float:
    """How far `v` may be from the truth, if it is values within `error` of it plus their best advantages."""
    return ((discount + doubt_of(discount)) * error + slack + EPSILON * float(np.abs(v).max())) * (
        1 + 4 * EPSILON
    )


def along(rows: Rows, discount: float, v: Floats, choice: Indices, w: Floats) -> tuple[Floats, Floats]:
    """Bounds on discounted or total reward; infinite on a side where `w` proves nothing.

    At discount 1, the upper bound is on the policies that are sure to reach a terminal state.
    """
    below, above, limit = residuals(rows, discount, v, choice, w)
    low, high = min(float(below.min()), 0.0), max(float(above.max()), 0.0)
    return _moved(rows.terminal, v, low, w, below, -1), _moved(
        rows.terminal, v, high if high <= limit else math.inf, w, above, 1
    )


def reshaped(rows: Rows, discount: float, v: Floats) -> Rows:
    """The model whose rewards are the advantages: its values are less by `v`, and its gains the same."""
    reward, error = np.zeros(len(rows.reward)), np.zeros(len(rows.reward))
    spread(_advantages, rows.cuts(), rows, discount, doubt_of(discount), v, reward, error)
    return rows.but(reward=reward, reward_error=error)


def shifted(bound: Floats, by: Any, side: int) -> Floats:
    """bound + by, rounded down (side -1) or up (side 1)."""
    total = bound + by
    return np.where(np.isfinite(total) & (by != 0), np.nextafter(total, side * math.inf), total)


def step_back(rows: Rows, discount: float, later: Floats, now: Floats, choice: Indices, fixed: bool) -> None:
    """One step of backward induction on (S, 2) arrays of lower and upper bounds.

    The row with the best lower bound goes in `choice`, unless that is `fixed`.
    """
    spread(_step_back, rows.cuts(), rows, discount, doubt_of(discount), later, now, choice, fixed)


@functools.lru_cache(8)
def doubt_of(discount: float) -> float:
    """How far the float is from the decimal that the user wrote. The bounds hold for both."""
    return 2 * float(abs(Fraction(repr(discount)) - Fraction(discount)))


def _moved(ends: Mask, v: Floats, c: float, w: Any, out: Floats, side: int) -> Floats:
    """v + c * w, rounded outward."""
    if math.isfinite(c):
        _move(v, c, w if isinstance(w, np.ndarray) else np.empty(0), side * 2 * EPSILON, out)
    else:
        out[:] = side * math.inf
    out[ends] = 0
    return out


@kernel
def _move(v: Floats, c: float, w: Floats, outward: float, out: Floats) -> None:
    for s in range(len(v)):
        step = c * w[s] if len(w) else c
        out[s] = v[s] + step + outward * (abs(v[s]) + abs(step))


@inlined
def advantage(
    rows: Rows, row: Any, reward: float, discount: float, doubt: float, v: Floats, own: float
) -> Any:
    """A row's advantage and a bound on its error.

    Working with v(next) - v(s) keeps the error in proportion to the differences, not to the values.
    """
    begin, end = rows.offsets[row], rows.offsets[row + unsigned(1)]
    total = size = mass = 0.0
    for k in range(begin, end):
        term = rows.probability[k] * (v[rows.successor[k]] - own)
        total += term
        size += abs(term)
        mass += rows.probability[k]
    scale, decay = discount / mass, (1 - discount) * own
    size *= scale
    # Two sums of n terms lose at most n * EPSILON; as much again covers probabilities that were rounded.
    error = 2 * EPSILON * ((end - begin + 4.0) * size + abs(reward) + abs(decay)) + doubt * (
        abs(own) + 2 * size
    )
    return reward + scale * total - decay, error + _TINY * (size > 0)


@inlined
def best_advantage(
    s: Any, rows: Rows, begin: int, scale: float, discount: float, doubt: float, v: Floats, choice: Indices,
    fixed: bool, change: Floats, slack: Floats,
) -> None:  # fmt: skip
    """For state s of a block that starts at `begin`: the largest advantage, its row, and a bound on the error of both.

    If `fixed`, only the row in `choice` counts. This also runs on a GPU, where fused products only round less.
    """
    own, top = v[unsigned(begin) + unsigned(s)], unsigned(rows.first[s])
    if rows.terminal[s]:
        change[s], slack[s] = 0.0, 0.0 if own == 0 else math.inf
        return
    low = top + unsigned(choice[s]) if fixed else top
    best, most, own_error, pick = -math.inf, -math.inf, math.inf, low
    for row in range(low, low + unsigned(1) if fixed else unsigned(rows.first[unsigned(s) + unsigned(1)])):
        gain, error = advantage(rows, row, scale * rows.reward[row], discount, doubt, v, own)
        error += rows.reward_error[row] if len(rows.reward_error) else 0.0
        most = max(most, gain + error) if gain - gain == 0 and error < math.inf else math.inf
        if gain > best:
            best, own_error, pick = gain, error, row
    change[s], choice[s] = best, pick - top
    slack[s] = max(most - best, own_error) * (1 + 4 * EPSILON) + 4 * EPSILON * abs(best)


@kernel
def _ratios(
    rows: Rows, discount: float, doubt: float, v: Floats, w: Floats, choice: Indices,
    below: Floats, above: Floats, begin: int, end: int,
) -> float:  # fmt: skip
    limit = np.inf
    for s in range(unsigned(begin), unsigned(end)):
        if rows.terminal[s]:
            settled = v[s] == 0 and (len(w) == 0 or w[s] == 0)
            below[s], above[s] = (0.0, 0.0) if settled else (-np.inf, np.inf)
            continue
        low = high = -np.inf
        for row in range(rows.first[s], rows.first[s + unsigned(1)]):
            if rows.reward[row] == -np.inf:
                continue
            gain, error = advantage(rows, row, rows.reward[row], discount, doubt, v, v[s])
            error += rows.reward_error[row] if len(rows.reward_error) else 0.0
            least, most = gain - error, gain + error
            if len(w):
                rise, error = advantage(rows, row, 0.0, discount, doubt, w, w[s])
                slow, fast = -rise - error, -rise + error  # the drift lies between these
                if slow > 0:
                    least, most = least / (slow if least < 0 else fast), most / (slow if most > 0 else fast)
                else:
                    limit = min(limit, (most / slow if slow < 0 else np.inf) if most <= 0 else -np.inf)
                    least = most = -np.inf
            # Overflow or NaN anywhere must prove nothing.
            high = max(high, most) if error < np.inf and gain - gain == 0 else np.inf
            if row == rows.first[s] + choice[s] and high < np.inf:
                low = least
        below[s], above[s] = low * (1 - 2 * EPSILON * np.sign(low)), high * (1 + 2 * EPSILON * np.sign(high))
    return limit * (1 - 2 * EPSILON)


@kernel
def _advantages(
    rows: Rows, discount: float, doubt: float, v: Floats, reward: Floats, error: Floats, begin: int, end: int
) -> None:
    for s in range(begin, end):
        for row in range(rows.first[s], rows.first[s + 1]):
            if rows.terminal[s] or rows.reward[row] == -np.inf:
                reward[row] = rows.reward[row]
            else:
                reward[row], error[row] = advantage(rows, row, rows.reward[row], discount, doubt, v, v[s])
                error[row] += rows.reward_error[row] * (1 + EPSILON) if len(rows.reward_error) else 0.0


@kernel
def _step_back(
    rows: Rows, discount: float, doubt: float, later: Floats, now: Floats, choice: Indices, fixed: bool,
    begin: int, end: int,
) -> None:  # fmt: skip
    one = unsigned(1)
    for s in range(unsigned(begin), unsigned(end)):
        if rows.terminal[s]:
            now[s, 0] = now[s, 1] = 0.0
            continue
        top = unsigned(rows.first[s] + choice[s]) if fixed else unsigned(rows.first[s])
        lower = upper = -np.inf
        for row in range(top, top + one if fixed else unsigned(rows.first[s + one])):
            low = high = size = mass = 0.0
            for k in range(rows.offsets[row], rows.offsets[row + one]):
                p, t = rows.probability[k], rows.successor[k]
                low += p * later[t, 0]
                high += p * later[t, 1]
                size += p * max(-later[t, 0], later[t, 1])
                mass += p
            reward, terms = rows.reward[row], rows.offsets[row + one] - rows.offsets[row] + 4.0
            error = (
                (2 * EPSILON * terms * discount + doubt) * size
                + 2 * EPSILON * abs(reward)
                + _TINY * (size > 0)
            )
            error += rows.reward_error[row] if len(rows.reward_error) else 0.0
            upper = max(upper, reward + discount * high / mass + error)
            if reward + discount * low / mass - error > lower:
                lower, choice[s] = reward + discount * low / mass - error, row - rows.first[s]
        now[s, 0], now[s, 1] = lower, upper
