"""The models of problems that differ in one parameter. Where it is a price, two explorations give them all."""

import contextlib
import copy
import inspect
import types
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from farsighted._core.arrays import EPSILON, frozen
from farsighted._core.errors import ModelError
from farsighted.compiler.affine import moves_only_rewards
from farsighted.compiler.kinds import EXACT, Unsupported
from farsighted.explore.build import explore
from farsighted.explore.growth import Limits
from farsighted.explore.plain import PlainExplorer
from farsighted.model.mdp import MDP
from farsighted.model.timing import Timing
from farsighted.problem.branches import Paused
from farsighted.problem.dynamics import Dynamics
from farsighted.problem.problem import Problem, objective_of

_SMALL = 1_500  # calls of step: listing so few again and again is quicker than translating once
_CANCELLING = 1e4  # times smaller than its parts, a sum is no longer trusted


def models(problems: Sequence[Problem], name: str, max_states: int | None) -> Iterator[MDP]:
    """In turn. Whether one is compiled is settled by counting, so that no bit depends on the clock or the cache."""
    begin = 0
    while begin < len(problems):
        first, program = _explored(problems[begin], max_states)
        yield first
        end = begin + _straight_run(problems[begin:], name, program)
        if end > begin + 1:
            try:
                last, other = _explored(problems[end], max_states)
            except ModelError:  # it is raised again in its turn, so that the right point is blamed
                yield from (_explored(problem, max_states)[0] for problem in problems[begin + 1 :])
                return
            line = other is not None and other.source == program.source and same_moves(first, last)
            last.states = first.states if line else last.states
            low, high = (getattr(problems[i], name) for i in (begin, end))
            for problem in problems[begin + 1 : end]:
                value = getattr(problem, name)
                weights = (high - value) / (high - low), (value - low) / (high - low)
                model = _between(first, last, weights, problem) if line else None
                yield _explored(problem, max_states)[0] if model is None else model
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
    if program is None or len(problems) < 3 or (kind := type(getattr(first, name, None))) not in (int, float):
        return 0
    if not abs(getattr(first, name)) < EXACT or _reads_through_super(type(first)):
        return 0
    read = program.data.attributes(first)
    if name in read and not moves_only_rewards(program.source, read[name][1]):
        return 0
    starts = Dynamics(first).starts()
    for count, (before, problem) in enumerate(pairwise(problems)):
        value = getattr(problem, name)
        if not (
            type(value) is kind
            and getattr(before, name) < value < EXACT
            and all(
                _same(thing, getattr(problem, other), first, problem)
                for other, (thing, _) in read.items()
                if other != name
            )
            and list(Dynamics(problem).starts().items()) == list(starts.items())
        ):
            return count
    return len(problems) - 1


def _reads_through_super(cls: type) -> bool:
    """Whether a method may read a property as `super().margin`, which the program does not list as the problem's."""
    members = [pair for base in cls.__mro__[:-1] for pair in vars(base).items()]
    computed = {name for name, member in members if hasattr(member, "__get__") and not callable(member)}
    functions = (inspect.unwrap(member) for _, member in members if callable(member))
    codes = [function.__code__ for function in functions if inspect.isfunction(function)]
    for code in codes:
        if "super" in code.co_names and computed.intersection(code.co_names):
            return True
        codes += [inner for inner in code.co_consts if isinstance(inner, types.CodeType)]
    return False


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


def _between(low: MDP, high: MDP, weights: tuple[float, float], problem: Problem) -> MDP | None:
    """None if the ends are so large, and opposite, that their mix would have lost its digits."""

    def mixed(one: Any, other: Any, error: Any) -> tuple[Any, Any] | None:
        moves = one != other
        numbers = np.where(moves, weights[0] * one + weights[1] * other, one)
        sizes = (weights[0] * np.abs(one) + weights[1] * np.abs(other)) * moves
        error = error + 8 * EPSILON * sizes
        # A reward that passes through 0 must come out as exactly 0, or repeating it would be worth infinity.
        numbers[(np.abs(numbers) <= error) & moves] = 0.0
        if len(cancelled := sizes[sizes > _CANCELLING * np.abs(numbers)]):
            others = np.abs(numbers[numbers != 0])
            if not len(others) or cancelled.max() > _CANCELLING * np.median(others):
                return None
        return frozen(numbers, np.float64), frozen(2 * error, np.float64)

    model, error = copy.copy(low), weights[0] * low.rows.errors() + weights[1] * high.rows.errors()
    if not (rewards := mixed(low.rows.reward, high.rows.reward, error)):
        return None
    model.rows = low.rows._replace(reward=rewards[0], reward_error=rewards[1])
    if low.timing is not None and high.timing is not None:
        if not (flows := mixed(low.timing.flow, high.timing.flow, 0.0)):
            return None
        model.timing = Timing(low.timing.wait, flows[0])
    model.objective, model.supply = objective_of(problem), None
    return model
