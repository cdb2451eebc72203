"""The list of commands, and the program's entry point."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

import farsighted as fs
from farsighted.cli.compare import compare
from farsighted.cli.evaluate import evaluate
from farsighted.cli.exits import guarded
from farsighted.cli.explain import explain
from farsighted.cli.fit import fit
from farsighted.cli.games import hint, match, play
from farsighted.cli.learn import learn
from farsighted.cli.options import flattened
from farsighted.cli.schedule import schedule
from farsighted.cli.solve import solve
from farsighted.cli.sweep import sweep
from farsighted.cli.train import train

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (solve, evaluate, learn, fit, explain, sweep, compare, train, play, match, hint, schedule):
    app.command()(guarded(flattened(command)))


def _version(asked: bool) -> None:
    if asked:
        print(f"farsighted {fs.__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Sequential decisions: optimal policies with proved bounds. Try: farsighted solve gridworld"""


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command, and exit with its code."""
    if arguments is None:  # the process is ours, and collecting garbage would be a fifth of a small solve
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may not fit the terminal's encoding
    app(arguments, prog_name="farsighted")
