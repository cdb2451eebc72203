"""Saved labels come back as stand-ins. To go on with a problem, they must be of its own classes again."""

import dataclasses
import sys
from collections.abc import Iterable, Sequence
from enum import Enum
from typing import Any

from farsighted.formats.label_json import Member, fields_of

Place = tuple[int | None, ...]  # the way down to a part of a label; None for the members of a frozenset


def revived(labels: Sequence[Any], examples: Iterable[Any], owner: Any) -> Sequence[Any]:
    """Classes are found by name: among real `examples`, or in their modules or those of `owner`. None is imported."""
    if isinstance(labels, range):
        return labels
    seen: dict[Place, set[type]] = {}
    for example in examples:
        _survey(example, (), seen)
    met = [kind for kinds in seen.values() for kind in kinds]
    modules = {getattr(thing, "__module__", "") for thing in (*type(owner).__mro__, owner, *met)}
    spaces = [*map(sys.modules.get, sorted(modules - {"builtins"})), *type(owner).__mro__]
    things = [thing for space in spaces for thing in getattr(space, "__dict__", {}).values()]
    classes = {(kind.__name__, fields_of(kind)): kind for kind in things + met if isinstance(kind, type)}
    # A member that is also an int or a string was saved as one, and is known only by its place.
    mixed = {
        place: {member.value: member for member in kind}
        for place, (kind, *others) in seen.items()
        if not others and issubclass(kind, Enum) and issubclass(kind, int | str)
    }

    def revive(label: Any, place: Place) -> Any:
        if isinstance(label, Member):
            return getattr(classes.get((label.enum, None)), "__members__", {}).get(label, label)
        if not isinstance(label, tuple | frozenset):
            return mixed[place].get(label, label) if place in mixed else label
        parts, fields = [revive(part, (*place, i)) for i, part in _parts(label)], fields_of(type(label))
        if fields is None:
            return type(label)(parts)
        kind: Any = classes.get((type(label).__name__, fields), type(label))
        if issubclass(kind, tuple):
            return tuple.__new__(kind, parts)
        record = object.__new__(kind)  # its __post_init__ has already had its say
        for name, part in zip(fields, parts, strict=True):
            object.__setattr__(record, name, part)
        return record

    return [revive(label, ()) for label in labels]


def _parts(label: Any) -> Iterable[tuple[int | None, Any]]:
    if isinstance(label, frozenset):
        return [(None, part) for part in label]
    if dataclasses.is_dataclass(label):
        return enumerate(getattr(label, field.name) for field in dataclasses.fields(label))
    return enumerate(label) if isinstance(label, tuple) else ()


def _survey(label: Any, place: Place, seen: dict[Place, set[type]]) -> None:
    if label is not None:
        seen.setdefault(place, set()).add(type(label))
    for i, part in _parts(label):
        _survey(part, (*place, i), seen)
