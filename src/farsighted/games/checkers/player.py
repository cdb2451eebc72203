"""The checkers player, and matches between players."""

import copy
import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from farsighted._core.checks import check_number
from farsighted._core.errors import ModelError
from farsighted.games.checkers.board import Board
from farsighted.games.checkers.features import COUNT, FEATURES
from farsighted.games.matches import Match
from farsighted.games.samuel import Searcher, contest

DEPTH = 8  # of play, unless asked


@dataclass(eq=False, repr=False)
class Player(Searcher):
    """Alpha-beta search over a weighted sum of `FEATURES`.

    A new one has every weight at 0, and so knows only the rules; `Player.load()` gives the trained one.
    `depth` is that of its searches in training, and a share `epsilon` of its moves there explore.
    """

    depth: int = 4
    trace_decay: float = 0.8
    epsilon: float = 0.03
    seed: int | None = None
    kind = "checkers"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._prepare(np.zeros(2 * COUNT), np.full(2 * COUNT, 100.0))

    @classmethod
    def material(cls, king: float = 1.5) -> Self:
        """The player that only counts pieces, where a king is worth so many men."""
        player = cls()
        player._weights.reshape(2, COUNT)[:, :2] = 0.25, 0.25 * check_number("king", king, 0, 100)
        return player

    @property
    def weights(self) -> dict[str, tuple[float, float]]:
        """Each feature's weight on a full board and on an empty one. It slides between them as pieces go."""
        return dict(zip(FEATURES, zip(*self._weights.reshape(2, COUNT).tolist(), strict=True), strict=True))

    def move(self, position: str | Board, depth: int = DEPTH, *, seed: int | None = None) -> str:
        """The best move, such as 11-15. Ties fall at random. Given a `Board`, it also sees repetitions coming."""
        board = _board(position)
        best = self._best(board, depth, seed)[0]
        return board.moves()[best]

    def value(self, position: str | Board, depth: int = DEPTH) -> float:
        """The result that the side to move can expect, from -1 for a loss to 1 for a win."""
        board = _board(position)
        return self._best(board, depth, 0)[1] if board.result is None else -abs(board.result) + 0.0

    def _sit(self, chance: random.Random) -> Board:
        return Board()


def _board(position: str | Board) -> Board:
    """A search writes in its board, so it gets one that no other thread has."""
    return copy.copy(position) if isinstance(position, Board) else Board(position)


def match(
    player: Any, opponent: Any = "material", games: int = 200, *, depth: int = 4, opponent_depth: int | None = None,
    opening: int = 4, seed: int | None = None, progress: Callable[[int], None] | None = None,
) -> Match:  # fmt: skip
    """Pairs of games that begin with the same `opening` random moves, with the colours swapped.

    A side is a `Player`, "material", "random", or a function from a `Board` to its move.
    """
    sides = [Player.material() if side == "material" else side for side in (player, opponent)]
    if any(isinstance(side, Searcher) and not isinstance(side, Player) for side in sides):
        raise ModelError("A side is a player of another game, and not an fs.games.checkers.Player.")
    depths = depth, depth if opponent_depth is None else opponent_depth
    return contest(lambda _: Board(), sides, depths, games, opening, seed, progress)
