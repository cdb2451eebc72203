"""From the P and R that users hold to flat arrays."""

from typing import Any

import numpy as np

from farsighted._core.arrays import spans, starts
from farsighted._core.errors import ModelError


def flatten(P: Any, R: Any, allowed: Any) -> tuple[dict[str, Any], int]:
    """The keywords of `MDP.from_rows` that describe these matrices, and the number of actions."""
    P = _matrix(P, "P")
    given = P.shape
    if len(given) == 3 and given[0] == given[2]:
        P = P.reshape((given[0] * given[1], given[2]))
    if P.ndim != 2 or 0 in given or P.shape[0] % P.shape[1]:
        swapped = len(given) == 3 and given[1] == given[2]
        raise ModelError(
            f"P has shape {given}; it must be (S, A, S), or (S*A, S) with row s*A + a."
            + " For (A, S, S), use fs.from_mdptoolbox." * swapped
        )
    n_rows, n_states = P.shape
    n_actions = n_rows // n_states
    if isinstance(P, np.ndarray):
        present = P != 0
        offsets = starts(np.count_nonzero(present, axis=1))
        successor = np.broadcast_to(np.arange(n_states, dtype=np.uint32), P.shape)[present]
        probability = P.ravel() if len(successor) == P.size else P[present]
    else:
        P = P.tocsr()
        offsets, successor, probability = P.indptr, P.indices[: P.indptr[-1]], P.data[: P.indptr[-1]]
    flat = {"first": np.arange(0, n_rows + 1, n_actions, dtype=np.uint32), "offsets": offsets}
    by_entry = {"successor": successor, "probability": probability}
    by_row = {}

    R = _matrix(R, "R")
    if R.shape in ((n_states, n_actions), (n_rows,)) and (R.shape != P.shape or n_states == 1):
        by_row["reward"] = (R if isinstance(R, np.ndarray) else R.toarray()).ravel()
    elif R.shape == (n_states,):
        by_row["reward"] = np.repeat(R if isinstance(R, np.ndarray) else R.toarray(), n_actions)
    elif R.shape in ((n_states, n_actions, n_states), P.shape):
        by_entry["transition_reward"] = _at_transitions(R.reshape(P.shape), offsets, successor)
    else:
        raise ModelError(
            f"R has shape {R.shape}; for {n_states} states and {n_actions} actions it must be "
            f"{(n_states, n_actions)}, {(n_states,)} or shaped like P, {given}."
        )

    if allowed is not None and not (mask := _mask(allowed, (n_states, n_actions))).all():
        kept = np.flatnonzero(mask)
        counts = offsets[1:][kept] - offsets[kept]
        flat["first"] = np.searchsorted(kept, flat["first"])
        flat |= {"offsets": starts(counts), "row_action": kept.astype(np.uint32) % np.uint32(n_actions)}
        by_row = {name: array[kept] for name, array in by_row.items()}
        if counts.sum() < len(successor):
            entries = spans(offsets[kept], counts)
            by_entry = {name: array[entries] for name, array in by_entry.items()}
    return flat | by_row | by_entry, n_actions


def _matrix(given: Any, name: str) -> Any:
    if hasattr(given, "tocsr"):
        return given
    try:
        array = np.asarray(given)
        if array.dtype.kind == "c":
            raise TypeError("complex numbers")
        return np.asarray(array, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ModelError(f"{name} is not a rectangular array of real numbers: {error}") from None


def _mask(allowed: Any, shape: tuple[int, int]) -> Any:
    mask = _matrix(allowed, "allowed") if getattr(allowed, "dtype", None) != np.bool_ else allowed
    if mask.shape != shape or (mask.dtype != np.bool_ and not np.isin(mask, (0, 1)).all()):
        raise ModelError(f"allowed must hold True or False in shape {shape}; it has shape {mask.shape}.")
    return np.asarray(mask, dtype=np.bool_)


def _at_transitions(R: Any, offsets: Any, successor: Any) -> Any:
    if not isinstance(R, np.ndarray):
        R = R.tocsr()
        if (
            np.array_equal(R.indptr, offsets)
            and np.array_equal(R.indices, successor)
            and R.has_canonical_format
        ):
            return R.data
    rows = np.repeat(np.arange(len(offsets) - 1, dtype=np.uint32), np.diff(offsets))
    # A successor out of range is reported later, by its state and action.
    return np.asarray(R[rows, np.clip(successor, 0, R.shape[1] - 1)]).ravel() if len(rows) else np.zeros(0)
