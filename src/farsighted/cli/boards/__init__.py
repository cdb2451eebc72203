"""Each game's side of the commands, in a module that is imported when the game is named.

A module has `converse(seat)` for `play`, a `Learner` for `train`, and `match(contest, progress)` for `match`.
"""

import importlib
from dataclasses import dataclass
from typing import Any

from farsighted._core.errors import Error, suggest

_MODULES = {name: name for name in ("backgammon", "checkers", "poker", "tictactoe", "jobshop")}
_MODULES |= {"draughts": "checkers", "chess": "spiel"}
GAMES = "backgammon, checkers, poker, chess, or spiel:NAME for a game of OpenSpiel"


@dataclass(frozen=True)
class Seat:
    """What the user asked of `play`. None leaves the game's default."""

    game: str
    side: str | None
    opponent: str | None  # a name, or a trained player's file
    depth: int | None
    seed: int | None


@dataclass(frozen=True)
class Contest:
    """What the user asked of `match`. None leaves the game's default."""

    game: str
    player: str | None  # a trained player's file
    opponent: str | None
    games: int | None
    depth: int | None
    seed: int | None


def part_of(game: str, name: str, command: str) -> Any:
    """What a game's module offers under this name."""
    if game.lower() in ("elevator", "elevators") and command == "train":
        return getattr(importlib.import_module("farsighted.cli.elevator"), name)
    key = "chess" if game.startswith("spiel:") else game.lower()
    if key not in _MODULES:
        known = [*_MODULES, *["elevator"] * (command == "train")]
        raise Error(f"There is no game {game!r}.{suggest(game, known) or f' Choose {GAMES}.'}")
    module = importlib.import_module(f"{__name__}.{_MODULES[key]}")
    if not hasattr(module, name):
        raise Error(f"`farsighted {command}` does not apply to {game}.")
    return getattr(module, name)
