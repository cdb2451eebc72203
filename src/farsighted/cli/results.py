"""Run a verb, and hand over its result however it ended."""

import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, cast

import numpy as np

import farsighted as fs
from farsighted._core.files import check_writable, os_errors
from farsighted.cli import exits
from farsighted.cli.options import Output
from farsighted.verbs.estimate import Estimate
from farsighted.verbs.results import Result

NO_TABLE = "--out saves every state's proved value, and a simulation has none. Use --json."


class Ending(NamedTuple):
    result: Result | Estimate
    code: int = exits.DONE
    message: str = ""


def attempt(verb: Callable[[], Result | Estimate]) -> Ending:
    """Bounds are worth having even from a run that failed or was stopped."""
    try:
        return Ending(verb())
    except fs.NotConverged as failure:
        return Ending(failure.solution, exits.NOT_CONVERGED, f"Error: {failure}")
    except fs.Interrupted as stop:
        return Ending(stop.solution, exits.INTERRUPTED, "Interrupted: this is the result so far.")


def deliver(ending: Ending, output: Output, subject: str | None = None) -> int:
    """Save first, in case the reader of standard output has gone; print even if saving fails."""
    try:
        if output.out is not None:
            if isinstance(ending.result, Estimate):
                raise fs.Error(NO_TABLE)
            fs.save(ending.result, output.out)
    finally:
        _print(ending.result, output.json)
    write_report(ending.result, output, subject)
    if ending.message:
        exits.say(ending.message)
    return ending.code


def _print(result: Result | Estimate, json: bool) -> None:
    if isinstance(getattr(result, "model", None), fs.POMDP):
        from farsighted.report.belief_text import belief_json, belief_summary

        print((belief_json if json else belief_summary)(cast(Any, result)), end="")
    elif json:
        from farsighted.report.json import json_pieces

        for piece in json_pieces(result):
            print(piece, end="")
    else:
        from farsighted.report.text import summary

        print(summary(result), end="")
    print(flush=True)


def check_out(output: Output, *inputs: str) -> None:
    """Refuse an --out or a --report that cannot be written now, and not after a long solve."""
    check_report(output, *inputs)
    if output.out is None:
        return
    out = output.out.expanduser()
    with os_errors("write", output.out):
        if out.is_dir():
            raise fs.Error(f"--out needs a file's name, and {output.out} is a folder.")
        refuse_overwriting("--out", out, inputs)
        # A rehearsal tests the folder, the extension and the format's library all at once.
        with tempfile.TemporaryDirectory(prefix=".", dir=os.path.dirname(os.path.realpath(out))) as folder:
            trial = os.path.join(folder, out.name)
            try:
                fs.save(_sample(), trial)
            except fs.Error as error:
                raise fs.Error(str(error).replace(trial, str(output.out))) from None


def check_report(output: Output, *inputs: str) -> None:
    if output.report is None:
        return
    page = output.report.expanduser()
    if page.suffix.lower() not in (".html", ".htm"):
        raise fs.Error(f"--report writes a web page, so its name must end in .html, unlike {output.report}.")
    with os_errors("write", output.report):
        if page.is_dir():
            raise fs.Error(f"--report needs a file's name, and {output.report} is a folder.")
        refuse_overwriting("--report", page, inputs)
    check_writable(output.report)


def write_report(result: object, output: Output, subject: str | None = None) -> None:
    """Write the page of any kind of result, if --report asks for one. `subject` is the problem or file as typed."""
    if output.report is not None:
        from farsighted.report.page import write_report as write

        write(result, output.report, subject=subject and os.path.basename(subject))


def refuse_overwriting(flag: str, path: Path, inputs: Iterable[str]) -> None:
    for name in map(os.path.expanduser, inputs):
        if os.path.exists(path) and os.path.exists(name) and path.samefile(name):
            raise fs.Error(f"{flag} would overwrite the input {name}. Choose another name.")


def _sample() -> Result:
    model, zero = fs.MDP([[[1]]], [0], discount=0), np.zeros(1)
    policy = fs.Policy(model, np.zeros(1, np.bool_), np.zeros(1, np.uint32))
    return fs.Solution(model, model.objective, policy, zero, zero, zero, None, True, "", 0, 0.0)
