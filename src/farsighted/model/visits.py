"""How often a policy is in each state."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import bicgstab, splu

from farsighted._core.arrays import Floats, Integers, Mask
from farsighted.model.graph import Graph
from farsighted.model.policy import Policy
from farsighted.model.rows import Rows
from farsighted.model.timing import per_step
from farsighted.problem.objective import Objective

_RESIDUAL = 1e-13  # beside the solution
_KRYLOV_STEPS = 300  # enough where a chain mixes fast; one that does not tends to factorise cheaply
_DIRECT = 500  # states: fewer are always factorised
_LEAK = 1e-13  # a discount this close to 1 stands in for the long run


def visits(policy: Policy, objective: Objective) -> Floats:
    # A discount in time adds one state, which takes in all that the discount takes away.
    size = policy.model.n_states
    if objective.horizon is not None:
        total, flow, now = np.zeros(size), None, np.array(policy.model.start)
        for step in range(objective.horizon):
            if flow is None or policy.steps is not None:
                chain, discount = per_step(
                    policy.at(step).chain(), policy.at(step).timing(), objective.factor
                )
                flow = discount * _flow(chain)[:size, :size]
            total += now
            now = flow @ now
        return total
    timing = policy.timing()
    chain, discount = per_step(policy.chain(), timing, objective.factor)
    start, time = np.zeros(chain.n_states), np.ones(chain.n_states)
    start[:size] = policy.model.start
    if objective.average and timing is not None:
        time[~chain.terminal] = timing.durations(chain)
    return _endless(chain, discount, start, time if objective.average else None)[:size]


def _endless(chain: Rows, discount: float, start: Floats, time: Floats | None) -> Floats:
    """Expected visits; or with each state's `time`, the long-run share of that."""
    flow = _flow(chain)
    balance = _balance(flow, chain.terminal)
    if discount < 1:
        return _solve((1 - discount) * sparse.eye_array(len(start)) + discount * balance, start)
    classes = Graph(chain).end_components(chain.live())
    arrivals = _solve(
        _balance(flow @ sparse.diags_array(1.0 - classes.member), chain.terminal | classes.member), start
    )
    reached = np.isfinite(dijkstra(flow.T, indices=np.flatnonzero(start), unweighted=True, min_only=True))
    arrivals[~reached] = 0
    if time is None:
        return np.where(classes.member & reached, np.inf, arrivals)
    shares = np.where(chain.terminal, arrivals, 0.0)
    if len(members := np.flatnonzero(classes.member & reached)):
        label = classes.label[members]
        settled = _stationary(balance[members][:, members], label) * time[members]
        shares[members] = (
            settled * np.bincount(label, arrivals[members])[label] / np.bincount(label, settled)[label]
        )
    return shares


def _flow(chain: Rows) -> Any:
    """The matrix that takes a distribution over states one step on."""
    return chain.but(offsets=chain.offsets[chain.first]).matrix().T.tocsr()


def _balance(flow: Any, ends: Mask) -> Any:
    """I - flow. Its diagonal is summed from the chances of moving, which keeps the digits of a rare exit."""
    moves = flow - sparse.diags_array(flow.diagonal())
    return (sparse.diags_array(np.where(ends, 1.0, moves.sum(axis=0))) - moves).tocsr()


def _iterate(system: Any, b: Floats, scale: Floats) -> Floats | None:
    """An iterative solution, or None if it does not come quickly."""
    if len(b) < _DIRECT:
        return None
    with np.errstate(all="ignore"):
        x = bicgstab(system, b, rtol=0, atol=_RESIDUAL * np.linalg.norm(scale), maxiter=_KRYLOV_STEPS)[0]
        size = np.abs(x).sum()
        return x if size < 1e6 and np.abs(b - system @ x).sum() <= 100 * _RESIDUAL * max(1, size) else None


def _solve(system: Any, start: Floats) -> Floats:
    x = _iterate(system, start, start)
    return np.maximum(splu(system.tocsc()).solve(start) if x is None else x, 0)


def _stationary(balance: Any, label: Integers) -> Floats:
    """A stationary distribution that is positive on each of the closed classes that make up `balance`."""
    size, moving = balance.shape[0], balance.diagonal()
    x = np.full(size, 1 / size)
    mass = np.bincount(label, x)[label]
    for _ in range(
        3
    ):  # the system is singular, so rounding may add any multiple of the answer: even minus itself
        if (step := _iterate(balance, -(balance @ x), x)) is None:
            break
        kept = np.bincount(label, found := np.abs(x + step))[label] / mass
        if kept.min() > 0.5:
            return found
        x = found / kept if kept.min() > 0 else x
    leak = _LEAK * np.where(moving > 0, moving, 1.0)
    factor = splu((balance + sparse.diags_array(leak)).tocsc())
    for _ in range(12):
        x = factor.solve(leak * x)
    return np.maximum(x, 0)
