"""`farsighted train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import farsighted as fs
from farsighted.cli.boards import GAMES, part_of
from farsighted.cli.exits import DONE, INTERRUPTED, say
from farsighted.cli.games import Json, Seed

_SECONDS = 60


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


def train(
    game: Annotated[str, typer.Argument(metavar="GAME", help=f"{GAMES}.", show_default=False)],
    out: Annotated[Path | None, _option("FILE", "The .fsz file to keep the player in, every 20 seconds.")] = None,
    seconds: Annotated[float | None, _option("S", f"Stop after S seconds; by default, {_SECONDS}.")] = None,
    games: Annotated[int | None, _option("N", "Stop after N more games.")] = None,
    resume: Annotated[Path | None, _option("FILE", "Go on from a saved player; and without --out, save there.")] = None,
    settings: Annotated[list[str] | None, _option("NAME=VALUE", "A setting. Repeatable.", "--with")] = None,
    seed: Seed = None, json: Json = False,
) -> int:  # fmt: skip
    """Train a player, and save it."""
    from farsighted.cli import progress
    from farsighted.report.json import dumps

    if (out := out or resume) is None:
        raise fs.Error("Say where to save the player, as in --out player.fsz.")
    if not out.name.lower().endswith((".fsz", ".fsz.gz")):
        raise fs.Error(f"A player is saved as .fsz, so --out cannot be {out}.")
    trainee, code = _trainee(game, resume, settings, seed), DONE
    with progress.shown() as tell:
        try:
            trainee.train(
                games, seconds=_SECONDS if seconds is None and games is None else seconds, checkpoint=out,
                progress=tell and (lambda _: tell(f"Training: {_done(trainee)} (Ctrl-C saves and stops)")),
            )  # fmt: skip
        except fs.Interrupted:
            code = INTERRUPTED
    facts = {trainee.unit: trainee.episodes, "seconds": trainee.seconds, "out": str(out)}
    print(dumps(facts) if json else f"Trained for {_done(trainee)}. Saved in {out}.", flush=True)
    if code == INTERRUPTED:
        say(f"Interrupted: to go on, use --resume {out}.")
    return code


def _done(trainee: Any) -> str:
    return f"{trainee.episodes:,} {trainee.unit} in {trainee.seconds:,.0f} s"


def _trainee(game: str, resume: Path | None, settings: list[str] | None, seed: int | None) -> Any:
    from farsighted.cli.settings import configured, pairs

    kind, texts = part_of(game, "Learner", "train"), pairs("--with", settings)
    if resume is None:
        texts |= {} if seed is None else {"seed": str(seed)}
        named = {"game": game.removeprefix("spiel:")} if "game" in kind.__dataclass_fields__ else {}
        return configured(kind, f"The {game} learner", named | texts)
    trainee = kind.load(resume)
    if texts or seed not in (None, trainee.seed):
        raise fs.Error("A resumed player keeps its own settings and seed. Leave out --with and --seed.")
    return trainee
