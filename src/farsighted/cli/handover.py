"""The end of a command that has a result."""

from collections.abc import Callable
from typing import Any

import farsighted as fs
from farsighted.cli.options import Output


def hand_over(
    result: Any, text: Callable[[], str], output: Output, subject: str | None, saved: Any = None
) -> None:
    """Save first, in case the reader of standard output has gone; print even if saving fails; then write the page."""
    from farsighted.cli.results import write_report

    try:
        if output.out is not None:
            fs.save(result if saved is None else saved, output.out)
    finally:
        print(text(), flush=True)
    write_report(result, output, subject)
