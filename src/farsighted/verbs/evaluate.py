"""`fs.evaluate`."""

from collections.abc import Callable
from typing import Any, Unpack

import numpy as np

from farsighted._core.arrays import Mask
from farsighted._core.errors import ModelError
from farsighted._core.watch import Progress
from farsighted.model.graph import Graph
from farsighted.model.policy import Policy, as_policy
from farsighted.problem.objective import Keywords
from farsighted.verbs.job import Job
from farsighted.verbs.results import Evaluation


def evaluate(
    problem: Any,
    policy: Any,
    *,
    rtol: float = 1e-7,
    atol: float | None = None,
    method: str = "auto",
    seconds: float | None = None,
    progress: Callable[[Progress], None] | None = None,
    start: Any = None,
    **objective: Unpack[Keywords],
) -> Evaluation:
    """A policy's values, with proved bounds. The keywords are those of `solve`.

    The policy is a function or dict from each state to an action or to a dict of probabilities, an array of
    positions in the model's actions, an (S, A) array of probabilities, a result's policy, or "uniform".
    It may leave out states that it never reaches from the start; their values are NaN.
    """
    job = Job(problem, objective, start, rtol, atol, method, seconds, progress)
    plan = as_policy(job.model, policy, job.ends, job.objective.horizon)
    by_step = plan.steps is not None
    unknown = _unknown(plan, job.ends)
    answer = job.run(
        job.model.rows if by_step else plan.chain(), job.ends | unknown, plan.choice if by_step else None
    )
    for numbers in (answer.values, answer.lower, answer.upper, answer.bias):
        if numbers is not None:
            numbers[unknown] = np.nan
    return job.finish(Evaluation, plan, answer)


def _unknown(policy: Policy, ends: Mask) -> Mask:
    """The states from which the policy may come to one where it has no action."""
    model, silent = policy.model, policy.idle & ~ends
    if not silent.any():
        return silent
    if policy.steps is None:
        chain = policy.chain()
        unknown, via, order = Graph(chain).attract(silent, chain.live())
        if not model.start[unknown].any():
            return unknown
        # Name a state that is really met: each row in `via` has a successor that the search found earlier.
        rank = np.full(model.n_states, model.n_states)
        rank[order] = np.arange(len(order))
        state = int((unknown & (model.start > 0)).argmax())
        while not silent[state]:
            successors = chain.successor[chain.offsets[via[state]] : chain.offsets[via[state] + 1]]
            state = int(successors[rank[successors].argmin()])
    else:
        state = int(silent.argmax())
    raise ModelError(f"The policy has no action for state {model.states[state]!r}.")
