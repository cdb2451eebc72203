"""Noughts and crosses in the terminal."""

from typing import Any

import farsighted as fs
from farsighted.cli.boards import Seat
from farsighted.cli.boards.talk import ask
from farsighted.problem.game import Mover, scored, side_of
from farsighted.problem.sampler import Sampler

_OPPONENTS = ("learned", "minimax", "random")


def converse(seat: Seat) -> None:
    game, kind = fs.games.TicTacToe(), (seat.opponent or "learned").lower()
    if kind not in _OPPONENTS:
        raise fs.Error(f"--opponent must be one of {', '.join(_OPPONENTS)}, not {seat.opponent!r}.")
    if seat.depth is not None:
        raise fs.Error("--depth does not apply to tictactoe. Try --opponent minimax.")
    human = side_of(game, "X" if seat.side is None else seat.side)
    print(f"You are {game.players[human]}, against the {kind} player. Type a move, or q to leave.")
    rng, computer = Sampler(seat.seed), Mover(game, _opponent(game, kind, 1 - human, seat.seed))
    position = game.start(rng)

    def understood(typed: str) -> Any:
        moves = {str(move): move for move in game.moves(position)}
        if typed not in moves:
            raise fs.Error(f"Choose one of {', '.join(moves)}; or q to leave.")
        return moves[typed]

    while not game.terminal(position):
        if game.turn(position) == human:
            print(f"\n{game.show(position)}\n")
            move = ask(f"Your move ({game.players[human]}): ", understood)
        else:
            move = computer.move(position, rng)
            print(f"{game.players[1 - human]} plays {move}.")
        position = game.play(position, move, rng)
    result = scored(game, position, human)
    print(f"\n{game.show(position)}\n\n{'You win.' if result > 0 else 'You lose.' if result else 'A draw.'}")


def _opponent(game: "fs.Game", kind: str, side: int, seed: int | None) -> Any:
    if kind == "random":
        return "uniform"
    perfect = fs.games.Minimax(game)
    if kind == "minimax":
        return perfect

    def fallible(position: Any) -> dict[Any, float]:
        best, moves = perfect.best_moves(position), list(game.moves(position))
        return {move: 0.5 / len(moves) + 0.5 * (move in best) / len(best) for move in moves}

    # A draw counts for half, or the player would not bother to block once it could no longer win.
    return fs.games.AfterstatePlayer(game, side, score=(1, 0.5, 0), seed=seed).train(fallible)
