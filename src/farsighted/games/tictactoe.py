"""Tic-tac-toe, or noughts and crosses."""

import functools

from farsighted.problem.draws import Draws
from farsighted.problem.game import Game

_LINES = [
    slice(*ends) for ends in ((0, 3), (3, 6), (6, 9), (0, 9, 3), (1, 9, 3), (2, 9, 3), (0, 9, 4), (2, 7, 2))
]


class TicTacToe(Game):
    """A position is the nine squares, row by row, such as 'X...O....'. A move is a square, from 1 to 9."""

    players = ("X", "O")

    def start(self, rng: Draws | None = None) -> str:
        return "." * 9

    def turn(self, position: str) -> int:
        return 1 - position.count(".") % 2

    def moves(self, position: str) -> list[int]:
        return [square for square, mark in enumerate(position, 1) if mark == "."]

    def play(self, position: str, move: int, rng: Draws | None = None) -> str:
        if not 1 <= move <= 9 or position[move - 1] != ".":
            raise ValueError(f"square {move} is not free")
        return position[: move - 1] + self.players[self.turn(position)] + position[move:]

    def terminal(self, position: str) -> bool:
        return "." not in position or _winner(position) != 0

    def outcome(self, position: str) -> int:
        return _winner(position)

    def show(self, position: str) -> str:
        """The board, with each free square's number."""
        cells = [f" {square if mark == '.' else mark} " for square, mark in enumerate(position, 1)]
        return "\n---+---+---\n".join("|".join(cells[line]).rstrip() for line in _LINES[:3])


@functools.cache
def _winner(position: str) -> int:
    lines = [position[line] for line in _LINES]
    return ("XXX" in lines) - ("OOO" in lines)
