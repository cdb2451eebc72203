"""Elevators' side of `farsighted train` and `farsighted evaluate`."""

import dataclasses
from pathlib import Path

import farsighted as fs
from farsighted.cli import progress, results
from farsighted.cli.exits import DONE, INTERRUPTED, say
from farsighted.cli.options import Output
from farsighted.cli.settings import literal, pairs
from farsighted.operations import elevators
from farsighted.operations.elevators import BASELINES, Building, Dispatcher
from farsighted.operations.elevators.evaluation import HOURS
from farsighted.report.elevator_text import service_facts, service_summary
from farsighted.report.json import dumps

Learner = Dispatcher


def building_of(
    path: Path | None, settings: list[str] | None = None, otherwise: Building | None = None
) -> Building:
    """That of --building, with the changes of --set."""
    building = Building.of(otherwise) if path is None else Building.load(path)
    changes = {name.replace("-", "_"): literal(text) for name, text in pairs("--set", settings).items()}
    return Building.of(dataclasses.asdict(building) | changes)


def evaluate(
    policy: str | None,
    path: Path | None,
    hours: int | None,
    settings: list[str] | None,
    seed: int | None,
    output: Output,
) -> int:
    results.check_report(output)
    chosen: dict[str, Dispatcher | str] | None = None
    own = None
    if policy is not None and policy.lower().endswith((".fsz", ".fsz.gz")):
        saved = Dispatcher.load(policy)
        chosen, own = {Path(policy).name: saved, **{name: name for name in BASELINES}}, saved.building
    elif policy is not None:
        chosen = {name.strip(): name.strip() for name in policy.split(",")}
    building, code = building_of(path, settings, own), DONE
    hours = HOURS if hours is None else hours
    with progress.shown() as tell:
        try:
            service = elevators.evaluate(
                chosen, building, hours, seed=seed,
                progress=tell and (lambda done: tell(f"Simulating: {done:,} of {hours:,} hours")),
            )  # fmt: skip
        except fs.Interrupted as stop:
            service, code = stop.solution, INTERRUPTED
    print(dumps(service_facts(service)) if output.json else service_summary(service), flush=True)
    results.write_report(service, output, None if path is None else str(path))
    if code == INTERRUPTED:
        say("Interrupted: this is the result so far.")
    return code
