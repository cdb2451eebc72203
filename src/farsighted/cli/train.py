"""`farsighted train`."""

import itertools
from pathlib import Path
from typing import Annotated, Any

import typer

import farsighted as fs
from farsighted._core.checks import check_number, check_whole
from farsighted.cli.boards import GAMES, part_of
from farsighted.cli.exits import DONE, INTERRUPTED, say
from farsighted.cli.games import Json, Seed

_SECONDS = 60


def _option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, show_default=False)


def train(
    game: Annotated[str, typer.Argument(metavar="GAME", help=f"elevator, jobshop, {GAMES}.", show_default=False)],
    out: Annotated[Path | None, _option("FILE", "The .fsz file to keep the player in, every 20 seconds.")] = None,
    seconds: Annotated[float | None, _option("S", f"Stop after S seconds; by default, {_SECONDS}.")] = None,
    games: Annotated[int | None, _option("N", "Stop after N more games.")] = None,
    hours: Annotated[int | None, _option("N", "For elevators: stop after N more simulated hours.")] = None,
    building: Annotated[Path | None, _option("FILE", "For elevators: a TOML or JSON file of settings.")] = None,
    resume: Annotated[Path | None, _option("FILE", "Go on from a saved player; and without --out, save there.")] = None,
    settings: Annotated[list[str] | None, _option("NAME=VALUE", "A setting. Repeatable.", "--with")] = None,
    seed: Seed = None, json: Json = False,
) -> int:  # fmt: skip
    """Train a player or an elevator dispatcher, and save it."""
    from farsighted.cli import progress
    from farsighted.report.json import dumps

    if (out := out or resume) is None:
        raise fs.Error("Say where to save the player, as in --out player.fsz.")
    if not out.name.lower().endswith((".fsz", ".fsz.gz")):
        raise fs.Error(f"A player is saved as .fsz, so --out cannot be {out}.")
    trainee, code = _trainee(game, resume, settings, seed, building), DONE
    budgets = {"games": games, "hours": hours}
    episodes = budgets.pop("hours" if trainee.unit == "hours" else "games")
    for name, budget in budgets.items():
        if budget is not None:
            raise fs.Error(
                f"--{name} does not apply to {game}. Use --{'games' if name == 'hours' else 'hours'}."
            )
    check_number("seconds", seconds or 0, 0)
    check_whole(trainee.unit, episodes or 0)
    _spare(out, resume)
    with progress.shown() as tell:
        try:
            trainee.train(
                episodes, seconds=_SECONDS if seconds is None and episodes is None else seconds, checkpoint=out,
                progress=tell and (lambda _: tell(f"Training: {_done(trainee)} (Ctrl-C saves and stops)")),
            )  # fmt: skip
        except fs.Interrupted:
            code = INTERRUPTED
    facts = {trainee.unit: trainee.episodes, "seconds": trainee.seconds, "out": str(out)}
    print(dumps(facts) if json else f"Trained for {_done(trainee)}. Saved in {out}.", flush=True)
    if code == INTERRUPTED:
        say(f"Interrupted: to go on, use --resume {out}.")
    return code


def _spare(out: Path, resume: Path | None) -> None:
    """A file that may hold hours of training is set aside before a new player takes its name."""
    out = out.expanduser()
    if out.is_file() and not (resume and out.samefile(resume.expanduser())):
        names = (out.with_name(f"old{number}-{out.name}") for number in itertools.count(1))
        spare = out.rename(next(name for name in names if not name.exists()))
        say(f"Note: {out} was there already, and is now {spare.name}. To go on training it, use --resume.")


def _done(trainee: Any) -> str:
    unit = trainee.unit.removesuffix("s" * (trainee.episodes == 1))
    return f"{trainee.episodes:,} {unit} in {trainee.seconds:,.0f} s"


def _trainee(
    game: str, resume: Path | None, settings: list[str] | None, seed: int | None, building: Path | None
) -> Any:
    from farsighted.cli.settings import configured, pairs

    kind, texts = part_of(game, "Learner", "train"), pairs("--with", settings)
    if building is not None and ("building" not in kind.__dataclass_fields__ or resume is not None):
        raise fs.Error("--building applies only to a new elevator dispatcher. A resumed one keeps its own.")
    if resume is None:
        texts |= {} if seed is None else {"seed": str(seed)}
        named = {"game": game.removeprefix("spiel:")} if "game" in kind.__dataclass_fields__ else {}
        if building is not None:
            from farsighted.cli.elevator import building_of

            named["building"] = repr(vars(building_of(building)))
        return configured(kind, f"The {game} learner", named | texts)
    trainee = kind.load(resume)
    if (own := getattr(trainee, "game", None)) not in (None, game.removeprefix("spiel:").lower(), game[6:]):
        raise fs.Error(f"{resume} holds a player of spiel:{own}, and not of {game}.")
    changes = {name.replace("-", "_"): text for name, text in texts.items()}
    if changes.keys() - set(trainee.adjustable) or seed not in (None, trainee.seed):
        but = f", but for {' and '.join(trainee.adjustable)}" * bool(trainee.adjustable)
        raise fs.Error(f"A resumed player keeps its own seed and settings{but}.")
    for name, text in changes.items():
        setattr(trainee, name, getattr(configured(kind, game, {name: text}), name))
    return trainee
