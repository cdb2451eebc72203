"""What a result's numbers do not say: where the model, or the answer, may not be what was meant."""

import math
from numbers import Real

import numpy as np

from farsighted._core.arrays import Floats
from farsighted.exact.paced import stalling
from farsighted.model.large import LargeMDP
from farsighted.model.policy import Policy
from farsighted.verbs.results import Result, Solution

_OFTEN = 0.25  # of the time. A cap that is just high enough is still reached now and then
_FEW_ACTIONS = 3  # so few are alternatives, and not amounts up to a cap
_FEW_STATES = 10_000  # with more, a short run of the policy stands in for its exact visits
_RUN = 5_000  # steps


def notes(result: Result) -> list[str]:
    checks = [_folded] if isinstance(result.model, LargeMDP) else [_folded, _missed, _stalled, _capped]
    return [note for say in checks if (note := say(result))]


def _folded(result: Result) -> str | None:
    if not result.folded > 0:
        return None
    return (
        f"A probability of up to {result.folded:.2g} in each step was moved in from the far tails of its draws. "
        "The bounds are for the model so built."
    )


def _missed(result: Result) -> str | None:
    worst = -math.inf * result.objective.sign
    if result.objective.kind != "goal" or result.bounds != (worst, worst):
        return None
    subject = "No policy is" if isinstance(result, Solution) else "The policy is not"
    return f"{subject} sure to reach the goal from the start, so the value is infinite."


def _stalled(result: Result) -> str | None:
    policy = result.policy
    if result.objective.kind != "discounted" or not result.converged or (timing := policy.timing()) is None:
        return None
    chain = policy.chain()
    if not (stalls := stalling(chain, timing.instant(chain))).any():
        return None
    return f"The policy lets time stand still for ever in {result.states.listed(stalls)}, by steps of duration 0."


def _capped(result: Result) -> str | None:
    model = result.model
    if not (isinstance(result, Solution) and result.converged and model.explored):
        return None
    if model.n_actions <= _FEW_ACTIONS or not all(isinstance(action, Real) for action in model.actions):
        return None
    amounts, total, topmost = np.array(model.actions.items, np.float64), 0.0, 0.0
    for state, row, time in _spent(result):
        own = model.rows_of(state)
        offered = amounts[model.row_action[own.start : own.stop]]
        total += time
        topmost += time * (len(own) > 1 and offered[row - own.start] == offered.max())
    if not topmost > _OFTEN * total:
        return None
    return (
        f"The policy often takes the largest action allowed: {topmost / total:.0%} of the time. "
        "If that limit is only a cap to keep the model small, it may be binding: raise it and solve again."
    )


def _spent(result: Result) -> list[tuple[int, int, float]]:
    """States, the rows taken in them, and weights in proportion to the time spent so."""
    policy, rows, timing = result.policy, result.model.rows, result.model.timing
    if policy.steps is None and rows.n_states <= _FEW_STATES and np.isfinite(result.visits).all():
        assert policy.choice is not None
        states = np.flatnonzero((result.visits > 0) & ~policy.idle)
        taken, weights = rows.first[states] + policy.choice[states], result.visits[states]
        in_time = result.objective.average
    else:
        states, taken = _run(policy)
        weights, in_time = np.ones(len(states)), False
    if timing is not None and not in_time and len(taken):
        weights = weights * timing.of_rows(rows, taken).durations(rows.select(taken, rows.first))
    return list(zip(states.tolist(), taken.tolist(), weights.tolist(), strict=True))


def _run(policy: Policy) -> np.ndarray:
    """The states and rows of a seeded run, which starts afresh whenever it ends."""
    rows, met = policy.model.rows, []
    origins = np.flatnonzero(policy.model.start)
    start = np.cumsum(policy.model.start[origins])
    state, step = None, 0
    for luck in np.random.default_rng(0).random(_RUN).tolist():
        if state is None or policy.idle[state] or step == policy.steps:
            state, step = int(origins[_pick(start, luck)]), 0
            continue
        choice = policy.at(step).choice
        assert choice is not None
        met.append((state, row := int(rows.first[state]) + int(choice[state])))
        entries = slice(*rows.offsets[row : row + 2].tolist())
        state, step = int(rows.successor[entries][_pick(rows.probability[entries].cumsum(), luck)]), step + 1
    return np.array(met, np.intp).reshape(-1, 2).T


def _pick(cumulative: Floats, luck: float) -> int:
    return int(cumulative.searchsorted(luck * cumulative[-1]))
