"""`farsighted fit`."""

import contextlib
import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

import farsighted as fs
from farsighted.cli.exits import DONE, with_flags
from farsighted.cli.handover import hand_over
from farsighted.cli.options import Aim, Output, flag, given

_column, _reading, _asking, _output = (
    functools.partial(flag, panel) for panel in ("Columns", "Reading the log", "Question", "Output")
)
_SEVERAL = "Repeat it for several columns."


@dataclass(frozen=True)
class Columns:
    """The keywords of `fs.fit`."""

    state: Annotated[list[str] | None, _column("--state", "NAME", f"The situation. {_SEVERAL}")] = None
    action: Annotated[list[str] | None, _column("--action", "NAME", f"What was done. {_SEVERAL}")] = None
    reward: Annotated[str | None, _column("--reward", "NAME", "What the step earned.")] = None
    cost: Annotated[str | None, _column("--cost", "NAME", "What it cost, in place of a reward.")] = None
    next_state: Annotated[
        list[str] | None, _column("--next-state", "NAME", "By default, the unit's next row's state.")
    ] = None
    unit: Annotated[
        list[str] | None, _column("--unit", "NAME", "Whose record it is: the machine, customer or episode.")
    ] = None
    time: Annotated[
        str | None, _column("--time", "NAME", "A date or a number; none for the order of the file.")
    ] = None
    ends: Annotated[str | None, _column("--ends", "NAME", "Whether the episode ended with the step.")] = None
    duration: Annotated[str | None, _column("--duration", "NAME", "How long the step took.")] = None
    others: Annotated[
        list[str] | None,
        _column("--others", "NAME", "The other columns for the Markov test, or 'none'. Repeatable."),
    ] = None
    terminal: Annotated[
        list[str] | None, _reading("--terminal", "STATE", "A state that ends an episode. Repeatable.")
    ] = None
    bins: Annotated[
        list[str] | None, _reading("--bins", "NAME=N|EDGES", "Cut a column, as in age=5 or age=18,40,65.")
    ] = None
    where: Annotated[
        list[str] | None, _reading("--where", "NAME=VALUE", "Keep only such rows. Repeatable.")
    ] = None
    period: Annotated[
        str | None,
        _reading("--period", "X", "The longest step that is no gap: days, or a word such as week."),
    ] = None
    dates: Annotated[str | None, _reading("--dates", "dmy|mdy|ymd", "How to read 04/03/2024.")] = None
    sheet: Annotated[str | None, _reading("--sheet", "NAME", "Which sheet of a workbook to read.")] = None
    decimal: Annotated[str | None, _reading("--decimal", "MARK", "The decimal mark.")] = None
    encoding: Annotated[str | None, _reading("--encoding", "NAME", "Such as cp1252, if not UTF-8.")] = None


@dataclass(frozen=True)
class Asked:
    policy: Annotated[
        str | None, _asking("--policy", "FILE", "Score this table or rule.py:function, and recommend none.")
    ] = None
    audit: Annotated[bool, _asking("--audit", None, "Only check the log, which needs no objective.")] = False
    start: Annotated[
        str | None, _asking("--start", "STATE", "Where to start, in place of the logged starts.")
    ] = None
    seed: Annotated[int, _asking("--seed", "N", "Which units choose the policy, and which score it.")] = 0


@dataclass(frozen=True)
class FitOutput(Output):
    out: Annotated[Path | None, _output("--out", "FILE", "Save each state's recommendation as a table.")] = (
        None
    )
    model: Annotated[Path | None, _output("--model", "FILE", "Save the fitted model.")] = None


def fit(
    log: Annotated[str, typer.Argument(metavar="LOG", help="A CSV, TSV, xlsx or Parquet file.", show_default=False)],
    columns: Columns, asked: Asked, aim: Aim, output: FitOutput,
) -> int:  # fmt: skip
    """From a log of past decisions to a better policy, and how far to trust it."""
    from farsighted.cli import progress, results, scripts
    from farsighted.problem.objective import Objective
    from farsighted.report.fit_text import fit_json, fit_summary

    inputs = [log, *([scripts.split(asked.policy)[0]] if asked.policy else [])]
    if output.out is not None and (asked.audit or asked.policy):
        raise fs.Error("--out saves the recommended policy, and there is none with --audit or --policy.")
    results.check_out(output, *inputs)
    if output.model is not None:
        results.refuse_overwriting("--model", output.model.expanduser(), inputs)
    if not asked.audit:
        Objective().completed(given(aim))  # type: ignore[arg-type]
    with scripts.running() as files, progress.shown() as tell, _in_flags():
        if tell:
            tell("Reading the log")
        fitted = fs.fit(log, **_keywords(columns))
        if output.model is not None:
            fs.save(fitted.model, output.model)
        if tell:
            tell("Testing and scoring")
        finding = None if asked.audit else _finding(fitted, asked, aim, files)
        text = fit_json(fitted, finding) if output.json else fit_summary(fitted, finding, _flags)
    hand_over(fitted if finding is None else finding, lambda: text, output, log)
    return DONE


def _flags(message: str) -> str:
    return with_flags(message, Columns)


@contextlib.contextmanager
def _in_flags() -> Iterator[None]:
    try:
        yield
    except fs.Error as error:
        error.args = (_flags(str(error)),)
        raise


def _keywords(columns: Columns) -> dict[str, Any]:
    from farsighted.cli.settings import literal, pairs

    keywords = given(columns)
    for name in keywords.keys() & {"state", "action", "next_state", "unit"}:
        keywords[name] = keywords[name] if len(keywords[name]) > 1 else keywords[name][0]
    if columns.bins:
        keywords["bins"] = {key: literal(text) for key, text in pairs("--bins", columns.bins).items()}
    if columns.where:
        keywords["where"] = {}
        for key, text in (pair for each in columns.where for pair in pairs("--where", [each]).items()):
            wanted = literal(text)
            keywords["where"].setdefault(key, []).extend(
                wanted if isinstance(wanted, list | tuple) else [wanted]
            )
    if columns.period is not None:
        keywords["period"] = literal(columns.period)
    if columns.time == "none":
        keywords["time"] = False
    for name in keywords.keys() & {"others", "terminal"}:
        keywords[name] = [] if keywords[name] == ["none"] else keywords[name]
    return keywords


def _finding(fitted: "fs.Fit", asked: Asked, aim: Aim, files: Any) -> Any:
    from farsighted.cli import problems, scripts
    from farsighted.cli.options import Source

    keywords: Any = problems.keywords(fitted.model, Source("", start=asked.start), aim) | {"seed": asked.seed}
    if asked.policy is None:
        return fitted.improve(**keywords)
    return fitted.evaluate(
        files.policy(asked.policy) if scripts.is_script(asked.policy) else asked.policy, **keywords
    )
