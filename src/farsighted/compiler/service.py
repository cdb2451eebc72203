"""What translated code calls for its draws, and to grow a list. Compiled once, for every problem."""

from typing import Any

from farsighted._core.jit import inlined
from farsighted.compiler.frame import (
    AMONG,
    CHANCE,
    DECLINED,
    DEPTH,
    DROPPED,
    END,
    FAILED,
    GROW,
    LEVELS,
    MOVED,
    PATH,
    TABLES,
    TABLES_END,
    TOP,
    VALID,
)  # fmt: skip
from farsighted.compiler.library import primitive
from farsighted.problem.branches import FAINT_BRANCH, FAINTEST, LONG_BRANCH
from farsighted.problem.draws import Draws
from farsighted.problem.laws import MAX_OUTCOMES, tabulate

MAX_LEVELS = 4_000
# A level of the branch in hand: one draw, its outcomes, and which of them is taken.
_TAKEN, _FIRST, _COUNT, _TABLE, _BEFORE, _TAILS, _LAW, _A, _B = range(9)
LEVEL = 9


class Branching(Draws):
    """The `rng` that is translated when exploring: the counterpart of `Branches`."""

    def _discrete(self, law: int, a: Any, b: Any) -> int:
        return primitive("service", law, a, b)

    def _among(self, weights: Any, total: float) -> int:
        return primitive("service", AMONG, [float(weight) for weight in weights], total)

    def _unit(self, name: str) -> float:
        raise ValueError  # which sends the call back to Python, for its error


def serve(I: Any, F: Any, which: int, a: float, b: float) -> int:
    if which == GROW:
        return grow(I, int(a), int(b))
    depth = I[DEPTH]
    I[DEPTH] = depth + 1
    level = I[PATH] + depth * LEVEL
    if depth < I[LEVELS]:
        return I[level + _TAKEN]
    before = F[CHANCE]
    if (depth >= LONG_BRANCH and before < FAINT_BRANCH) or before < FAINTEST:
        return FAILED + DROPPED
    if depth == MAX_LEVELS:
        return FAILED + DECLINED
    # The outcomes are still there if the last draw at this depth was the same.
    same = depth < I[VALID] and I[level + _LAW] == which and F[level + _A] == a and F[level + _B] == b
    if which == AMONG or not same:
        at = I[level - LEVEL + _TABLE] + I[level - LEVEL + _COUNT] if depth else I[TABLES]
        room = min(I[TABLES_END] - at, MAX_OUTCOMES)
        if which == AMONG:
            first, count, tails = 0, I[int(a)] if I[int(a)] <= room else 0, 0.0
            for i in range(count):
                F[at + i] = F[I[int(a) + 1] + i] / b
        else:
            first, count, tails = tabulate(which, a, b, F, at, room)
        if count == 0:
            return FAILED + DECLINED
        I[level + _FIRST], I[level + _COUNT], I[level + _TABLE], F[level + _TAILS] = first, count, at, tails
        I[level + _LAW], F[level + _A], F[level + _B], I[VALID] = which, a, b, depth + 1
    I[level + _TAKEN], F[level + _BEFORE], I[LEVELS] = I[level + _FIRST] - 1, before, depth + 1
    F[MOVED] += before * F[level + _TAILS]
    return I[level + _TAKEN] if _next_outcome(I, F, level) else FAILED + DECLINED


@inlined
def _next_outcome(I: Any, F: Any, level: int) -> bool:
    for index in range(I[level + _TAKEN] - I[level + _FIRST] + 1, I[level + _COUNT]):
        F[CHANCE] = F[level + _BEFORE] * F[I[level + _TABLE] + index]
        if F[CHANCE] > 0:
            I[level + _TAKEN] = I[level + _FIRST] + index
            return True
    return False


@inlined
def first_branch(I: Any, F: Any) -> None:
    I[LEVELS], F[CHANCE], F[MOVED] = 0, 1.0, 0.0


@inlined
def next_branch(I: Any, F: Any) -> bool:
    while I[LEVELS]:
        if _next_outcome(I, F, I[PATH] + (I[LEVELS] - 1) * LEVEL):
            return True
        I[LEVELS] -= 1
    return False


@inlined
def grow(I: Any, head: int, width: int) -> int:
    room, at = 2 * I[head + 2] + 8, I[TOP]
    if at + room * width >= I[END]:
        return FAILED + DECLINED
    for i in range(I[head] * width):
        I[at + i] = I[I[head + 1] + i]
    I[head + 1], I[head + 2], I[TOP] = at, room, at + room * width
    return 0
