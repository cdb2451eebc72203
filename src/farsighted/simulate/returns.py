"""The mean return of independent episodes: the Monte Carlo estimate."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from farsighted._core.errors import Error
from farsighted.problem.branches import Continuous
from farsighted.problem.task import elapse
from farsighted.simulate.interval import cautions, mean_of
from farsighted.simulate.loop import Episode, Trace
from farsighted.simulate.rules import mixture
from farsighted.simulate.runner import Outcome, Runner

LONGEST = 1_000_000  # steps of one episode, unless steps= allows more
_FIRST_LOOK = 256  # steps, after which an episode is watched for a trap
_WIDEST_TRAP = 20_000  # calls of step that one look may spend


def mean_return(runner: Runner, enough: Callable[[int, int], bool], longest: int) -> Outcome:
    """Run episodes until `enough(episodes, steps)`, or until the watch stops."""
    returns: list[float] = []
    notes: list[str] = []
    most = cut = 0
    while not (done := enough(len(returns), runner.steps)) and not runner.watch.stopped:
        episode = runner.begin(runner.world)
        total = finish(runner, episode, longest)
        if total is None:
            cut = episode.step
            break
        returns.append(total)
        most = max(most, episode.step)
        if math.isinf(total):
            fate = "ended away from the goal, in" if episode.over else "was trapped for ever, near"
            notes.append(f"An episode {fate} state {episode.state!r:.300}, so the value is infinite.")
            done = True
            break
    runner.look_up()
    samples = np.array(returns)
    mean = mean_of(samples)
    if not done:
        notes.append(f"Stopped early, after {len(returns):,} whole episodes.")
        if cut > 2 * most and runner.objective.kind in ("total", "goal"):
            notes.append(f"One had not ended after {cut:,} steps, and may be worth anything.")
            mean = mean.unbounded()
    return Outcome(mean, len(returns), notes + cautions(samples, "episode"), done)


def finish(runner: Runner, episode: Episode, longest: int, trace: Trace | None = None) -> float | None:
    """Run an episode to its end, for its return; None if the watch stopped it."""
    objective = runner.objective
    if objective.horizon is not None:
        return episode.total if runner.advance(episode, objective.horizon - episode.step, trace) else None
    missed = objective.missed or -objective.sign * math.inf
    watched = objective.factor == 1 and runner.world.task is not None
    while not episode.over:
        if episode.step >= longest:
            raise Error(
                f"An episode had not ended after {episode.step:,} steps; it was in state "
                f"{episode.state!r:.300}. If it may never end, use horizon=, a smaller discount or "
                "average=True. If it is only long, give a larger steps=."
            )
        looking = watched and episode.step >= _FIRST_LOOK
        stretch: Trace | None = [] if looking or trace is not None else None
        if not runner.advance(episode, min(max(episode.step, _FIRST_LOOK), longest - episode.step), stretch):
            return None
        if trace is not None:
            trace += stretch or ()
        if looking and not episode.over and (signs := _trap(runner, stretch or [])):
            if objective.kind == "goal":
                return missed
            if len(signs) == 1:
                return episode.total + (signs.pop() * math.inf if any(signs) else 0.0)
    return missed if objective.kind == "goal" and not runner.world.at_goal(episode.state) else episode.total


def _trap(runner: Runner, stretch: Trace) -> set[int]:
    """If the policy can never leave the states of this stretch, the signs of its mean rewards there."""
    task = runner.world.task
    assert task is not None
    taken: dict[Any, set[Any]] = {}
    for state, action, _, _ in stretch:
        taken.setdefault(state, set()).add(action)
    if 8 * len(taken) > len(stretch):
        return set()
    signs, limit = set(), task.branches.calls + _WIDEST_TRAP
    for state, actions in reversed(taken.items()):  # the latest states are the likeliest to lead out
        meant = mixture(runner.rule(state, 0), runner.world.options(state), state)
        for action in actions | {action for action, _ in meant}:
            try:
                row = task.row(state, action)
            except Continuous:
                return set()
            if task.branches.calls > limit or not all(after in taken for after in row.successors):
                return set()
            flows = zip(row.chances, row.waits or (), row.flows or (), strict=False)
            reward = row.reward + sum(p * flow * elapse(wait, 1.0)[1] for p, wait, flow in flows)
            signs.add((reward > 0) - (reward < 0))
    return signs


def first_visits(runner: Runner, episodes: int, longest: int) -> dict[Any, float]:
    """Each state's mean return after its first visit in an episode. With a horizon, only the starts'."""
    sums: dict[Any, list[float]] = {}
    for _ in range(episodes):
        trace: Trace = []
        episode = runner.begin(runner.world)
        total = finish(runner, episode, longest, trace)
        assert total is not None
        later = total if math.isinf(total) else 0.0
        returns = {episode.state: later} if not runner.world.options(episode.state) else {}
        for state, _, reward, factor in reversed(trace):
            later = returns[state] = reward + factor * later
        if runner.objective.horizon is not None and trace:
            returns = {trace[0][0]: later}
        for state, value in returns.items():
            entry = sums.setdefault(state, [0.0, 0])
            entry[0], entry[1] = entry[0] + value, entry[1] + 1
    return {state: total / count for state, (total, count) in sums.items()}


def rollouts(runner: Runner, state: Any, step: int, action: Any, episodes: int, longest: int) -> float:
    """The mean return of taking `action`, and following the policy from then on."""
    total = 0.0
    for _ in range(episodes):
        episode = runner.resume(runner.world, state, step)
        episode.rule = lambda *_: action
        runner.advance(episode, 1)
        episode.rule = runner.rule
        total += finish(runner, episode, longest) or 0.0
        if math.isinf(total):
            break
    return total / episodes
