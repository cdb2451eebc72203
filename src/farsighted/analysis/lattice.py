"""The best point of a grid, without trying all of a large one."""

import math
from collections.abc import Callable, Iterator
from itertools import combinations, product

import numpy as np

Point = tuple[int, ...]

_STARTS = 3
_SCANNED = 40  # values along one axis, in the last look


def search(sizes: list[int], score: Callable[[Point], float], budget: int) -> None:
    """Call `score`, which remembers its answers, in search of its highest. A grid within `budget` is tried in full.

    A larger one is sampled evenly, and then climbed from the best few points, in strides that halve.
    """
    if math.prod(sizes) <= budget:
        for point in product(*map(range, sizes)):
            score(point)
        return
    count, rng = max(budget // 3, 4 * len(sizes) + 4), np.random.default_rng(0)
    spread = np.stack([rng.permutation(count) / count for _ in sizes], axis=1)  # a Latin hypercube
    # Every other point is on a log scale: a generous range is mostly a plateau, with the answer near its low end.
    points = [
        tuple(int(size**u) - 1 if i % 2 else int(u * size) for u, size in zip(row, sizes, strict=True))
        for i, row in enumerate(spread.tolist())
    ]
    points = sorted(dict.fromkeys([*points, tuple(size - 1 for size in sizes)]), key=score, reverse=True)
    apart = len(points) ** (1 / len(sizes))
    strides = [max(1, int(size / apart)) for size in sizes]
    best, before = max((_climb(point, sizes, strides, score) for point in points[:_STARTS]), key=score), None
    while best != before:  # a look along each axis crosses plateaus, and suits values with no order
        before = best
        for axis, size in enumerate(sizes):
            count = min(size, _SCANNED, budget // 2)
            places = np.unique(
                np.append(np.linspace(0, size - 1, count), np.geomspace(1, size, count) - 1).round()
            )
            line = [(*best[:axis], min(int(place), size - 1), *best[axis + 1 :]) for place in places]
            best = max([best, *line], key=score)
            best = max([best, *(_brink(best, axis, end, score) for end in (-1, size))], key=score)
        best = _climb(best, sizes, strides, score) if best != before else best


def _brink(point: Point, axis: int, end: int, score: Callable[[Point], float]) -> Point:
    """By bisection, the first point toward `end` that is off the plateau on which `point` lies, if there is one."""
    on, off, found = point[axis], end, point
    while abs(off - on) > 1:
        middle = (*point[:axis], (on + off) // 2, *point[axis + 1 :])
        if score(middle) == score(point):
            on = middle[axis]
        else:
            off, found = middle[axis], middle
    return found


def _climb(point: Point, sizes: list[int], strides: list[int], score: Callable[[Point], float]) -> Point:
    while True:
        better = next((near for near in _around(point, sizes, strides) if score(near) > score(point)), None)
        if better is not None:
            point = better
        elif max(strides) == 1:
            return point
        else:
            strides = [max(1, stride // 2) for stride in strides]


def _around(point: Point, sizes: list[int], strides: list[int]) -> Iterator[Point]:
    """A stride along each axis, and then along each pair, since one parameter often makes up for another."""
    for count in (1, 2):
        for axes, signs in product(combinations(range(len(sizes)), count), product((-1, 1), repeat=count)):
            moved = list(point)
            for axis, sign in zip(axes, signs, strict=True):
                moved[axis] = min(max(point[axis] + sign * strides[axis], 0), sizes[axis] - 1)
            yield tuple(moved)
