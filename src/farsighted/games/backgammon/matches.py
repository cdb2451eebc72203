"""Backgammon matches."""

import random
from collections.abc import Callable
from typing import Any

from farsighted._core.checks import check_whole
from farsighted._core.errors import ModelError
from farsighted.games.backgammon import positions
from farsighted.games.backgammon.player import MAX_LOOKAHEAD, Player
from farsighted.games.backgammon.positions import Board
from farsighted.games.matches import Match, played
from farsighted.games.player import check_function

_LONGEST = 100_000  # turns


def match(
    player: Any, opponent: Any, games: int = 1_000, *, lookahead: int = 0, seed: int | None = None,
    progress: Callable[[int], None] | None = None,
) -> Match:  # fmt: skip
    """Pairs of games on the same dice, with the sides swapped. `lookahead` is for the first player.

    A side is a `Player`, "random", or a function from a position ID and the dice to the ID after its play.
    """
    chance = random.Random(None if seed is None else check_whole("seed", seed))
    movers = (
        _mover(player, check_whole("lookahead", lookahead, 0, MAX_LOOKAHEAD), chance),
        _mover(opponent, 0, chance),
    )

    def pair(_: int) -> tuple[int, int]:
        dice = chance.getrandbits(64)
        return _game(movers, random.Random(dice)), -_game(movers[::-1], random.Random(dice))

    return played(pair, games, progress)


def roll(dice: random.Random, first: bool) -> tuple[int, int]:
    """The first roll is never a double."""
    one, two = dice.sample(range(6), 2) if first else divmod(dice.randrange(36), 6)
    return one + 1, two + 1


def _game(movers: tuple[Any, ...], dice: random.Random) -> int:
    """The points of the side that begins."""
    board = positions.board_of(positions.START)
    for turn in range(_LONGEST):
        board = movers[turn % 2](board, *roll(dice, turn == 0))
        if board[1] == (0, 0):
            return positions.worth(board) * (1 if turn % 2 else -1)
    raise ModelError(f"A game did not end in {_LONGEST:,} turns.")


def _mover(side: Any, lookahead: int, chance: random.Random) -> Callable[[Board, int, int], Board]:
    def asked(board: Board, one: int, two: int) -> Board:
        position = positions.id_of(board)
        answer = positions.board_of(text := side(position, (one, two)))
        if answer not in map(positions.after, positions.legal_rows(board, one, two)):
            raise ModelError(f"From {position} with {one}-{two}, no legal play leads to {text}.")
        return answer

    if isinstance(side, Player):
        return lambda board, one, two: side.choose(board, one, two, lookahead)
    if isinstance(side, str) and side == "random":
        return lambda *situation: positions.after(chance.choice(positions.legal_rows(*situation)))
    check_function(side, "'random'")
    return asked
