"""`farsighted sweep`."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import farsighted as fs
from farsighted.cli.exits import DONE, INTERRUPTED, say
from farsighted.cli.handover import hand_over
from farsighted.cli.options import Aim, Cluster, Output, Source, flag, given

_OVER = "What to vary: penalty=4,9,19; or 4:20 in steps of 1; or 4:20:0.5. Repeat it for a grid."
_OBJECTIVE = {"discount": float, "horizon": int}


@dataclass(frozen=True)
class Grid:
    over: Annotated[list[str] | None, flag("Sweep", "--over", "NAME=VALUES", _OVER)] = None
    rtol: Annotated[float | None, flag("Sweep", "--rtol", "X", "Relative tolerance; 1e-7 by default.")] = None
    atol: Annotated[float | None, flag("Sweep", "--atol", "X", "Absolute tolerance, as for solve.")] = None


@dataclass(frozen=True)
class SweepOutput(Output):
    out: Annotated[Path | None, flag("Output", "--out", "FILE", "Save a row for each point.")] = None


def sweep(source: Source, grid: Grid, aim: Aim, cluster: Cluster, output: SweepOutput) -> int:
    """Solve at each value of a parameter, and price keeping the old policy."""
    from farsighted.cli import problems, progress, results, scripts
    from farsighted.cli.cluster import connected
    from farsighted.report.sweep_text import sweep_json, sweep_summary

    if not grid.over:
        raise fs.Error("There is nothing to sweep. Give a parameter's values, as in --over penalty=4,9,19.")
    results.check_out(output, scripts.split(source.problem)[0])
    with scripts.running() as files, connected(cluster.scheduler) as executor, progress.shown() as tell:
        problem, code = problems.load(source, files), DONE
        over = dict(_values(problem, source, *pair) for pair in axes("--over", grid.over).items())
        keywords = problems.keywords(problem, source, aim) | given(dataclasses.replace(grid, over=None))
        if both := [name for name in over if name in keywords]:
            raise fs.Error(f"--{both[0]} and --over {both[0]} disagree. Leave one out.")
        counted = None if tell is None else lambda count: tell(f"Solved {count:,} points")
        try:
            swept = fs.sweep(
                problem, over, executor=executor, max_states=source.max_states, progress=counted, **keywords
            )
        except fs.Interrupted as stop:
            swept, code = stop.solution, INTERRUPTED
        text = sweep_json(swept) if output.json else sweep_summary(swept)
    hand_over(swept, lambda: text, output, source.problem)
    if code == INTERRUPTED:
        say("Interrupted: these are the points so far.")
    return code


def axes(flag: str, texts: list[str] | None) -> dict[str, str]:
    """A grid's NAME=VALUES pairs. A second list for one name would silently replace the first."""
    from farsighted.cli.settings import pairs

    names = [text.partition("=")[0].strip().replace("-", "_") for text in texts or ()]
    if twice := [name for name in names if names.count(name) > 1]:
        raise fs.Error(f"{flag} names {twice[0]} twice. Give all its values at once, as in {twice[0]}=1,2,3.")
    return pairs(flag, texts)


def _values(problem: Any, source: Source, typed: str, text: str) -> tuple[str, list[Any]]:
    from farsighted.cli.settings import parameter, setting, spread

    name, own = typed.replace("-", "_"), isinstance(problem, fs.Problem)
    if name in _OBJECTIVE and not (own and name in {field.name for field in dataclasses.fields(problem)}):
        kind: Any = _OBJECTIVE[name]
    elif own:
        kind = parameter(problem, source.problem, typed)[1]
    else:
        raise fs.Error(f"{source.problem} is a finished model, so only discount or horizon can be swept.")
    return name, [setting(name, item, kind) for item in spread(name, text)]
