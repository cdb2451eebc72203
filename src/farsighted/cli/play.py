"""`farsighted play`."""

import enum
import io
import sys
from typing import Annotated, Any

import typer

import farsighted as fs
from farsighted.cli.exits import DONE, INTERRUPTED


class Name(enum.StrEnum):
    tictactoe = "tictactoe"


class Opponent(enum.StrEnum):
    learned = "learned"
    minimax = "minimax"
    random = "random"


def play(
    game: Annotated[Name, typer.Argument(metavar="GAME", help="The game: tictactoe.", case_sensitive=False)],
    side: Annotated[str, typer.Option("--side", metavar="SIDE", help="Yours: X, who starts, or O.")] = "X",
    opponent: Annotated[
        Opponent, typer.Option(help="Whom you play.", case_sensitive=False)
    ] = Opponent.learned,
    seed: Annotated[int | None, typer.Option(metavar="N", min=0, help="Repeat the opponent's play.")] = None,
) -> int:
    """Play a game against the computer."""
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")  # half a character is just another mistyped move
    try:
        from farsighted.problem.game import side_of

        rules = fs.games.TicTacToe()
        human = side_of(rules, side)
        print(f"You are {rules.players[human]}, against the {opponent} player. Type a move, or q to leave.")
        _converse(rules, human, _opponent(rules, opponent, 1 - human, seed), seed)
    except (EOFError, KeyboardInterrupt) as leaving:
        print()
        return DONE if isinstance(leaving, EOFError) else INTERRUPTED
    return DONE


def _opponent(game: "fs.Game", kind: Opponent, side: int, seed: int | None) -> Any:
    if kind is Opponent.random:
        return "uniform"
    perfect = fs.games.Minimax(game)
    if kind is Opponent.minimax:
        return perfect

    def fallible(position: Any) -> dict[Any, float]:
        best, moves = perfect.best_moves(position), list(game.moves(position))
        return {move: 0.5 / len(moves) + 0.5 * (move in best) / len(best) for move in moves}

    # A draw counts for half, or the player would not bother to block once it could no longer win.
    return fs.games.AfterstatePlayer(game, side, score=(1, 0.5, 0), seed=seed).train(fallible)


def _converse(game: "fs.Game", human: int, opponent: Any, seed: int | None) -> None:
    from farsighted.problem.game import Mover, scored
    from farsighted.problem.sampler import Sampler

    rng, computer = Sampler(seed), Mover(game, opponent)
    position = game.start(rng)
    while not game.terminal(position):
        if game.turn(position) == human:
            print(f"\n{game.show(position)}\n")
            moves = {str(move): move for move in game.moves(position)}
            while (typed := input(f"Your move ({game.players[human]}): ").strip()) not in moves:
                if typed.lower() in ("q", "quit", "exit"):
                    return
                print(f"Choose one of {', '.join(moves)}; or q to leave.")
            move = moves[typed]
        else:
            move = computer.move(position, rng)
            print(f"{game.players[1 - human]} plays {move}.")
        position = game.play(position, move, rng)
    result = scored(game, position, human)
    print(f"\n{game.show(position)}\n\n{'You win.' if result > 0 else 'You lose.' if result else 'A draw.'}")
