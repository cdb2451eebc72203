"""Perfect play, by searching to the end of the game."""

import math
from typing import Any

from farsighted._core.errors import ModelError
from farsighted.problem.branches import Branches, Continuous
from farsighted.problem.game import Game, as_game, ask, legal_moves, scored, turn_of

_TIE = 1e-12  # of the largest outcome met, since sums over chance are rounded


class Minimax:
    """The player that assumes the best reply, and averages over chance. Each position is searched once.

    Called with a position, it gives equal probabilities to the moves that tie.
    """

    def __init__(self, game: Game, max_positions: int = 2_000_000) -> None:
        self.game, self._max_positions = as_game(game), max_positions
        self._values: dict[Any, float] = {}
        self._open: set[Any] = set()
        self._largest = 0.0

    def value(self, position: Any = None) -> float:
        """Player 0's expected outcome with perfect play by both; by default, from the start."""
        return self._mean("start") if position is None else self._search(position)

    def q(self, position: Any) -> dict[Any, float]:
        """What each move is worth to the player who makes it."""
        if ask(self.game, "terminal", position):
            return {}
        sign = 1 - 2 * turn_of(self.game, position)
        moves = legal_moves(self.game, position)
        return {move: sign * self._mean("play", position, move) + 0.0 for move in moves}

    def best_moves(self, position: Any) -> list[Any]:
        """Every move that ties for the best."""
        q = self.q(position)
        bar = max(q.values(), default=0.0) - _TIE * self._largest
        return [move for move, worth in q.items() if worth >= bar]

    def __call__(self, position: Any) -> dict[Any, float] | None:
        best = self.best_moves(position)
        return dict.fromkeys(best, 1 / len(best)) if best else None

    def _mean(self, method: str, *args: Any) -> float:
        try:
            branches = list(Branches().walk(ask, self.game, method, *args))
            return math.fsum([chance * self._search(after) for chance, after in branches])
        except Continuous as error:
            raise self._refusal(f"it makes a continuous draw, rng.{error}") from None
        except RecursionError:
            raise self._refusal("its games are too long") from None

    def _search(self, position: Any) -> float:
        if position in self._values:
            return self._values[position]
        if position in self._open:
            raise self._refusal(f"position {position!r:.200} can come round again")
        if len(self._values) >= self._max_positions:
            raise self._refusal(f"it has over max_positions={self._max_positions:,} positions")
        self._open.add(position)
        try:
            if q := self.q(position):
                value = (1 - 2 * turn_of(self.game, position)) * max(q.values()) + 0.0
            else:
                value = scored(self.game, position)
                self._largest = max(self._largest, abs(value))
        finally:
            self._open.remove(position)
        self._values[position] = value
        return value

    def _refusal(self, reason: str) -> ModelError:
        return ModelError(f"Minimax cannot search {type(self.game).__name__} to the end: {reason}.")
