"""`fs.evaluate`."""

from collections.abc import Callable, Mapping
from typing import Any, Unpack

import numpy as np

from farsighted._core.arrays import Mask
from farsighted._core.errors import ModelError
from farsighted._core.watch import Progress, Watch
from farsighted.explore.growth import TooLarge
from farsighted.formats.gym import from_gymnasium
from farsighted.model.graph import Graph
from farsighted.model.playable import as_task
from farsighted.model.policy import Policy, as_policy
from farsighted.model.pomdp import POMDP
from farsighted.planners.planner import Planner
from farsighted.problem.branches import Continuous
from farsighted.problem.objective import Keywords
from farsighted.problem.task import check_seconds
from farsighted.verbs.accept import as_model, as_pomdp, has_hidden_state
from farsighted.verbs.estimate import Estimate
from farsighted.verbs.job import Job
from farsighted.verbs.reached import model_under
from farsighted.verbs.results import Evaluation
from farsighted.verbs.simulation import is_environment, simulate
from farsighted.verbs.window import Window


def evaluate(
    problem: Any,
    policy: Any,
    *,
    episodes: int | None = None,
    steps: int | None = None,
    seed: int | None = 0,
    rtol: float = 1e-7,
    atol: float | None = None,
    method: str = "auto",
    seconds: float | None = None,
    progress: Callable[[Progress], None] | None = None,
    start: Any = None,
    max_states: int | None = None,
    **objective: Unpack[Keywords],
) -> Evaluation | Estimate:
    """A policy's values: with proved bounds where a model can be had, and otherwise by simulation.

    `episodes` or `steps` asks for simulation, which gives an `Estimate` with a 95% interval. The other keywords
    are those of `solve`.

    The policy is a function or dict from each state to an action or to a dict of probabilities, an array of
    positions in the model's actions, an (S, A) array of probabilities, a result's policy, a planner or
    "uniform". It may leave out states that it never reaches from the start; their values are NaN.
    With hidden state, the policy is "uniform", or that of `solve`, which is always simulated. With a `Window`, it is
    a policy of the memory.
    """
    if isinstance(policy, str) and policy == "uniform" and has_hidden_state(problem):
        problem, start = (
            Window(problem if start is None else as_pomdp(problem, max_states).starting_at(start)),
            None,
        )
    if isinstance(problem, Window):
        result: Evaluation | Estimate = problem.evaluate(
            policy, episodes=episodes, steps=steps, seed=seed, rtol=rtol, atol=atol, method=method,
            seconds=seconds, progress=progress, start=start, max_states=max_states, **objective,
        )  # fmt: skip
        return result
    observes = isinstance(getattr(policy, "model", None), POMDP) or isinstance(
        getattr(policy, "problem", None), Window
    )
    policy, watch = getattr(policy, "policy", policy), Watch(check_seconds(seconds), progress)
    if has_hidden_state(problem):
        from farsighted.verbs.hidden import simulate_hidden

        return simulate_hidden(problem, policy, objective, start, max_states, episodes, steps, seed, watch)
    if observes:
        raise ModelError("This policy acts on observations, so it needs the problem with its state hidden.")
    reason = None
    if is_environment(problem):
        try:
            problem, start = from_gymnasium(problem, start=start), None
        except ModelError as error:
            reason = str(error)
    if episodes is None and steps is None and not reason and not isinstance(policy, Planner):
        try:
            return _proved(
                Job(
                    lambda: as_model(problem, max_states),
                    objective,
                    start,
                    rtol,
                    atol,
                    method,
                    seconds,
                    progress,
                ),
                policy,
            )
        except (Continuous, TooLarge) as error:
            reason = f"{str(error).split('. ')[0]}."
        if (part := model_under(as_task(problem, start, objective), policy, max_states, watch)) is not None:
            left = None if seconds is None else watch.seconds_left
            own = policy.get if isinstance(policy, Mapping) else policy  # a dict may name other states too
            return _proved(Job(lambda: part, {}, None, rtol, atol, method, left, progress), own)
    notes = [f"Simulated, since no model could be had. {reason}"] if reason else []
    return simulate(problem, policy, objective, start, episodes, steps, seed, watch, notes)


def _proved(job: Job, policy: Any) -> Evaluation:
    plan = as_policy(job.model, policy, job.ends, job.objective.horizon)
    by_step = plan.steps is not None
    unknown = _unknown(plan, job.ends)
    model = (job.model.rows, job.model.timing) if by_step else (plan.chain(), plan.timing())
    answer = job.run(*model, job.ends | unknown, plan.choice if by_step else None)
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
