"""What the network sees of a board: Tesauro's 198 inputs, and optionally some features that are hard to learn."""

import itertools
import math
from typing import Any

import numpy as np

from farsighted._core.arrays import unsigned
from farsighted._core.bits import highest, lowest, population
from farsighted._core.jit import inlined, outlined
from farsighted.games.backgammon.rules import BAR, CHECKERS, Side, checkers, next_place, occupied
from farsighted.represent.batches import Batch, put

RAW = 198
_OF_A_SIDE = 22
RICH = RAW + 2 * _OF_A_SIDE + 3
_POINTS = (1 << 24) - 1


def _escapes() -> Any:
    """By the blocks on the 12 points ahead, the nearest highest: the share of rolls that a checker can play in full."""
    free = [None, *(~np.arange(1 << 12) >> (12 - distance) & 1 for distance in range(1, 13))]
    rolls: Any = ((free[a], free[b], free[a + b]) for a, b in itertools.product(range(1, 7), repeat=2))
    return np.array(sum((one | two) & both for one, two, both in rolls) / 36, np.float32)


_ESCAPES = _escapes()


@outlined
def encode(batch: Batch, row: int, mover: Side, other: Side, rich: bool) -> None:
    """The board is always seen from the side on roll, so of the two inputs for the turn only the first is ever 1."""
    at, mine = _raw(batch, put(batch, row * batch.room, 196, 1.0), 0, mover)
    at, theirs = _raw(batch, at, 1, other)
    if rich:
        contact = highest(mine[0]) + highest(theirs[0]) > 23
        at = _features(batch, at, RAW, mover, mine, theirs, contact)
        at = _features(batch, at, RAW + _OF_A_SIDE, other, theirs, mine, contact)
        behind, ahead = theirs[4] + _wasted(other), mine[4] + _wasted(mover)
        lead = (behind - ahead + 4) / math.sqrt(2.0 * (behind + ahead + 8))  # the roll is worth 4 pips
        lead /= math.sqrt(1 + lead * lead)
        at = put(batch, at, RICH - 3 + contact, lead)
        at = put(batch, at, RICH - 1, 1.0 - contact)
    batch.end[row] = at


@inlined
def _wasted(side: Side) -> int:
    """The pips that Keith's count adds for checkers piled on the low points, and for gaps on the high ones."""
    piles = 2 * max(checkers(side, 0) - 1, 0) + max(checkers(side, 1) - 1, 0) + max(checkers(side, 2) - 3, 0)
    return piles + population(~occupied(side) & 0b111000)


@inlined
def _raw(batch: Batch, at: int, colour: int, side: Side) -> tuple[int, tuple[int, int, int, int, int, int]]:
    """Also the side's places and points, its blots and points as the other side sees them, its pips and those off."""
    held, bar = occupied(side), checkers(side, BAR)
    left, points, blots, blocks, pips, off = held & _POINTS, 0, 0, 0, 25 * bar, CHECKERS - bar
    while left:
        place, left = next_place(left)
        count, first = checkers(side, place), 96 * colour + 4 * place
        at = put(batch, at, first, np.float32(1))
        at = put(batch, at, first + 1, np.float32(count > 1))
        at = put(batch, at, first + 2, np.float32(count > 2))
        at = put(batch, at, first + 3, np.float32(max(count - 3, 0)) / np.float32(2))
        points, blocks = points | (count > 1) << place, blocks | (count > 1) << (23 - place)
        blots, pips, off = blots | (count == 1) << (23 - place), pips + count * (place + 1), off - count
    at = put(batch, at, 192 + colour, bar / 2)
    return put(batch, at, 194 + colour, off * (1 / CHECKERS)), (held, points, blots, blocks, pips, off)


@outlined
def _features(batch: Batch, at: int, first: int, side: Side, own: Any, facing: Any, contact: bool) -> int:
    (held, points, _, _, pips, off), blots, blocks = own, facing[2], facing[3]
    rear, last_enemy, bar = highest(held), 23 - highest(facing[0]), checkers(side, BAR)
    homeward = crossings = trapped = timing = 0
    left = held >> 6 << 6
    while left:
        place, left = next_place(left)
        count = checkers(side, place)
        homeward, crossings = homeward + count * (place - 5), crossings + count * (place // 6)
        trapped += count * max(place - last_enemy + 1, 0)
        timing += (count if place < 17 else max(count - 2, 0)) * (place - 5)
    at = put(batch, at, first, pips * 0.01)
    at = put(batch, at, first + 1, homeward * 0.01)
    at = put(batch, at, first + 2, min(crossings, 12) * 0.125)
    at = put(batch, at, first + 3, min(off, 5) * 0.2)
    at = put(batch, at, first + 4, max(off - 10, 0) * 0.25)
    at = put(batch, at, first + 5, float(off & 1))
    at = put(batch, at, first + 6, rear * (1 / 24))
    if not contact:
        return at
    shots, doubles, loss = (
        _shots(held & _POINTS, bar, blots, blocks) if blots & ((1 << rear) - 1) else (0, 0, 0)
    )
    closed, run, prime = population(blocks >> 18), blocks, 0
    while run:
        run, prime = run & run >> 1, prime + 1
    worst = np.float32(1)
    for place in range(15, BAR + 1):  # wherever a checker may come to be, if it is hit
        worst = min(worst, _ESCAPES[unsigned(blocks >> (place - 12) & 4095)])
    stuck = 1 - _ESCAPES[unsigned((blocks << 12) >> rear & 4095)]
    at = put(batch, at, first + 7, shots * (1 / 24))
    at = put(batch, at, first + 8, doubles * (1 / 18))
    at = put(batch, at, first + 9, loss * (1 / 288))
    at = put(batch, at, first + 10, shots * (1 / 24) * population(points & 63) ** 2 * (1 / 18))
    at = put(batch, at, first + 11, closed * closed * (1 / 36))
    at = put(batch, at, first + 12, min(bar, 1) * closed * closed * (1 / 36))
    at = put(batch, at, first + 13, max(prime - 1, 0) * 0.25)
    at = put(batch, at, first + 14, 1 - worst)
    at = put(batch, at, first + 15, (1 - worst) * (1 - worst))
    at = put(batch, at, first + 16, stuck)
    at = put(batch, at, first + 17, stuck * stuck * population(held >> max(lowest(blocks), 12)) * 0.5)
    at = put(batch, at, first + 18, trapped * 0.01)
    at = put(batch, at, first + 19, timing * 0.02)
    at = put(batch, at, first + 20, (6 - min(lowest(points >> 18), 6)) * (1 / 6))
    return put(batch, at, first + 21, population(blots & ((1 << rear) - 1)) * 0.25)


@inlined
def _shots(held: int, bar: int, blots: int, blocks: int) -> tuple[int, int, int]:
    """Of the 36 rolls: those that reach a blot, those that reach two, and the pips that the best hits cost, in all."""
    free, movers = _POINTS & ~blocks, 1 << BAR if bar else held
    shots = doubles = loss = 0
    for one in range(1, 7):
        first = movers >> one & free
        for two in range(1, one):
            second = movers >> two & free
            onward = ((held | first) >> two if first else 0) | ((held | second) >> one if second else 0)
            hits = (first | second | (onward if bar < 2 else 0)) & blots
            shots, doubles = shots + 2 * (hits != 0), doubles + 2 * (hits & (hits - 1) != 0)
            loss += 2 * (highest(hits) + 1)
        reach = first
        for step in range(1, 4):
            reach |= (held | reach) >> one & free if first and step >= bar else 0
        hits = reach & blots
        shots, doubles, loss = (
            shots + (hits != 0),
            doubles + (hits & (hits - 1) != 0),
            loss + highest(hits) + 1,
        )
    return shots, doubles, loss
