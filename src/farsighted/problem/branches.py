"""Follow every outcome of a function's draws, by calling it again and again."""

from collections.abc import Callable, Iterator
from typing import Any

from farsighted._core.errors import ModelError
from farsighted.problem.draws import Draws
from farsighted.problem.laws import NO_CAP, table

MAX_BRANCHES = 20_000_000  # of one call
_PLAIN = (int, float)
MAX_DRAWS = 100_000  # on one branch
# A loop of draws has no last branch. One this long and this unlikely is dropped, and its mass is reported.
LONG_BRANCH, FAINT_BRANCH = 32, 5e-13
FAINTEST = 1e-280  # any branch that draws again with less chance than this would underflow


class Continuous(ModelError):
    """A problem makes a continuous draw, so has no finite model."""


class Erratic(ModelError):
    """A problem gave different results for the same draws."""


class _Dropped(BaseException):
    """Not an Exception, so that a user's own handlers let it through."""


class Paused(BaseException):
    """The walk has reached its `alarm`."""


class Branches(Draws):
    """Replays the outcomes of the branch in hand, and opens a new level at the first draw past its end."""

    def __init__(self) -> None:
        self._taken: list[int] = []
        self._levels: list[Iterator[tuple[int, float]]] = []  # each draw's other outcomes, and their chances
        self._depth = 0
        self._chance = 1.0
        self.moved = 0.0  # in the last walk: the mass folded in from tails, or dropped
        self.calls, self.alarm = 0, -1

    def walk(self, function: Callable[..., Any], *args: Any) -> Iterator[tuple[float, Any]]:
        """The probability and result of each branch of function(*args, rng), depth first."""
        self._taken, self._levels = [], []
        taken, levels = self._taken, self._levels
        self._chance, self.moved, args = 1.0, 0.0, (*args, self)
        for _ in range(MAX_BRANCHES):
            self._depth = 0
            self.calls += 1
            if self.calls == self.alarm:
                raise Paused
            try:
                result = function(*args)
            except _Dropped:
                self.moved += self._chance
            else:
                if self._depth < len(taken):
                    raise Erratic
                yield self._chance, result
            while taken:
                if following := next(levels[-1], None):
                    taken[-1], self._chance = following
                    break
                taken.pop()
                levels.pop()
            else:
                return
        raise ValueError(
            f"its draws have over {MAX_BRANCHES:,} branches, which is the limit for following each"
        )

    # Most draws are replays, whose parameters were checked when their level was opened.

    def poisson(self, lam: Any = 1.0, size: Any = None, *, at_most: Any = NO_CAP) -> Any:
        if (depth := self._depth) < len(self._taken) and size is None and type(lam) in _PLAIN:
            self._depth = depth + 1
            return self._taken[depth]
        return super().poisson(lam, size, at_most=at_most)

    def _discrete(self, law: int, a: Any, b: Any) -> int:
        depth = self._depth
        self._depth = depth + 1
        return self._taken[depth] if depth < len(self._taken) else self._open(*table(law, a, b))

    def _weighted(self, chances: Any) -> int:
        if self._depth < len(self._taken):
            self._depth += 1
            return self._taken[self._depth - 1]
        return super()._weighted(chances)

    def _among(self, weights: Any, total: float) -> int:
        self._depth += 1
        return self._open(0, [float(weight) / float(total) for weight in weights], 0.0)

    def _open(self, first: int, chances: list[float], moved: float) -> int:
        before = self._chance
        if (len(self._taken) >= LONG_BRANCH and before < FAINT_BRANCH) or before < FAINTEST:
            raise _Dropped
        if len(self._taken) == MAX_DRAWS:
            raise ValueError(f"it made over {MAX_DRAWS:,} draws on one branch, which is the limit")
        level = iter(
            [(outcome, p) for outcome, chance in enumerate(chances, first) if (p := before * chance)]
        )
        outcome, self._chance = next(level)
        self._levels.append(level)
        self._taken.append(outcome)
        self.moved += before * moved
        return outcome

    def _unit(self, name: str) -> float:
        raise Continuous(name)
