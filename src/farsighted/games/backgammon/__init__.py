"""Cubeless backgammon, learned by self-play as in Tesauro's TD-Gammon. Positions are GNU Backgammon's IDs."""

from farsighted.games.backgammon.matches import match
from farsighted.games.backgammon.player import Chances, Hint, Player
from farsighted.games.backgammon.positions import START, plays, points, show

__all__ = ["START", "Chances", "Hint", "Player", "match", "plays", "points", "show"]
