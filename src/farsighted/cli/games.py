"""`farsighted play`, `match` and `hint`."""

import io
import sys
from pathlib import Path
from typing import Annotated

import typer

import farsighted as fs
from farsighted.cli.boards import GAMES, Contest, Seat, part_of
from farsighted.cli.exits import DONE, INTERRUPTED, say

_OPPONENT = (
    "learned, a trained player's file, or random; also material in checkers and chess; tight, loose or bluffing in "
    "poker; minimax in tictactoe."
)
Opponent = Annotated[str | None, typer.Option(metavar="NAME|FILE", help=_OPPONENT, show_default=False)]
Player = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="A trained player, in place of the shipped one.", show_default=False),
]
Depth = Annotated[
    int | None,
    typer.Option(
        "--depth", "--lookahead", metavar="N", min=0, help="Moves or rolls to look ahead.", show_default=False
    ),
]
Seed = Annotated[
    int | None, typer.Option(metavar="N", min=0, help="Repeat what is random.", show_default=False)
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object in place of the summary.")]


def play(
    game: Annotated[str, typer.Argument(metavar="GAME", help=f"tictactoe, {GAMES}.", show_default=False)],
    side: Annotated[str | None, typer.Option("--side", metavar="SIDE", help="Yours; by default, who begins.")] = None,
    opponent: Opponent = None, depth: Depth = None, seed: Seed = None,
) -> int:  # fmt: skip
    """Play a game against the computer."""
    from farsighted.cli.boards.talk import Left

    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")  # half a character is just another mistyped move
    try:
        part_of(game, "converse", "play")(Seat(game, side, opponent, depth, seed))
    except Left:
        return DONE
    except (EOFError, KeyboardInterrupt) as leaving:
        print()
        return DONE if isinstance(leaving, EOFError) else INTERRUPTED
    return DONE


def match(
    game: Annotated[str, typer.Argument(metavar="GAME", help=f"{GAMES}.", show_default=False)],
    player: Player = None, opponent: Opponent = None,
    games: Annotated[int | None, typer.Option(metavar="N", min=1, help="How many to play.", show_default=False)] = None,
    depth: Depth = None, seed: Seed = None, json: Json = False,
) -> int:  # fmt: skip
    """Play two computer players against each other, and give the score with its interval."""
    from farsighted.cli import progress
    from farsighted.report.json import dumps

    contest, code = Contest(game, None if player is None else str(player), opponent, games, depth, seed), DONE
    with progress.shown() as tell:
        try:
            result = part_of(game, "match", "match")(
                contest, tell and (lambda done: tell(f"Played {done:,} games"))
            )
        except fs.Interrupted as stop:
            result, code = stop.solution, INTERRUPTED
    print(dumps(result.to_dict()) if json else result, flush=True)
    if code == INTERRUPTED:
        say("Interrupted: these are the games so far.")
    return code


def hint(
    game: Annotated[str, typer.Argument(metavar="GAME", help="backgammon.", show_default=False)],
    position: Annotated[str, typer.Argument(metavar="ID", help="A GNU Backgammon position ID.", show_default=False)],
    dice: Annotated[tuple[int, int], typer.Argument(metavar="DIE DIE", help="The roll.", show_default=False)],
    player: Player = None, depth: Depth = None,
    top: Annotated[int | None, typer.Option(metavar="N", min=1, help="List only the best N plays.")] = None,
    json: Json = False,
) -> int:  # fmt: skip
    """Rank the plays of a backgammon roll, with their chances."""
    table = part_of(game, "hint_table", "hint")
    hints = fs.games.backgammon.Player.load(player).hint(position, dice, depth or 0)[:top]
    if json:
        from farsighted.report.json import dumps

        plays = [one._asdict() | {"chances": one.chances._asdict()} for one in hints]
        print(dumps({"position": position, "dice": dice, "plays": plays}), flush=True)
    else:
        print(
            f"{fs.games.backgammon.show(position)}\n\nX to play {dice[0]}-{dice[1]}:\n{table(hints)}",
            flush=True,
        )
    return DONE
