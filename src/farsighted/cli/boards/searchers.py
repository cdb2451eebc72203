"""A game in the terminal against a player that searches."""

import random
from collections.abc import Sequence
from typing import Any

from farsighted._core.checks import check_whole
from farsighted._core.errors import Error
from farsighted.cli.boards.talk import ask
from farsighted.games.alphabeta import MAX_DEPTH


def depth_among(depth: int | None, default: int) -> int:
    return check_whole("--depth", default if depth is None else depth, 1, MAX_DEPTH)


def play_out(
    board: Any, names: Sequence[str], human: int, computer: Any, depth: int, seed: int | None
) -> None:
    """`computer` is a player, or "random"."""
    chance = random.Random(seed)

    def choice() -> str:
        if computer == "random":
            return chance.choice(board.moves())
        return computer.move(board, depth, seed=chance.getrandbits(64))

    def understood(typed: str) -> None:
        if typed.lower() in ("?", "help"):
            raise Error(f"The moves are {', '.join(board.moves())}.")
        if typed.lower() == "hint":
            raise Error(f"In your place, the computer would play {choice()}.")
        board.play(typed)

    print(f"You are {names[human]}. Type a move; ? to list the moves; hint; or q to leave.")
    while board.result is None:
        if board.turn == human:
            print(f"\n{board.show(human)}\n")
            ask(f"Your move, such as {board.moves()[0]}: ", understood)
        else:
            board.play(move := choice())
            print(f"The computer plays {move}.")
    won = -board.result if human else board.result
    print(f"\n{board.show(human)}\n\n{'You win.' if won > 0 else 'You lose.' if won else 'A draw.'}")
