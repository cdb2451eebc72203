"""The linear programs of a model, solved by HiGHS."""

import functools
from typing import Any

import numpy as np

from farsighted._core.arrays import Floats, Indices
from farsighted._core.errors import Error
from farsighted._core.watch import Watch
from farsighted.model.rows import Rows


def least_values(rows: Rows, discount: float, watch: Watch) -> Floats:
    """The least values that no action improves on."""
    return _minimise(rows, np.ones(rows.n_states), _drifts(rows, discount), rows.terminal, watch)


def relative_values(rows: Rows, label: Indices, watch: Watch) -> Floats:
    """Relative values for the least gains that no action improves on, with one gain for each label."""
    from scipy import sparse

    size, live = rows.n_states, np.flatnonzero(rows.live())
    _, anchors, group = np.unique(label, return_index=True, return_inverse=True)
    gain = sparse.csr_array(
        (np.ones(len(live)), (np.arange(len(live)), group[rows.owners()[live]])), (len(live), len(anchors))
    )
    fixed = np.append(rows.terminal, rows.terminal[anchors])
    fixed[anchors] = True
    cost = np.append(np.zeros(size), np.ones(len(anchors)))
    return _minimise(rows, cost, sparse.hstack([_drifts(rows, 1.0), gain]), fixed, watch)[:size]


def _drifts(rows: Rows, discount: float) -> Any:
    """The matrix that takes v to v(s) - discount * E v(next), for each row that can be taken."""
    from scipy import sparse

    live = np.flatnonzero(rows.live())
    own = sparse.csr_array(
        (np.ones(len(live)), (np.arange(len(live)), rows.owners()[live])), (len(live), rows.n_states)
    )
    return own - discount * rows.matrix()[live]


def _minimise(rows: Rows, cost: Floats, drifts: Any, fixed: Any, watch: Watch) -> Floats:
    from scipy.optimize import linprog

    reward = rows.reward[rows.live()]
    if not reward.any():
        return np.zeros(len(cost))
    unit = float(np.median(np.abs(reward[reward != 0])))  # HiGHS's tolerances are absolute
    limits = np.where(fixed[:, None], 0.0, [-np.inf, np.inf])
    options = {"time_limit": watch.seconds_left}
    solve = functools.partial(
        linprog, cost, A_ub=-drifts, b_ub=-reward / unit, bounds=limits, options=options
    )
    if (result := watch.outlast(solve)) is None:
        return np.zeros(len(cost))
    if result.status == 0:
        return np.where(fixed, 0.0, unit * result.x)
    if watch.tick():
        return np.zeros(len(cost))
    raise Error(f"The linear program could not be solved: {result.message} Use method='auto'.")
