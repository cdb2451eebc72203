"""The models of problems that differ in one parameter. Where it is a price, two explorations give them all."""

import contextlib
import copy
import types
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from farsighted._core.arrays import EPSILON, frozen
from farsighted.compiler.affine import moves_only_rewards
from farsighted.compiler.kinds import Unsupported
from farsighted.explore.build import explore
from farsighted.explore.growth import Limits
from farsighted.explore.plain import PlainExplorer
from farsighted.model.mdp import MDP
from farsighted.model.timing import Timing
from farsighted.problem.branches import Paused
from farsighted.problem.dynamics import Dynamics
from farsighted.problem.problem import Problem, objective_of

_SMALL = 1_500  # calls of step: listing so few again and again is quicker than translating once


def models(problems: Sequence[Problem], name: str, max_states: int | None) -> Iterator[MDP]:
    """In turn. Whether one is compiled is settled by counting, so that no bit depends on the clock or the cache."""
    begin = 0
    while begin < len(problems):
        first, program = _explored(problems[begin], max_states)
        yield first
        end = begin + _straight_run(problems[begin:], name, program)
        if end > begin + 1:
            last, other = _explored(problems[end], max_states)
            line = other is not None and other.source == program.source and same_moves(first, last)
            last.states = first.states if line else last.states
            low, high = (getattr(problems[i], name) for i in (begin, end))
            for problem in problems[begin + 1 : end]:
                share = (getattr(problem, name) - low) / (high - low)
                yield _between(first, last, share, problem) if line else _explored(problem, max_states)[0]
            yield last
        begin = end + 1 if end > begin + 1 else begin + 1


def _explored(problem: Problem, max_states: int | None) -> tuple[MDP, Any]:
    dynamics, found = Dynamics(problem), None
    plain = PlainExplorer(dynamics, Limits(dynamics, max_states))
    with contextlib.suppress(Paused):
        while found is None and dynamics.branches.calls < _SMALL:
            found = plain.found() if plain.advance(_SMALL) else None
    with contextlib.suppress(Unsupported):
        found = found or (None if dynamics.plain else explore(problem, max_states, True, lambda count: None))
    found = found or explore(problem, max_states, False, lambda count: None)
    return found.model(problem), found.program


def _straight_run(problems: Sequence[Problem], name: str, program: Any) -> int:
    """How many of the problems after the first have its transitions, and rewards on a line as `name` rises."""
    first = problems[0]
    if program is None or len(problems) < 3 or (kind := type(getattr(first, name))) not in (int, float):
        return 0
    read = program.data.attributes(first)
    if name in read and not moves_only_rewards(program.source, read[name][1]):
        return 0
    starts = Dynamics(first).starts()
    for count, (before, problem) in enumerate(pairwise(problems)):
        value = getattr(problem, name)
        if not (
            type(value) is kind
            and value > getattr(before, name)
            and all(
                _same(thing, getattr(problem, other), first, problem)
                for other, (thing, _) in read.items()
                if other != name
            )
            and list(Dynamics(problem).starts().items()) == list(starts.items())
        ):
            return count
    return len(problems) - 1


def _same(one: Any, other: Any, owner: Problem, other_owner: Problem) -> bool:
    """Whether two problems' attributes would be translated alike. A method is alike if it is each one's own."""
    if one is other or type(one) is not type(other):
        return one is other
    if isinstance(one, types.MethodType):
        return one.__func__ is other.__func__ and one.__self__ is owner and other.__self__ is other_owner
    if isinstance(one, np.ndarray):
        return one.dtype == other.dtype and np.array_equal(one, other)
    if isinstance(one, dict):
        one, other = list(one.items()), list(other.items())
    if isinstance(one, tuple | list):
        return len(one) == len(other) and all(
            _same(*pair, owner, other_owner) for pair in zip(one, other, strict=True)
        )
    return isinstance(one, int | float | str | range | frozenset | np.generic) and bool(one == other)


def same_moves(one: MDP, other: MDP) -> bool:
    """Whether two models differ in nothing but their rewards."""
    arrays = [
        (*m.rows[:4], m.rows.terminal, m.row_action, () if m.timing is None else m.timing.wait)
        for m in (one, other)
    ]
    alike = all(a is b or np.array_equal(a, b) for a, b in zip(*arrays, strict=True))
    return (
        alike and one.actions == other.actions and (one.states is other.states or one.states == other.states)
    )


def _between(low: MDP, high: MDP, share: float, problem: Problem) -> MDP:
    def mixed(one: Any, other: Any, error: Any) -> Any:
        """A reward that passes through 0 must come out as exactly 0, or repeating it would be worth infinity."""
        numbers = one + share * (other - one)
        return frozen(np.where((np.abs(numbers) <= error) & (one != other), 0.0, numbers), np.float64)

    def rounding(one: Any, other: Any) -> Any:
        return 8 * EPSILON * (np.abs(one) + np.abs(other)) * (one != other)

    model, rewards = copy.copy(low), (low.rows.reward, high.rows.reward)
    error = np.maximum(low.rows.errors(), high.rows.errors()) + rounding(*rewards)
    model.rows = low.rows._replace(reward=mixed(*rewards, error), reward_error=frozen(2 * error, np.float64))
    if low.timing is not None and high.timing is not None:
        flows = low.timing.flow, high.timing.flow
        model.timing = Timing(low.timing.wait, mixed(*flows, rounding(*flows)))
    model.objective = objective_of(problem)
    return model
