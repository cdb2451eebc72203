"""How often a policy is in each state."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import bicgstab, splu

from farsighted._core.arrays import Floats
from farsighted.model.graph import Graph
from farsighted.model.policy import Policy
from farsighted.model.rows import Rows
from farsighted.problem.objective import Objective

_RESIDUAL = 1e-13  # beside the solution
_KRYLOV_STEPS = 300  # enough where a chain mixes fast; one that does not tends to factorise cheaply
_LEAK = 1e-11  # a discount this close to 1 stands in for the long run


def visits(policy: Policy, objective: Objective) -> Floats:
    start = np.array(policy.model.start)
    if objective.horizon is not None:
        total, flow = np.zeros(len(start)), None
        for step in range(objective.horizon):
            if flow is None or policy.steps is not None:
                flow = _flow(policy.at(step).chain())
            total += start
            start = objective.factor * (flow @ start)
        return total
    chain = policy.chain()
    flow = _flow(chain)
    if objective.kind == "discounted":
        return _solve(objective.factor * flow, start)
    graph = Graph(chain)
    classes = graph.end_components(chain.live())
    arrivals = _solve(flow @ sparse.diags_array(~classes.member * 1.0), start)
    reached = np.zeros(len(start), np.bool_)
    reached[_reachable(flow, start)] = True
    arrivals[~reached] = 0
    if not objective.average:
        return np.where(classes.member & reached, np.inf, arrivals)
    shares = np.where(chain.terminal, arrivals, 0.0)
    if len(members := np.flatnonzero(classes.member & reached)):
        label = classes.label[members]
        settled = _stationary(flow[members][:, members])
        shares[members] = settled * np.bincount(label, arrivals[members])[label] / np.bincount(label, settled)[label]
    return shares


def _flow(chain: Rows) -> Any:
    """The matrix that takes a distribution over states one step on."""
    return chain.but(offsets=chain.offsets[chain.first]).matrix().T.tocsr()


def _reachable(flow: Any, start: Floats) -> Any:
    from scipy.sparse.csgraph import dijkstra

    return np.isfinite(dijkstra(flow.T, indices=np.flatnonzero(start), unweighted=True, min_only=True))


def _iterate(system: Any, b: Floats, scale: Floats) -> Floats | None:
    """An iterative solution, or None if it does not come quickly."""
    with np.errstate(all="ignore"):
        x = bicgstab(system, b, rtol=0, atol=_RESIDUAL * np.linalg.norm(scale), maxiter=_KRYLOV_STEPS)[0]
        good = np.abs(b - system @ x).sum() <= 100 * _RESIDUAL * np.abs(scale).sum() * max(1, np.abs(x).sum())
    return x if good and np.abs(x).sum() < 1e6 else None


def _solve(flow: Any, start: Floats) -> Floats:
    """start + flow @ start + flow @ flow @ start + ..."""
    system = sparse.eye_array(len(start)) - flow
    x = _iterate(system, start, start) if len(start) > 500 else None
    return np.maximum(splu(system.tocsc()).solve(start) if x is None else x, 0)


def _stationary(flow: Any) -> Floats:
    """A stationary distribution that is positive on each of the closed classes that make up `flow`."""
    size = flow.shape[0]
    x, system = np.full(size, 1 / size), sparse.eye_array(size) - flow
    if size > 500 and (step := _iterate(system, -(system @ x), x)) is not None:
        return np.maximum(x + step, 0)
    factor = splu((system + _LEAK * sparse.eye_array(size)).tocsc())
    for _ in range(8):
        x = _LEAK * factor.solve(x)
    return np.maximum(x, 0)
