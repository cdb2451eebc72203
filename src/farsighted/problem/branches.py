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
        self._levels: list[list[Any]] = []  # chance of getting here, first outcome, outcomes' chances
        self._depth = 0
        self._chance = 1.0
        self.moved = 0.0  # in the last walk: the mass folded in from tails, or dropped
        self.calls, self.alarm = 0, -1

    def walk(self, function: Callable[..., Any], *args: Any) -> Iterator[tuple[float, Any]]:
        """The probability and result of each branch of function(*args, rng), depth first."""
        taken, levels = self._taken, self._levels = [], []
        self._chance, self.moved = 1.0, 0.0
        for _ in range(MAX_BRANCHES):
            self._depth = 0
            self.calls += 1
            if self.calls == self.alarm:
                raise Paused
            try:
                result = function(*args, self)
            except _Dropped:
                self.moved += self._chance
            else:
                if self._depth < len(taken):
                    raise Erratic
                yield self._chance, result
            while taken:
                before, first, chances = levels[-1]
                index, count = taken[-1] - first + 1, len(chances)
                while index < count and not before * chances[index]:
                    index += 1
                if index < count:
                    taken[-1], self._chance = first + index, before * chances[index]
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
        before, index = self._chance, 0
        if (len(self._taken) >= LONG_BRANCH and before < FAINT_BRANCH) or before < FAINTEST:
            raise _Dropped
        if len(self._taken) == MAX_DRAWS:
            raise ValueError(f"it made over {MAX_DRAWS:,} draws on one branch, which is the limit")
        while not before * chances[index]:
            index += 1
        self._levels.append([before, first, chances])
        self._taken.append(first + index)
        self._chance = before * chances[index]
        self.moved += before * moved
        return first + index

    def _unit(self, name: str) -> float:
        raise Continuous(name)
