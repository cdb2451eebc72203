"""What pictures and pages are made of. A kind of result joins in by registering with `panels_of` and `page_of`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import singledispatch
from typing import Any, NamedTuple

from farsighted._core.errors import Error


class Panel(NamedTuple):
    """One picture, not yet drawn."""

    name: str  # for `show=`
    title: str
    draw: Callable[[Any], None]  # on a Matplotlib Axes
    caption: str = ""  # how to read it, for a page
    subtitle: str = ""  # what was left out or held fixed
    height: float = 3.6  # inches


@dataclass(frozen=True)
class View:
    """Which slice of the states a map shows."""

    x: str | int | None = None
    y: str | int | None = None
    at: Mapping[str | int, Any] = field(default_factory=dict)
    step: int = 0


class Table(NamedTuple):
    title: str
    rows: Sequence[Sequence[str]]  # the first is the heading
    labels: int = 1  # columns; the rest hold numbers
    remark: str = ""
    first: bool = False  # it is the answer, and so goes before the pictures


class Rule(NamedTuple):
    lines: Sequence[str]
    remarks: Sequence[str]


@dataclass(frozen=True)
class Page:
    """In reading order. Every string is plain text."""

    title: str
    answer: str
    figures: Sequence[tuple[str, str]] = ()  # a few named numbers
    warnings: Sequence[str] = ()
    rule: Rule | None = None
    tables: Sequence[Table] = ()
    panels: Sequence[Panel] = ()
    trust: Sequence[str] = ()
    details: str = ""  # the command line's summary


@singledispatch
def panels_of(result: Any, view: View) -> list[Panel]:
    raise _unknown(result, "picture")


@singledispatch
def page_of(result: Any, seconds: float) -> Page:
    """`seconds` may be spent on looking for a rule. With 0, as in a notebook, nothing slow is started."""
    raise _unknown(result, "page")


def _unknown(result: Any, noun: str) -> Error:
    return Error(
        f"There is no {noun} of a {type(result).__name__}. Pass a result, such as that of fs.solve or fs.learn."
    )
