"""Games of two players, and players for them. A large game is imported on first use."""

import importlib
from typing import TYPE_CHECKING, Any

from farsighted.games.afterstates import AfterstatePlayer
from farsighted.games.minimax import Minimax
from farsighted.games.records import Record, fit_opponent, play
from farsighted.games.tictactoe import TicTacToe

if TYPE_CHECKING:
    from farsighted.games import backgammon, checkers, poker, spiel

_LARGE = ["backgammon", "checkers", "poker", "spiel"]
__all__ = [
    "AfterstatePlayer",
    "Minimax",
    "Record",
    "TicTacToe",
    "backgammon",
    "checkers",
    "fit_opponent",
    "play",
    "poker",
    "spiel",
]


def __getattr__(name: str) -> Any:
    if name not in _LARGE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")


def __dir__() -> list[str]:
    return __all__
