"""The player for a game of OpenSpiel, and matches between players."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from farsighted._core.errors import ModelError
from farsighted.games.matches import Match
from farsighted.games.samuel import Searcher, contest
from farsighted.games.spiel.board import Board
from farsighted.games.spiel.chess import view_of
from farsighted.games.spiel.loading import loaded, same


@dataclass(eq=False, repr=False)
class Player(Searcher):
    """Alpha-beta search over a linear evaluation. `Player.load()` gives the trained one for chess.

    A new one counts material in chess, and elsewhere knows only the wins and losses that its search reaches.
    `depth` is that of its searches in training, and a share `epsilon` of its moves there explore.
    """

    game: str = "chess"
    depth: int = 2
    trace_decay: float = 0.7
    epsilon: float = 0.05
    seed: int | None = None
    kind = "spiel"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.game = str(self.game)
        self._prepare(*view_of(loaded(self.game)).prior())

    @property
    def weights(self) -> dict[str, float]:
        """By the name of each input."""
        return dict(zip(view_of(loaded(self.game)).names(), self._weights.tolist(), strict=True))

    def move(self, position: Any = None, depth: int | None = None, *, seed: int | None = None) -> str:
        """The name of the best move. Ties fall at random.

        A position is a `Board`, a `Position`, a state of OpenSpiel, or in chess FEN; by default, the start.
        """
        board = Board(self.game, position, seed=seed)
        best = self._best(board, _depth(board, depth), seed)[0]
        return board.moves()[best]

    def action(self, position: Any = None, depth: int | None = None, *, seed: int | None = None) -> int:
        """As `move`, but OpenSpiel's number for it. So a player is also an opponent for `Spiel.against`."""
        board = Board(self.game, position, seed=seed)
        return board._actions[self._best(board, _depth(board, depth), seed)[0]]

    def __call__(self, position: Any) -> int:
        return self.action(position, seed=0)  # an opponent must be a fixed one

    def value(self, position: Any = None, depth: int | None = None) -> float:
        """The result that player 0 can expect, from -1 to 1."""
        board = Board(self.game, position, seed=0)
        if board.result is not None:
            return board.result
        return (1 - 2 * board.turn) * self._best(board, _depth(board, depth), 0)[1] + 0.0

    def _sit(self, chance: random.Random) -> Board:
        return Board(self.game, seed=chance.getrandbits(64))

    def __repr__(self) -> str:
        return f"<Player: {self.game}, after {self.episodes:,} games>"


def _depth(board: Board, depth: int | None) -> int:
    return board._view.depth if depth is None else depth


def playing(game: str, side: Any) -> Any:
    """The side itself, if it can play this game; and for "material" or "untrained", a new player."""
    if isinstance(side, str) and side in ("material", "untrained"):
        return Player(game)
    if isinstance(side, Searcher) and not (
        isinstance(side, Player) and same(loaded(side.game), loaded(game))
    ):
        raise ModelError(f"That player learned {getattr(side, 'game', side.kind)}, and not {game}.")
    return side


def match(
    player: Player, opponent: Any = "untrained", games: int = 20, *, depth: int = 1, opponent_depth: int | None = None,
    opening: int = 2, seed: int | None = None, progress: Callable[[int], None] | None = None,
) -> Match:  # fmt: skip
    """Pairs of games with the same `opening` random moves and the same dice, with the sides swapped.

    The opponent is a `Player`, "untrained" (or "material"), "random", or a function from a `Board` to its move.
    """
    if not isinstance(player, Player):
        raise ModelError(f"The first side must be an fs.games.spiel.Player, not {player!r:.60}.")
    depths = depth, depth if opponent_depth is None else opponent_depth
    return contest(
        player._sit, [player, playing(player.game, opponent)], depths, games, opening, seed, progress
    )
