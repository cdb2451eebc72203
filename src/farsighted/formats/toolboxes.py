"""Models from the arrays of pymdptoolbox and QuantEcon, neither of which is imported."""

from typing import Any, Unpack

import numpy as np
import scipy.sparse

from farsighted._core.arrays import starts
from farsighted._core.errors import ModelError
from farsighted.model.mdp import MDP
from farsighted.problem.objective import Keywords, Objective


def from_mdptoolbox(P: Any, R: Any, **options: Any) -> MDP:
    """`P` is (A, S, S) or a list of A matrices, dense or sparse. `R` is (S,), (S, A) or shaped like `P`.

    The other keywords are those of `MDP`.
    """
    stacked, (n_states, n_actions) = _stacked(P, "P")
    if _holds_matrices(R):
        R, shape = _stacked(R, "R")
        if shape != (n_states, n_actions):
            raise ModelError(
                f"R has {shape[1]} matrices for {shape[0]} states; P has {n_actions} for {n_states}."
            )
    elif n_actions == 1 and getattr(R, "shape", None) == (n_states, n_states) != (1, 1):
        raise ModelError(
            f"R has shape {R.shape}; it must be {(n_states, 1)}, {(n_states,)} or shaped like P."
        )
    return MDP(stacked, R, **options)


def _holds_matrices(given: Any) -> bool:
    try:
        return not scipy.sparse.issparse(given) and (
            scipy.sparse.issparse(given[0]) or np.ndim(given[0]) == 2
        )
    except (LookupError, TypeError, ValueError):
        return False


def _stacked(matrices: Any, name: str) -> tuple[Any, tuple[int, int]]:
    """One sparse matrix with row s*A + a, and (S, A)."""
    rule = f"{name} must be an (A, S, S) array, or a list of A square matrices of one size"
    if not _holds_matrices(matrices):
        raise ModelError(f"{rule}.")
    try:
        parts = [scipy.sparse.csr_array(matrices[a], dtype=np.float64) for a in range(len(matrices))]
    except (TypeError, ValueError) as error:
        raise ModelError(f"{rule}: {error}") from None
    n_states, n_actions = parts[0].shape[0], len(parts)
    for action, part in enumerate(parts):
        if part.shape != (n_states, n_states):
            raise ModelError(
                f"{rule}, but {name}[{action}] has shape {part.shape}. For (S, A, S), use fs.MDP."
            )
    order = np.arange(n_states * n_actions).reshape(n_actions, n_states).T.ravel()
    return scipy.sparse.vstack(parts, format="csr")[order], (n_states, n_actions)


def from_quantecon(
    ddp: Any, *, start: Any = None, terminal: Any = None, states: Any = None, **objective: Unpack[Keywords]
) -> MDP:
    """The model of a `DiscreteDP`, whose beta is the default discount. A reward of -inf forbids an action."""
    if not all(hasattr(ddp, name) for name in ("R", "Q", "beta", "s_indices", "a_indices")):
        raise ModelError(f"Expected a QuantEcon DiscreteDP, not {type(ddp).__name__}.")
    defaults = Objective(discount=ddp.beta).overridden(objective)
    n_states = ddp.Q.shape[-1]
    reward = np.ravel(ddp.R)
    if ddp.s_indices is None:
        state, action = np.divmod(np.arange(len(reward)), ddp.R.shape[1])
    else:
        state, action = np.asarray(ddp.s_indices), np.asarray(ddp.a_indices)  # which DiscreteDP has sorted
    Q = scipy.sparse.csr_array(ddp.Q if ddp.Q.ndim == 2 else ddp.Q.reshape(-1, n_states))
    if not (kept := reward != -np.inf).all():
        Q, reward, state = Q[np.flatnonzero(kept)], reward[kept], state[kept]
    return MDP.from_rows(
        first=starts(np.bincount(state, minlength=n_states)),
        offsets=Q.indptr,
        successor=Q.indices,
        probability=Q.data,
        reward=reward,
        row_action=action[kept],
        actions=range(int(action.max()) + 1),
        states=states,
        start=start,
        terminal=terminal,
        objective=defaults,
    )
