"""Check a model's arrays, and put them in the form that `Rows` promises."""

from collections.abc import Callable
from typing import Any

import numpy as np

from farsighted._core.arrays import EPSILON, Floats, Indices, Mask, frozen, signed, unsigned
from farsighted._core.errors import ModelError
from farsighted._core.jit import summing_kernel
from farsighted._core.threads import spread
from farsighted.model.rows import MAX_REWARD, Rows, row_sums

ROUNDING = 1e-5  # a row whose sum is this close to 1 is rescaled; any other is refused
MAX_SIZE = 2**32 - 2  # states, rows or transitions
_SHARED_FROM = 1 << 20  # bytes: smaller arrays are copied, which frees the caller to change them

Blame = Callable[[int, str], ModelError]  # a row, and a complaint with {} for its name


def own(array: Any, kind: Any, name: str) -> Any:
    """`array` as a flat array of `kind`, shared with the caller if it is large and already fits."""
    array = np.asarray(array)
    if array.ndim != 1:
        raise ModelError(f"{name} must be a flat array, not one of shape {array.shape}.")
    if len(array) > MAX_SIZE:
        raise ModelError(f"{name} has {len(array):,} entries; the limit is {MAX_SIZE:,}.")
    if array.size and array.dtype.kind not in ("iu" if kind is np.uint32 else "iufb"):
        raise ModelError(f"{name} must hold {'whole ' * (kind is np.uint32)}numbers, not {array.dtype}.")
    if kind is np.uint32 and array.dtype == np.int32:
        array = array.view(np.uint32)  # a negative index becomes too large, and is caught as such
    elif kind is np.uint32 and array.size and (array.min() < 0 or array.max() > MAX_SIZE):
        array = np.where((array < 0) | (array > MAX_SIZE), unsigned(MAX_SIZE + 1), array)
    return frozen(array if array.nbytes >= _SHARED_FROM else array.astype(kind), kind)


def check_segments(bounds: Indices, count: int, total: int, name: str) -> None:
    if len(bounds) != count + 1 or bounds[0] != 0 or bounds[-1] != total or (bounds[1:] < bounds[:-1]).any():
        raise ModelError(f"{name} must be {count + 1} numbers that rise from 0 to {total}.")


def clean(
    rows: Rows, per_transition: Floats | None, blame: Blame, n_states: int = 0
) -> tuple[Rows, Floats | None]:
    """Refuse bad rows, drop impossible transitions, rescale, and add the mean of `per_transition`.

    `n_states` is the whole model's, if these rows are only a block of it.
    """
    n_states = n_states or rows.n_states
    found = spread(_inspect, rows.cuts(), rows, n_states)
    if not all(sound for sound, _ in found):
        _refuse(rows, blame, n_states)
        if per_transition is not None:
            per_transition = frozen(per_transition[rows.probability > 0], np.float64)
        rows = rows.possible()
    if not all(exact for _, exact in found):
        sums = np.where(rows.live(), row_sums(rows.offsets, rows.probability), 1.0)
        scaled = np.repeat(sums, np.diff(rows.offsets))
        rows = rows.but(probability=np.divide(rows.probability, scaled, out=scaled))
    if per_transition is not None:
        mean, error = np.zeros(len(rows.reward)), np.zeros(len(rows.reward))
        bad = min(spread(_expect, rows.cuts(), rows, per_transition, mean, error))
        if bad < len(per_transition):
            row = int(np.searchsorted(rows.offsets, bad, "right")) - 1
            raise blame(row, _bad_reward(per_transition[bad]))
        rows = rows.but(reward=mean, reward_error=error if error.any() else ())
    return rows, per_transition


def _bad_reward(reward: float) -> str:
    advice = " To forbid an action, leave it out or use allowed=." if np.isinf(reward) else ""
    return f"a reward for {{}} is {reward:g}; it must be finite and within ±{MAX_REWARD:g}.{advice}"


def _refuse(rows: Rows, blame: Blame, n_states: int) -> None:
    """Name the first fault. Returns if the only oddity is a probability of zero."""

    def row_of(faults: Mask) -> tuple[int, int]:
        entry = int(faults.argmax())
        return int(np.searchsorted(rows.offsets, entry, "right")) - 1, entry

    if (faults := rows.successor >= n_states).any():
        row, entry = row_of(faults)
        to = f" ({rows.successor[entry]})" if rows.successor[entry] < 2**31 else ""
        raise blame(row, f"{{}} leads to a state{to} outside 0 to {n_states - 1}.")
    if (faults := ~((rows.probability >= 0) & (rows.probability < 1e300))).any():
        row, entry = row_of(faults)
        raise blame(row, f"a probability for {{}} is {rows.probability[entry]:g}; it must be from 0 to 1.")
    if (faults := ~(np.abs(rows.reward) <= MAX_REWARD)).any():
        raise blame(int(faults.argmax()), _bad_reward(rows.reward[faults.argmax()]))
    sums = row_sums(rows.offsets, rows.probability)
    if (faults := (np.abs(sums - 1) > ROUNDING + 1e-12) & rows.live()).any():
        row = int(faults.argmax())
        raise blame(row, f"the probabilities for {{}} sum to {sums[row]:.7g}, not 1.")


@summing_kernel
def _inspect(rows: Rows, n_states: int, begin: int, end: int) -> tuple[bool, bool]:
    """Whether nothing is amiss, and whether every row sums to 1 as nearly as rounding allows."""
    first, offsets, successor, probability, reward, _, terminal = rows
    sound, exact = True, True
    largest = np.uint32(0)
    for k in range(offsets[first[begin]], offsets[first[end]]):
        largest = max(largest, successor[k])
    for state in range(unsigned(begin), unsigned(end)):
        for row in range(first[state], first[state + unsigned(1)]):
            total = 0.0
            low, high = offsets[row], offsets[row + unsigned(1)]
            for k in range(low, high):
                total += probability[k]
                sound &= probability[k] > 0
            off = abs(total - 1)
            sound &= (off <= ROUNDING) | (terminal[state] & (off < 1e300))
            sound &= abs(reward[row]) <= MAX_REWARD
            exact &= (off <= (high - low) * EPSILON) | terminal[state]
    return sound and signed(largest) < n_states, exact


@summing_kernel
def _expect(rows: Rows, rewards: Floats, mean: Floats, error: Floats, begin: int, end: int) -> int:
    """Each row's mean reward and a bound on its rounding. Returns the first bad entry, if any."""
    for row in range(rows.first[begin], rows.first[end]):
        low, high = rows.offsets[row], rows.offsets[row + 1]
        total, size, mass, alike = 0.0, 0.0, 0.0, True
        for k in range(low, high):
            if not abs(rewards[k]) <= MAX_REWARD:
                return signed(k)
            total += rows.probability[k] * rewards[k]
            size += rows.probability[k] * abs(rewards[k])
            mass += rows.probability[k]
            alike &= rewards[k] == rewards[low]
        if low < high and alike:
            mean[row] = rewards[low]
        elif low < high:
            rounding = (high - low + 4) * EPSILON * size / mass
            # A fair bet must come out as exactly 0, or repeating it would be worth infinity.
            mean[row] = total / mass if abs(total / mass) > rounding else 0.0
            error[row] = 2 * rounding
    return len(rewards)
