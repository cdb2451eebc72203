"""The named fields of a model's states, as columns."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from enum import Enum
from numbers import Real
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np

from farsighted.formats.naming import text_of
from farsighted.model.mdp import MDP

_MOST_PARTS = 256  # of a plain tuple; a longer one stays whole


def state_fields(model: MDP) -> dict[str, Any]:
    """One array for each field of the states, in `model.states` order.

    A named tuple's or dataclass's fields keep their names (`pump.age` when nested), a plain tuple's are the model's
    `state_names` or `state[0]`, `state[1]` ..., and anything else is `state`. A column is of bools, integers or floats
    if it can be, and otherwise of `str` objects. A state without the field, such as 'end' among tuples, has NaN or ''.
    """
    names = {f"state[{place}]": name for place, name in enumerate(dict.fromkeys(model.state_names))}
    return {names.get(key, key): column for key, column in label_fields(model.states.items, "state").items()}


def label_fields(labels: Sequence[Any], whole: str) -> dict[str, Any]:
    """As `state_fields`, for any labels; `whole` is the name of one that has no named fields."""
    if isinstance(labels, range):
        return {whole: np.arange(labels.start, labels.stop, labels.step, dtype=np.int64)}
    return _split(list(labels), whole, top=True)


def is_text(column: Any) -> bool:
    return bool(column.dtype == object)


def _split(items: list[Any], name: str, top: bool = False) -> dict[str, Any]:
    kinds = set(map(type, items))
    usual: Any = Counter(map(type, items)).most_common(1)[0][0] if len(kinds) > 1 else next(iter(kinds), str)
    alike: list[Any] = items if len(kinds) == 1 else [item for item in items if type(item) is usual]
    parts = _parts(usual, alike, name, "" if top else f"{name}.")
    if not parts:
        return {name: _column(items, kinds)}
    ragged = usual is tuple and min(map(len, alike)) < len(parts)
    columns: dict[str, Any] = {}
    for place, (part, get) in enumerate(parts.items()):
        if alike is items and not ragged:
            columns |= _split(list(map(get, items)), part)
            continue
        has = [type(item) is usual and (not ragged or place < len(item)) for item in items]
        found = _split([get(item) for item, present in zip(items, has, strict=True) if present], part)
        columns |= {key: _spread(column, np.array(has)) for key, column in found.items()}
    return columns


def _parts(kind: type, items: list[Any], name: str, prefix: str) -> dict[str, Callable[[Any], Any]]:
    if issubclass(kind, Enum):
        return {}
    if dataclasses.is_dataclass(kind):
        return {prefix + field.name: attrgetter(field.name) for field in dataclasses.fields(kind)}
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return {prefix + field: itemgetter(place) for place, field in enumerate(kind._fields)}
    if kind is tuple and (size := max(map(len, items))) <= _MOST_PARTS:
        return {f"{name}[{place}]": itemgetter(place) for place in range(size)}
    return {}


def _column(items: list[Any], kinds: set[type]) -> Any:
    numeric = {kind for kind in kinds if issubclass(kind, Real | np.bool_) and not issubclass(kind, Enum)}
    try:
        if numeric == kinds:
            if all(issubclass(kind, bool | np.bool_) for kind in kinds):
                return np.array(items, np.bool_)
            whole = all(issubclass(kind, int | np.integer) for kind in kinds)
            return np.array(items, np.int64 if whole else np.float64)
        if numeric and 2 * sum(type(item) in numeric for item in items) >= len(items):
            return np.array([item if type(item) in numeric else np.nan for item in items], np.float64)
    except OverflowError:
        pass
    if not all(issubclass(kind, Hashable) for kind in kinds):  # only from the user's features
        items = list(map(text_of, items))
    elif kinds != {str}:
        texts = {item: text_of(item) for item in set(items)}
        items = [texts[item] for item in items]
    return np.array(items, object)


def _spread(column: Any, present: Any) -> Any:
    if present.all():
        return column
    full = np.full(len(present), "", object) if is_text(column) else np.full(len(present), np.nan)
    full[present] = column
    return full
