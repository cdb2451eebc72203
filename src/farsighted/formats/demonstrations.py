"""Read a table of states and the actions that were taken in them."""

import ast
import contextlib
from collections.abc import Sequence
from typing import Any

from farsighted._core.errors import ModelError
from farsighted.formats.headers import Wanted
from farsighted.formats.naming import FIELD_NAMES
from farsighted.formats.tables import Table, read_table


def _plain_label(text: str) -> Any:
    """The number, tuple or truth that `text` spells, with any class and field names dropped; or else the text."""
    with contextlib.suppress(ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return ast.literal_eval(FIELD_NAMES.sub("", text.strip()))
    return text


def read_demonstrations(table: Any, fields: Sequence[str] = ()) -> list[tuple[Any, Any]]:
    """From the column action, and either the column state or one for each of the state's `fields`."""
    own = tuple(name for name in fields if name not in ("state", "action"))
    rows = read_table(table, Wanted(("action",), ("state", *own), own))
    if "state" in rows:
        states = _column(rows, "state")
    elif own and all(name in rows for name in own):
        states = list(zip(*(_field(rows, name) for name in own), strict=True))
    else:
        raise ModelError(f"{rows.name} needs a column 'state'{f', or the columns {list(own)}' * bool(own)}.")
    return list(zip(states, _column(rows, "action"), strict=True))


def _field(rows: Table, role: str) -> list[Any]:
    rows.require(role)
    try:
        return rows.numbers(role).tolist()
    except ModelError:
        if any(isinstance(label, int | float) for label in _column(rows, role)):
            raise
        return _column(rows, role)


def _column(rows: Table, role: str) -> list[Any]:
    rows.require(role)
    texts, (codes,) = rows.texts(role)
    labels = list(map(_plain_label, texts))
    return [labels[code] for code in codes.tolist()]
