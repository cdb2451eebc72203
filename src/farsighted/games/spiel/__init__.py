"""OpenSpiel's games for two, such as chess: as an `fs.Game`, and with alpha-beta search and Samuel's learning."""

from farsighted.games.spiel.adapter import Position, Spiel
from farsighted.games.spiel.board import Board
from farsighted.games.spiel.player import Player, match

__all__ = ["Board", "Player", "Position", "Spiel", "match"]
