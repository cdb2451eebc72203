"""Chess: its features, its captures, and its notation."""

import re
from typing import Any

import numpy as np

from farsighted._core.errors import ModelError
from farsighted.games.spiel.chess_features import NAMES, PIECES, WORTHS, describe
from farsighted.games.spiel.loading import library, short_name
from farsighted.games.spiel.views import View

_PAWN = 0.25  # a pawn up is worth the tanh of this
_KING = 100  # pawns, in the ordering of captures
_FEN = re.compile(
    r"(?i:[kqrbnp1-8]+/){7}(?i:[kqrbnp1-8]+) [wb] (-|(?i:[kqa-h]{1,4})) (-|[a-h][36])( \d{1,4} \d{1,4})?"
)
_CASTLING = 64 * 73  # the first action that is not one piece's move
_ANY_CAPTURE = 2  # so many plies past the horizon; after that, only recaptures


class Chess(View):
    def __init__(self, game: Any) -> None:
        super().__init__(game)
        self.depth, self._worths = 3, np.repeat([_KING, *WORTHS[1:]], 2).astype(np.float32)
        self._planes, self._routes = self._tensor[: 12 * 64].reshape(12, 64), dict[int, tuple[int, int]]()
        self._chess, self._inputs = library().chess, np.zeros(len(NAMES))

    def names(self) -> list[str]:
        return list(NAMES)

    def prior(self) -> tuple[Any, Any]:
        worths = dict(zip(PIECES, WORTHS, strict=True))
        return np.array([_PAWN * worths.get(name, 0) for name in NAMES]), np.full(len(NAMES), 300.0)

    def inputs(self, state: Any, side: int, before: int) -> Any:
        describe(self._look(state), side, self._inputs)
        return self._inputs.copy()

    def adopt(self, weights: Any) -> None:
        self._weights = weights

    def score(self, state: Any, side: int, before: int) -> float:
        describe(self._look(state), side, self._inputs)
        return float(self._inputs.dot(self._weights))

    def _route(self, state: Any, action: int, mover: int) -> tuple[int, int]:
        """The squares that a move leaves and reaches, which depend only on its number and its colour."""
        if (route := self._routes.get(2 * action + mover)) is None:
            move = self._chess.action_to_move(action, state.board())
            begin, end = move.from_square, move.to_square
            route = self._routes[2 * action + mover] = 8 * begin.y + begin.x, 8 * end.y + end.x
        return route

    def _gains(self, state: Any, actions: list[int], only: int | None = None) -> dict[int, float]:
        """For captures and promotions: the most valuable victim first, by the least valuable attacker."""
        self._look(state)
        worths, mover, gains = self._worths.dot(self._planes).tolist(), state.current_player(), {}
        for action in actions:
            if action < _CASTLING:
                begin, end = self._route(state, action, mover)
                gain = worths[end] + 8 * (worths[begin] == 1 and not 8 <= end < 56)
                if gain and only in (None, end):
                    gains[action] = gain - worths[begin] / 128
        return gains

    def ordered(self, state: Any, depth: int, last: int) -> list[int]:
        actions, only = state.legal_actions(), None
        if depth <= -_ANY_CAPTURE:
            only = self._routes[2 * last + 1 - state.current_player()][1]
        gains = self._gains(state, actions, only)
        loud = sorted(gains, key=gains.__getitem__, reverse=True)
        return loud + [action for action in actions if action not in gains] if depth > 0 else loud

    def quiet(self, state: Any, best: int) -> bool:
        return not self._gains(state, [best])

    def show(self, state: Any, below: int) -> str:
        rows = _ranks(str(state))
        way = 1 if below else -1
        lines = [f"{8 - i} | {' '.join(row[::way])}" for i, row in enumerate(rows)][::way]
        return "\n".join([*lines, f"  +{'-' * 16}", f"    {' '.join('abcdefgh'[::way])}"])

    def spellings(self, state: Any, action: int) -> list[str]:
        name, long = (
            state.action_to_string(action),
            self._chess.action_to_move(action, state.board()).to_lan(),
        )
        bare = name.rstrip("+#")
        short = bare.replace("x", "").replace("=", "").replace("O", "0")
        return [name, bare, short, long, f"{long[:2]}-{long[2:]}"]

    def cased(self, typed: str) -> bool:
        return bool(re.match("Bx?[a-h]", typed))  # a bishop, and not the pawn on the b file

    def state_of(self, position: str | None) -> Any:
        if position is None:
            return self.game.new_initial_state()

        def wrong(cause: str) -> ModelError:
            return ModelError(f"{position!r:.120} is not a chess position: {cause}.")

        text = " ".join(position.split())
        if not _FEN.fullmatch(text) or {len(rank) for rank in _ranks(text)} != {8}:
            raise wrong("write it as FEN, such as '7k/8/8/8/8/8/8/K1Q5 w - - 0 1'")
        squares = "".join(_ranks(text))
        if not squares.count("K") == squares.count("k") == 1:
            raise wrong("each side needs one king")
        if "p" in (squares[:8] + squares[-8:]).lower():
            raise wrong("a pawn stands on the first or last rank")
        mover, _, passed = text.split()[1:4]
        if passed != "-":  # OpenSpiel fails on a wrong one only when the capture is tried
            file = squares["abcdefgh".index(passed[0]) :: 8]
            if mover + passed[1] + (file[1:4] if mover == "w" else file[4:7]) not in ("w6..p", "b3P.."):
                raise wrong(f"no pawn has just passed its en passant square, {passed}")
        try:
            state = self.game.new_initial_state(text)
        except (RuntimeError, ValueError, LookupError):
            raise wrong("its castling rights or en passant square do not fit the board") from None
        if max(self._gains(state, state.legal_actions()).values(), default=0) > _KING / 2:
            raise wrong("the side that has just moved is in check")
        return state


def _ranks(fen: str) -> list[str]:
    """From the eighth down, with a dot for each empty square."""
    return re.sub("[1-8]", lambda gap: "." * int(gap[0]), fen.split()[0]).split("/")


def view_of(game: Any) -> View:
    return (Chess if short_name(game) == "chess" else View)(game)
