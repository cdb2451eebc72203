"""`fs.write_report`, and the same page in brief for a notebook."""

import base64
import dataclasses
import functools
from importlib import resources
from pathlib import Path
from typing import Any

import jinja2

from farsighted._core.errors import Error
from farsighted._core.files import PathLike, atomic
from farsighted.problem.task import check_seconds
from farsighted.report.canvas import svg_of
from farsighted.report.kinds import page_of
from farsighted.report.parts import Page, Panel


def write_report(result: Any, path: PathLike, *, subject: str | None = None, seconds: float = 3) -> None:
    """Write one web page that needs no other file: the answer, the rule, the pictures and how far to trust it.

    `subject` names the problem in the heading. About `seconds` are spent on looking for a readable rule; 0 leaves
    that out, with all else that is slow.
    """
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise Error(f"A report is a web page, so its name must end in .html, unlike {path}.")
    with atomic(path) as temporary:
        page = page_of(result, check_seconds(seconds) or 0)
        page = dataclasses.replace(page, title=f"{subject}: {page.title}") if subject else page
        temporary.write_text(_render(page, whole=True), encoding="utf-8", errors="backslashreplace")


def fragment(result: Any) -> str:
    return _render(page_of(result, 0), whole=False)


def _render(page: Page, whole: bool) -> str:
    return _template().render(page=page, whole=whole)


def _address(panel: Panel) -> str:
    """An image of its own, so that a picture's styles and names cannot reach the page."""
    return f"data:image/svg+xml;base64,{base64.b64encode(svg_of(panel)).decode()}"


@functools.cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["address"] = _address
    return environment.from_string(
        resources.files("farsighted.report").joinpath("page.html").read_text("utf-8")
    )
