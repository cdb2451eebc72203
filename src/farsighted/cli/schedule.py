"""`farsighted schedule`."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

import farsighted as fs
from farsighted.cli.exits import DONE, INTERRUPTED, say
from farsighted.cli.handover import hand_over
from farsighted.cli.options import Output, flag, given

_FILE = "A job shop: the standard text format, or a table with the columns job, machine and duration."
_METHOD = "search (the default), guided, dispatch (one learned pass), or a rule: spt, mwkr, mopnr, fdd/mwkr."
_ITERATIONS = "Stop after N repairs, and give the same schedule every time."
_READING = "Reading a file"


@dataclass(frozen=True)
class ShopFile:
    file: Annotated[str, typer.Argument(metavar="FILE", help=_FILE, show_default=False)]
    columns: Annotated[
        list[str] | None,
        flag(_READING, "--columns", "ROLE=NAME", "Such as job=order, for a table. Repeatable."),
    ] = None
    sheet: Annotated[str | None, flag(_READING, "--sheet", "NAME", "Which sheet of a workbook to read.")] = (
        None
    )
    decimal: Annotated[str | None, flag(_READING, "--decimal", "MARK", "A table's decimal mark.")] = None
    encoding: Annotated[str | None, flag(_READING, "--encoding", "NAME", "Such as cp1252, if not UTF-8.")] = (
        None
    )


@dataclass(frozen=True)
class Searching:
    seconds: Annotated[
        float | None, flag("Search", "--seconds", "S", "Stop after S seconds; by default, 10.")
    ] = None
    iterations: Annotated[int | None, flag("Search", "--iterations", "N", _ITERATIONS)] = None
    method: Annotated[str | None, flag("Search", "--method", "NAME", _METHOD)] = None
    threads: Annotated[
        int | None, flag("Search", "--threads", "N", "Searches at once; by default, one a core.")
    ] = None
    seed: Annotated[int | None, flag("Search", "--seed", "N", "Another seed gives another search.")] = None
    scheduler: Annotated[
        Path | None, flag("Search", "--scheduler", "FILE", "What `farsighted train jobshop` saved.")
    ] = None


@dataclass(frozen=True)
class ScheduleOutput(Output):
    out: Annotated[Path | None, flag("Output", "--out", "FILE", "Save a row for each operation.")] = None


def schedule(source: ShopFile, searching: Searching, output: ScheduleOutput) -> int:
    """Schedule a job shop, and bound the shortest makespan."""
    from farsighted.cli import progress, results
    from farsighted.cli.settings import pairs
    from farsighted.report.schedule_text import schedule_json, summary

    if output.out is not None and output.out.name.lower().endswith((".fsz", ".fsz.gz")):
        raise fs.Error(f"A schedule is saved as a table, such as plan.csv, so --out cannot be {output.out}.")
    results.check_out(output, source.file)
    keywords, code = given(source) | given(searching), DONE
    keywords["columns"] = pairs("--columns", source.columns)
    with progress.shown() as tell:
        shown = (
            None if tell is None else lambda best: tell(f"Makespan {best.makespan:,.12g} (Ctrl-C keeps it)")
        )
        try:
            found = fs.schedule(keywords.pop("file"), progress=shown, **keywords)
        except fs.Interrupted as stop:
            found, code = stop.solution, INTERRUPTED
    width = min(shutil.get_terminal_size().columns, 160)
    hand_over(
        found, lambda: schedule_json(found) if output.json else summary(found, width), output, source.file
    )
    if code == INTERRUPTED:
        say("Interrupted: this is the best schedule so far.")
    return code
