"""Where a policy spends its time: exactly in a small model, and from a long walk in a large one."""

from typing import NamedTuple

import numpy as np

from farsighted._core.arrays import Floats, Indices, signed
from farsighted._core.jit import kernel
from farsighted.model.policy import Policy
from farsighted.model.rows import Rows
from farsighted.model.timing import per_step
from farsighted.model.visits import visits
from farsighted.problem.objective import Objective

_EXACT = 5_000  # states; the linear solve for more may take many seconds
_WALKS = 20  # at least, so that a walk that never ends does not decide everything


class Shares(NamedTuple):
    """They sum to 1 over the states that act, unless none is ever met."""

    of_time: Floats
    of_steps: Floats  # the same, but for average reward with durations
    exact: bool


def shares(policy: Policy, objective: Objective, steps: int = 200_000) -> Shares:
    size, first = policy.model.n_states, policy.at(0)
    time = np.ones(size)
    if objective.average and (timing := policy.timing()) is not None:
        time[~policy.idle] = timing.durations(policy.chain())
    if size <= _EXACT and (objective.horizon or 0) <= _EXACT and time.all():
        with np.errstate(all="ignore"):
            found = np.where(policy.idle, 0, visits(policy, objective))
        if np.isfinite(found).all() and found.any():
            return Shares(_scaled(found), _scaled(found / time), True)
    chain, discount = per_step(first.chain(), first.timing(), objective.factor)
    rng, counts = np.random.default_rng(0), np.zeros(chain.n_states)
    begun = np.cumsum(policy.model.start)
    origins = np.searchsorted(begun, rng.random(min(steps, 50_000)) * begun[-1], "right").astype(np.uint32)
    _walk(chain, origins, rng.random((steps, 2)), discount, objective.horizon or steps // _WALKS, counts)
    found = np.where(policy.idle, 0, counts[:size])
    return Shares(_scaled(found * time), _scaled(found), False)


def _scaled(weights: Floats) -> Floats:
    return weights / (weights.sum() or 1.0)


@kernel
def _walk(
    chain: Rows, origins: Indices, draws: Floats, discount: float, longest: int, counts: Floats
) -> None:
    walks, age, state = 0, 0, signed(origins[0])
    for i in range(len(draws)):
        counts[state] += 1
        age += 1
        if chain.terminal[state] or draws[i, 0] >= discount or age >= longest:
            walks, age = walks + 1, 0
            state = signed(origins[walks % len(origins)])
            continue
        row, left = signed(chain.first[state]), draws[i, 1]
        for k in range(signed(chain.offsets[row]), signed(chain.offsets[row + 1])):
            state = signed(chain.successor[k])
            left -= chain.probability[k]
            if left < 0:
                break
