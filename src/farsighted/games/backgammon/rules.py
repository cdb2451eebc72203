"""The legal plays of a roll.

A side is two words, with four bits for the checkers on each place: 0 is its ace point, and 24 its bar. One side's
place i faces the other's 23 - i. A board is a row of the side on roll, the other side, and the steps that led to it.
"""

from typing import Any

import numpy as np

from farsighted._core.arrays import signed, unsigned
from farsighted._core.bits import highest, lowest
from farsighted._core.jit import inlined, outlined

BAR, CHECKERS = 24, 15
PATH, WIDTH = 4, 5  # in a row: a byte for each step, the latest lowest, which holds 8 * place + die
_ONES = 0x1111111111111111
_MOST_ROWS = 4_096  # fifteen blots have 1 + 15 + 120 + 680 + 3,060 ways to play up to four ones
Side = tuple[int, int]


def workspace() -> Any:
    return np.zeros((_MOST_ROWS, WIDTH), np.int64)


@inlined
def sides(rows: Any, row: int) -> tuple[Side, Side]:
    at = unsigned(row)
    return (rows[at, 0], rows[at, 1]), (rows[at, 2], rows[at, 3])


@inlined
def write(rows: Any, row: int, mover: Side, other: Side, path: int) -> None:
    at = unsigned(row)
    rows[at, 0], rows[at, 1], rows[at, 2], rows[at, 3], rows[at, PATH] = (
        mover[0],
        mover[1],
        other[0],
        other[1],
        path,
    )


@inlined
def checkers(side: Side, place: int) -> int:
    return (side[0] if place < 16 else side[1]) >> (4 * (place & 15)) & 15


@inlined
def _plus(side: Side, place: int, count: int) -> Side:
    change = count << (4 * (place & 15))
    return side[0] + change * (place < 16), side[1] + change * (place >= 16)


@inlined
def _gathered(word: int) -> int:
    """The lowest bit of each four, side by side."""
    word &= _ONES
    word = (word | word >> 3) & 0x0303030303030303
    word = (word | word >> 6) & 0x000F000F000F000F
    word = (word | word >> 12) & 0x000000FF000000FF
    return (word | word >> 24) & 0xFFFF


@inlined
def occupied(side: Side) -> int:
    """A bit for each place with a checker."""
    low, high = side[0] | side[0] >> 2, side[1] | side[1] >> 2
    return _gathered(low | low >> 1) | _gathered(high | high >> 1) << 16


@inlined
def on_board(side: Side) -> int:
    # No sum passes 15, so nothing carries into the top four bits, which gather them all.
    return (side[0] * _ONES >> 60 & 15) + (side[1] * _ONES >> 60 & 15)


@inlined
def lost(loser: Side) -> int:
    """The points lost, once the other side has borne off: 2 for a gammon, and 3 for a backgammon."""
    return 1 if on_board(loser) < CHECKERS else 3 if occupied(loser) >> 18 else 2


@outlined
def _extend(rows: Any, begin: int, end: int, top: int, die: int, in_order: Any, seen: int) -> int:
    """From `top` on, write every way to play `die` after the rows from `begin` to `end`. Gives the new top.

    With `in_order`, no step starts behind the last, so that a double has each result once. Otherwise a result is
    dropped if it is among the rows from `seen` on.
    """
    for row in range(begin, end):
        (mover, other), path = sides(rows, row), rows[row, PATH]
        held = occupied(mover)
        sources = 1 << BAR if held >> BAR else held
        if in_order and path:
            sources &= (2 << (path >> 3 & 31)) - 1
        while sources:
            source = highest(sources)
            sources ^= 1 << source
            target, after, hit = source - die, _plus(mover, source, -1), other
            if target >= 0:
                there = checkers(other, 23 - target)
                if there > 1:
                    continue
                after, hit = _plus(after, target, 1), _plus(_plus(other, 23 - target, -there), BAR, there)
            elif held >> 6 or (target < -1 and source != highest(held)):
                continue
            write(rows, top, after, hit, path << 8 | source << 3 | die)
            top += in_order or not _repeats(rows, seen, top)
    return top


@inlined
def _repeats(rows: Any, begin: int, last: int) -> bool:
    for row in range(begin, last):
        if rows[unsigned(row), 0] == rows[last, 0] and sides(rows, row) == sides(rows, last):
            return True
    return False


@outlined
def legal(rows: Any, mover: Side, other: Side, one: int, two: int) -> tuple[int, int]:
    """Write the distinct results of a roll, and give their span. With no move, the one result is no change."""
    zero, unordered = signed(0), np.bool_(False)
    write(rows, 0, mover, other, 0)
    begin, end = zero, signed(1)
    if one == two:
        for _ in range(4):
            top = _extend(rows, begin, end, end, one, np.bool_(True), zero)
            begin, end = (end, top) if top > end else (begin, end)
        return begin, end
    large, small = max(one, two), min(one, two)
    middle = _extend(rows, begin, end, end, large, unordered, end)
    singles = _extend(rows, begin, end, middle, small, unordered, middle)
    top = _extend(rows, end, middle, singles, small, unordered, singles)
    top = _extend(rows, middle, singles, top, large, unordered, singles)
    if top > singles:  # both dice must be played if they can, and otherwise the larger
        return singles, top
    return (end, middle) if middle > end else (middle, singles) if singles > middle else (begin, end)


@inlined
def in_contact(mover: Side, other: Side) -> bool:
    return highest(occupied(mover)) + highest(occupied(other)) > 23


@inlined
def next_place(mask: int) -> tuple[int, int]:
    """The lowest place in a mask, and the mask without it."""
    return lowest(mask), mask & (mask - 1)
