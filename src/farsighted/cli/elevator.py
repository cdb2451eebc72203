"""Elevators' side of `farsighted train` and `farsighted evaluate`."""

import dataclasses
import os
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
_SAVED = (".fsz", ".fsz.gz")


def building_of(
    path: Path | None, settings: list[str] | None = None, otherwise: Building | None = None
) -> Building:
    """That of --building, with the changes of --set."""
    building = Building.of(otherwise) if path is None else Building.load(path)
    changes = {name.replace("-", "_"): literal(text) for name, text in pairs("--set", settings).items()}
    return Building.of(dataclasses.asdict(building) | changes)


def _dispatchers(policy: str) -> dict[str, Dispatcher | str]:
    """One file is compared with the baselines. A list, of names or files, stands alone."""
    if policy.lower().endswith(_SAVED) and ("," not in policy or os.path.isfile(os.path.expanduser(policy))):
        return {Path(policy).name: Dispatcher.load(policy), **{name: name for name in BASELINES}}
    names = [name.strip() for name in policy.split(",")]
    return {name: Dispatcher.load(name) if name.lower().endswith(_SAVED) else name for name in names}


def evaluate(
    policy: str | None,
    path: Path | None,
    hours: int | None,
    settings: list[str] | None,
    seed: int | None,
    output: Output,
) -> int:
    results.check_report(output)
    chosen = None if policy is None else _dispatchers(policy)
    own = next((each.building for each in (chosen or {}).values() if isinstance(each, Dispatcher)), None)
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
