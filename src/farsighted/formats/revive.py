"""Saved labels come back as plain ones. To go on with a problem, they must be of its own classes again."""

import dataclasses
import sys
from collections.abc import Sequence
from typing import Any

from farsighted.formats.label_json import Member


def revived(labels: Sequence[Any], problem: Any) -> Sequence[Any]:
    """Classes are found by name, in the modules that define `problem`. Nothing is imported."""
    if isinstance(labels, range):
        return labels
    modules = {kind.__module__ for kind in type(problem).__mro__} | {getattr(problem, "__module__", "")}
    things = [thing for name in modules for thing in getattr(sys.modules.get(name), "__dict__", {}).values()]
    classes = {thing.__name__: thing for thing in things if isinstance(thing, type)}

    def revive(label: Any) -> Any:
        if isinstance(label, Member):
            return getattr(classes.get(label.enum), "__members__", {}).get(label, label)
        if not isinstance(label, tuple | frozenset):
            return label
        kind, parts, fields = (
            classes.get(type(label).__name__),
            [*map(revive, label)],
            getattr(label, "_fields", None),
        )
        if fields is None:
            return type(label)(parts)
        if isinstance(kind, type) and dataclasses.is_dataclass(kind):
            return kind(**dict(zip(fields, parts, strict=True)))
        return tuple.__new__(
            kind if kind and getattr(kind, "_fields", None) == fields else type(label), parts
        )

    return [revive(label) for label in labels]
