"""Checkers (English draughts), learned by Samuel's method. Squares run from 1 to 32; positions are PDN's FEN."""

from farsighted.games.checkers.board import Board, perft
from farsighted.games.checkers.features import FEATURES
from farsighted.games.checkers.notation import START
from farsighted.games.checkers.player import Player, match

__all__ = ["FEATURES", "START", "Board", "Player", "match", "perft"]
