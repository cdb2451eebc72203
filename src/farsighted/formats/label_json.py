"""Labels as JSON, which gives them back with their types and runs no code."""

import functools
import math
from collections import namedtuple
from collections.abc import Sequence
from typing import Any

import numpy as np

from farsighted._core.errors import Error

MAX_NESTING = 32
MAX_TYPES = 1000  # kinds of named tuple in one list of labels
_PLAIN = (bool, int, str, type(None))


def encode_labels(labels: Sequence[Any]) -> dict[str, Any]:
    if isinstance(labels, range):
        return {"range": [labels.start, labels.stop, labels.step]}
    types: dict[type, int] = {}

    def encode(label: Any, depth: int) -> Any:
        if isinstance(label, np.generic):
            label = label.item()
        if type(label) in _PLAIN:
            return label
        if type(label) is float:
            return label if math.isfinite(label) else {"float": str(label)}
        if not isinstance(label, tuple):
            raise Error(
                f"The label {label!r:.80} is of type {type(label).__name__}, which cannot be saved. Labels "
                "may be ints, floats, strings, bools, None, and tuples or named tuples of these."
            )
        if depth == MAX_NESTING:
            raise Error(f"A label has tuples nested over {MAX_NESTING} deep, which is the limit.")
        items = [encode(item, depth + 1) for item in label]
        named = hasattr(label, "_fields")
        return {"type": types.setdefault(type(label), len(types)), "items": items} if named else items

    items = [encode(label, 0) for label in labels]
    if len(types) > MAX_TYPES:
        raise Error(f"The labels have over {MAX_TYPES} kinds of named tuple, which is the limit.")
    return {"items": items, "types": [[kind.__name__, kind._fields] for kind in types]}  # type: ignore[attr-defined]


def decode_labels(saved: dict[str, Any]) -> Sequence[Any]:
    """A named tuple comes back as a new class with the same name and fields, and equals the original."""
    if "range" in saved:
        return range(*saved["range"])
    if len(saved["types"]) > MAX_TYPES:
        raise ValueError(f"over {MAX_TYPES} kinds of named tuple")
    types = [_named_type(name, tuple(fields)) for name, fields in saved["types"]]

    def decode(item: Any, depth: int) -> Any:
        if not isinstance(item, list | dict):
            return item
        if isinstance(item, dict) and "float" in item:
            return float(item["float"])
        if depth == MAX_NESTING:
            raise ValueError(f"a label is nested over {MAX_NESTING} deep")
        parts = [decode(part, depth + 1) for part in (item if isinstance(item, list) else item["items"])]
        return tuple(parts) if isinstance(item, list) else types[item["type"]](*parts)

    return [decode(item, 0) for item in saved["items"]]


@functools.cache
def _named_type(name: str, fields: tuple[str, ...]) -> Any:
    factory: Any = namedtuple  # which accepts only identifiers, so a file cannot slip code in
    kind = factory(name, fields, rename=True)
    kind.__reduce__ = lambda self: (_named, (name, fields, tuple(self)))  # no module holds the class
    return kind


def _named(name: str, fields: tuple[str, ...], items: tuple[Any, ...]) -> Any:
    return _named_type(name, fields)(*items)
