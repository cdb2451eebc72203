"""The scripted players: the least hands with which they bet and call, and how often they bluff."""

from typing import Any, NamedTuple

import numpy as np

from farsighted._core.bits import population
from farsighted._core.jit import inlined, outlined
from farsighted.games.poker import draws
from farsighted.games.poker.cards import FACES, HIGH, grade, worth
from farsighted.games.poker.rules import (
    BETS,
    CALL,
    CAP,
    CLOSING,
    DRAW,
    DRAWING,
    DREW,
    FOLD,
    OPENING_BETS,
    RAISE,
    SEAT,
    STAGE,
)  # fmt: skip

_RUNGS = 9
_KINDS = ("high", "pair", "two", "trips", "straight", "flush", "full", "quads", "best", "never")
_QUEEN = FACES.index("Q")


class Script(NamedTuple):
    least: (
        Any  # the grade to raise and to call: by round, by which of those, and by the strength shown so far
    )
    bluffs: Any  # with no pair, the chance to bet and to raise a first bet: by round
    snows: bool  # stands pat with no pair, to feign a made hand


def _script(*ladders: str, bluffs: tuple[float, ...] = (0, 0, 0, 0), snows: bool = False) -> Script:
    """A rung such as two:J is two pair, jacks up. The last rung of a ladder stands for all above it."""
    least = np.zeros((4, _RUNGS), np.int64)
    for row, ladder in zip(least, ladders, strict=True):
        for at, rung in enumerate(ladder.split()):
            kind, _, face = rung.partition(":")
            row[at:] = 13 * _KINDS.index(kind) + FACES.index(face or "2")
    return Script(least.reshape(2, 2, _RUNGS), np.array(bluffs, float).reshape(2, 2), snows)


SCRIPTS = {
    "tight": _script(
        "pair:8 pair:A trips trips:J", "high pair:7 pair:J two two:J",
        "pair:9 pair:A two:J trips trips:T straight flush full", "high high pair:9 pair:J pair:A two:J two:A trips",
        bluffs=(0.03, 0, 0.03, 0),
    ),
    "loose": _script(
        "pair:3 pair:Q two:T trips", "high high:K pair pair:8",
        "pair:5 pair:J two two:Q trips trips:J straight full", "high high high:A pair pair:8 pair:J pair:A two",
        bluffs=(0.08, 0, 0.08, 0),
    ),
    "bluffing": _script(
        "pair:6 pair:K two:J trips:8", "high pair:3 pair:9 pair:A two",
        "pair:8 pair:K two:8 two:A trips:6 straight flush full", "high high pair:5 pair:8 pair:Q two two:J two:A",
        bluffs=(0.4, 0.12, 0.55, 0.12),
    ),
    "calling": _script("never", "high", "never", "high"),
    "wild": _script("high", "high", "high", "high", snows=True),
}  # fmt: skip


@inlined
def _usual_draw(hand: int) -> int:
    """Keep what is made; or else draw to a flush or an open straight; or else keep up to two cards above a jack."""
    value = worth(hand)
    if value >> 26 != HIGH:
        return population(draws.odd_cards(hand))
    if draws.off_suit(hand):
        return draws.TO_FLUSH
    if draws.off_run(hand)[1] > 1:
        return draws.TO_STRAIGHT
    return 5 - max(min(population(value >> (13 + _QUEEN)), 2), 1)


@outlined
def follow(script: Script, hand: int, table: Any, chances: Any) -> None:
    """Write the chance of each option into `chances`, which are 0."""
    if table[STAGE] == DRAWING:
        chances[DRAW + (0 if script.snows and worth(hand) >> 26 == HIGH else _usual_draw(hand))] = 1
        return
    late, bets, held = int(table[STAGE] == CLOSING), table[BETS], grade(worth(hand))
    shown = bets
    if late:  # a big bet counts double, and so does standing pat
        pat = table[DREW + 1 - table[SEAT]] == 0
        shown = min(2 * bets + min(table[OPENING_BETS], 2) + 2 * pat, _RUNGS - 1)
    hopeful = not late and bets == 1 and _usual_draw(hand) >= draws.TO_FLUSH
    stays = bets == 0 or hopeful or held >= script.least[late, 1, shown]
    bluff = script.bluffs[late, bets] if held < 13 and bets < 2 else 0.0
    chances[RAISE] = 1.0 if bets < CAP and held >= script.least[late, 0, shown] else bluff
    chances[CALL if stays else FOLD] = 1 - chances[RAISE]
