"""The ways to draw that the computer's players weigh, out of the 32 that the rules allow."""

from farsighted._core.bits import highest, population
from farsighted._core.jit import inlined
from farsighted.games.poker.cards import FACE, PAIR, STRAIGHT, SUIT, faces_of, outs, repeated, worth

TO_FLUSH, TO_STRAIGHT, WAYS = 6, 7, 8  # ways 0 to 5 throw away so many of the lowest odd cards


@inlined
def odd_cards(hand: int) -> int:
    """Those that are no part of a pair or better."""
    return (
        0 if worth(hand) >> 26 >= STRAIGHT and not repeated(hand)[0] else hand & ~(repeated(hand)[0] * FACE)
    )


@inlined
def off_suit(hand: int) -> int:
    """The card that spoils a flush, if there is just one; or else 0."""
    for at in range(0, 64, 16):
        if population(hand & ~(SUIT << at)) == 1:
            return hand & ~(SUIT << at)
    return 0


@inlined
def off_run(hand: int) -> tuple[int, int]:
    """The card to give up for the best chance of a straight, and how many faces would make it. Or 0 and 0."""
    best = most = 0
    if worth(hand) >> 26 <= PAIR and outs(hand):
        left = hand
        while left:
            card = left & -left
            left ^= card
            ways = outs(hand ^ card)
            if ways > most or (ways == most and best and faces_of(card) < faces_of(best)):
                best, most = card, ways
    return best, most


@inlined
def open_ways(hand: int) -> int:
    """A bit for each way. Only a draw to a flush or a straight may break a pair, and none breaks anything better."""
    ways = (2 << population(odd_cards(hand))) - 1
    if worth(hand) >> 26 <= PAIR:
        ways |= int(off_suit(hand) > 0) << TO_FLUSH | int(off_run(hand)[0] > 0) << TO_STRAIGHT
    return ways


@inlined
def discards(hand: int, way: int) -> int:
    if way >= TO_FLUSH:
        return off_suit(hand) if way == TO_FLUSH else off_run(hand)[0]
    odd = odd_cards(hand)
    for _ in range(population(odd) - way):
        odd &= ~(FACE << highest(faces_of(odd)))
    return odd
