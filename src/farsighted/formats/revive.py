"""Saved labels come back as plain ones. To go on with a problem, they must be of its own classes again."""

import sys
from collections.abc import Sequence
from typing import Any


def revived(labels: Sequence[Any], problem: Any) -> Sequence[Any]:
    """Classes are found by name, in the modules that define `problem`. Nothing is imported."""
    if isinstance(labels, range):
        return labels
    modules = {kind.__module__ for kind in type(problem).__mro__} | {getattr(problem, "__module__", "")}
    things = [thing for name in modules for thing in getattr(sys.modules.get(name), "__dict__", {}).values()]
    classes = {
        (thing.__name__, getattr(thing, "_fields", None)): thing
        for thing in things
        if isinstance(thing, type)
    }

    def revive(label: Any) -> Any:
        if not isinstance(label, tuple):
            return label
        kind = classes.get((type(label).__name__, getattr(label, "_fields", ())), type(label))
        return tuple.__new__(kind, map(revive, label))

    return [revive(label) for label in labels]
