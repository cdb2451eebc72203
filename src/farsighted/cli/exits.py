"""How a command ends: its exit code and its one message."""

import functools
import os
import re
import sys
import warnings
from collections.abc import Callable
from dataclasses import fields
from typing import Any

import typer

from farsighted._core.errors import Error
from farsighted.cli.options import Aim, Budget, Effort, Machine, Source, Trials
from farsighted.report.plain import printable

DONE, NOT_CONVERGED, BAD_INPUT = 0, 1, 2
INTERRUPTED, CLOSED_PIPE = 130, 141  # what a shell reports for SIGINT and SIGPIPE

_GROUPS = (Source, Aim, Effort, Trials, Budget, Machine)
_KEYWORD = r"""(?<!\w)(?:'[^']*'|"[^"]*"|[A-Z]\w*\([^()]*\)|({})=(True|(?=\.\.\.|[\w'-]))?)"""
_VERB = re.compile(r"\bfs\.(learn|evaluate)\b(?![(.]\w)")
_ONE_COLUMN = re.compile(r"--columns\{'(\w+)': ('[^']*'|\.\.\.)\}")


def guarded(command: Callable[..., int]) -> Callable[..., None]:
    """Exit with the code that `command` returns, and show no traceback for what the user can mend."""

    @functools.wraps(command)
    def run(**options: Any) -> None:
        code = BAD_INPUT
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_: say(f"Note: {message}")
                code = command(**options)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush complains
            code = CLOSED_PIPE
        except KeyboardInterrupt:
            say("Interrupted.")
            code = INTERRUPTED
        except (Error, OSError) as error:
            say(f"Error: {error}")
        except MemoryError:
            say("Error: there is not enough memory for this problem.")
        raise typer.Exit(code)

    return run


def say(message: str) -> None:
    print(printable(with_flags(message)), file=sys.stderr)


def with_flags(message: str, *groups: Any) -> str:
    """With Python's keywords (but nothing in quotes or a label) reworded as flags."""

    def flag(match: re.Match[str]) -> str:
        return f"--{match[1].replace('_', '-')}{' ' * (match[2] == '')}" if match[1] else match[0]

    names = "|".join(field.name for group in (*_GROUPS, *groups) for field in fields(group))
    message = _ONE_COLUMN.sub(r"--columns \1=\2", re.sub(_KEYWORD.format(names), flag, message))
    return _VERB.sub(r"`farsighted \1`", message.replace("math.inf", "inf"))
