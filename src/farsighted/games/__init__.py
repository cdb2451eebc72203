"""Games of two players, and players for them."""

from farsighted.games.afterstates import AfterstatePlayer
from farsighted.games.minimax import Minimax
from farsighted.games.records import Record, fit_opponent, play
from farsighted.games.tictactoe import TicTacToe

__all__ = ["AfterstatePlayer", "Minimax", "Record", "TicTacToe", "fit_opponent", "play"]
