"""A problem's parameters and tables. They go into memory, not into the code, so changing one compiles nothing."""

import dataclasses
import enum
import struct
from collections.abc import Iterable
from typing import Any

import numpy as np

from farsighted.compiler import frame
from farsighted.compiler.kinds import (
    EXACT,
    LABEL,
    Array,
    Inference,
    Kind,
    Record,
    Scalar,
    Static,
    Unsupported,
    Value,
    is_float,
    leaves,
)  # fmt: skip
from farsighted.compiler.library import HASH_FACTOR, HASH_MASK, Dict, Narrow, Range, Set
from farsighted.problem.problem import Problem

MAX_WORDS = 50_000_000
_SHORT = 8  # a tuple this short inside a table is taken as a record
_NUMBERS: dict[type, Scalar] = {
    bool: Scalar("bool"), int: Scalar("int"), float: Scalar("float"),
    np.bool_: Scalar("bool", True), np.int64: Scalar("int", True), np.float64: Scalar("float", True),
}  # fmt: skip
_NARROW = (np.int8, np.int16, np.int32, np.uint8, np.uint16, np.uint32)


def is_label(thing: Any) -> bool:
    return (
        thing is None
        or type(thing) is str
        or isinstance(thing, enum.IntEnum)
        or (isinstance(thing, enum.Enum) and not isinstance(thing, int | float))
    )


def field_names(cls: type) -> tuple[str, ...] | None:
    """The fields of a named tuple or frozen dataclass that is made and compared in the usual way."""
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        own = [vars(base) for base in cls.__mro__[:-2]]
        usual = not any(name in names for names in own for name in ("__eq__", "__hash__", "__init__"))
        return cls._fields if usual and not any("__new__" in names for names in own[:-1]) else None
    if not dataclasses.is_dataclass(cls) or hasattr(cls, "__post_init__"):
        return None
    made = (getattr(getattr(cls, name), "__code__", None) for name in ("__init__", "__eq__"))
    fields = dataclasses.fields(cls)
    usual = all(code and code.co_filename == "<string>" for code in made) and all(
        f.init and f.compare for f in fields
    )
    return tuple(f.name for f in fields) if usual and cls.__dataclass_params__.frozen else None  # type: ignore[attr-defined]


def items_of(thing: Any) -> Any:
    return (
        list(tuple.__iter__(thing))
        if isinstance(thing, tuple)
        else [getattr(thing, name) for name in field_names(type(thing)) or ()]
    )


class Data:
    def __init__(self, inference: Inference, first_labels: Iterable[Any]) -> None:
        self._inference = inference
        self.labels: list[Any] = []
        self._numbers: dict[Any, int] = {}
        self._known: dict[Any, tuple[Any, Kind]] = {}
        self._tables: dict[int, tuple[Any, Any]] = {}
        for label in first_labels:
            self.number(label)
        self.begin_pass()

    def begin_pass(self) -> None:
        self.spelled: dict[Any, bool] = {}  # the labels whose numbers the code spells out, in order
        self._placed: dict[Any, tuple[Value, int]] = {}
        self._next = frame.PARAMETERS

    def number(self, label: Any) -> int:
        if label not in self._numbers:
            self._numbers[label], self._inference.changed = len(self.labels), True
            self.labels.append(label)
        elif type(self.labels[self._numbers[label]]) is not type(label):
            raise Unsupported(f"both {label!r} and {self.labels[self._numbers[label]]!r}, which are equal")
        return self._numbers[label]

    def parameter(self, site: Any, fetch: Any, name: str) -> Value:
        """The value that `fetch` gives. It is asked once for each site."""
        if site not in self._known:
            thing = fetch()
            try:
                self._known[site] = thing, self.kind_of(thing, site)
            except Unsupported as error:
                raise Unsupported(f"{name}, which holds {error}") from None
        if site not in self._placed:
            slots, kind = [], self._known[site][1]
            for at, leaf in enumerate(leaves(kind), self._next):
                slots.append(read(leaf, str(at)))
            self._placed[site] = Value(kind, tuple(slots)), self._next
            self._next += len(slots)
            if self._next > frame.DATA:
                raise Unsupported(f"over {frame.MAX_PARAMETERS:,} parameters")
        return self._placed[site][0]

    def attributes(self, owner: Any) -> dict[str, tuple[Any, int]]:
        """Those of `owner` that were read, each with its first slot; -1 if the code has no use for it."""
        own = (site for site in self._known if isinstance(site, tuple) and site[:1] == (id(owner),))
        return {site[1]: (self._known[site][0], self._placed.get(site, (None, -1))[1]) for site in own}

    def is_none(self, site: Any) -> bool:
        return self._known[site][0] is None

    def kind_of(self, thing: Any, site: Any, depth: int = 0) -> Kind:
        """A tuple that is itself a parameter is taken as an array if it can be, so that its length may change."""
        cls = type(thing)
        if cls in _NUMBERS:
            if cls in (int, np.int64) and not abs(int(thing)) < EXACT:
                raise Unsupported("a whole number beyond 2**53")
            return _NUMBERS[cls]
        if cls in _NARROW:
            return Record(Narrow, (_NUMBERS[np.int64],))
        if is_label(thing):
            self.number(thing)
            return LABEL
        if depth > 10:
            raise Unsupported("data nested over 10 deep")
        if cls in (dict, set, frozenset, range):
            return self.kind_of(self._table(thing), site, depth + 1)
        if cls in (list, np.ndarray) or (cls is tuple and len(thing) > _SHORT):
            return self._array_kind(thing, site, depth)
        if cls is tuple or (field_names(cls) is not None and not isinstance(thing, Problem)):
            kinds = tuple(self.kind_of(item, (site, i), depth + 1) for i, item in enumerate(items_of(thing)))
            alike = cls is tuple and depth == 0 and len({self._shape(kind) for kind in kinds}) <= 1
            return self._array_kind(thing, site, depth) if alike else Record(cls, kinds)
        if isinstance(thing, int | float | np.generic):
            raise Unsupported(f"a number of type {cls.__name__}")
        return Static(thing)

    def _shape(self, kind: Kind) -> Any:
        return id(kind.thing) if isinstance(kind, Static) else kind if isinstance(kind, Scalar) else kind.cls

    def _array_kind(self, thing: Any, site: Any, depth: int) -> Array:
        cell = self._inference.cell((site, "data"), shared=True)
        items = thing
        if isinstance(thing, np.ndarray):
            if thing.dtype.type not in (*_NUMBERS, *_NARROW) or not thing.ndim:
                raise Unsupported(f"an array of {thing.dtype}, whose arithmetic differs")
            items = [thing[0], thing.min(), thing.max()][: 3 if thing.ndim == 1 else 1] if thing.size else []
            if thing.ndim > 1 and thing.dtype == np.int64:
                self._array_kind(thing.ravel(), (site, "range"), depth)
        last = None
        for item in items:
            if (kind := self.kind_of(item, (site, "item"), depth + 1)) != last:
                self._inference.widen(cell, last := kind, site)
        return Array(type(thing), cell)

    def _table(self, thing: Any) -> Any:
        """The library's stand-in for a dict, a set or a range."""
        if id(thing) not in self._tables:
            made: Any
            if isinstance(thing, range):
                made = Range(thing.start, thing.stop, thing.step)
            else:
                keys, flat = list(thing), [self._flat(key) for key in thing]
                hashed = None not in flat and len({len(words or ()) for words in flat}) == 1
                heads, following = [-1] * (1 << len(keys).bit_length() if hashed else 1), []
                for i, words in enumerate(flat):
                    code = 0
                    for word in words if hashed and words else ():
                        code = (code * HASH_FACTOR + (word & HASH_MASK)) & HASH_MASK
                    following.append(heads[code % len(heads)])
                    heads[code % len(heads)] = i
                made = (
                    Dict(heads, following, keys, list(thing.values()))
                    if isinstance(thing, dict)
                    else Set(heads, following, keys)
                )
            self._tables[id(thing)] = thing, made
        return self._tables[id(thing)][1]

    def _flat(self, key: Any) -> list[int] | None:
        if is_label(key) or isinstance(key, int | np.integer):
            return [self.number(key) if is_label(key) else int(key)]
        if field_names(type(key)) is None and not (type(key) is tuple and len(key) <= _SHORT):
            return None
        parts = [self._flat(part) for part in items_of(key)]
        return None if None in parts else [word for part in parts for word in part or ()]

    def image(self) -> Any:
        """The memory up to the end of the tables."""
        heap: list[Any] = []
        self._size = frame.DATA
        fixed = np.zeros(frame.DATA, np.int64)
        for site, (value, at) in self._placed.items():
            words = self.words(self._known[site][0], value.kind, heap)
            fixed[at : at + len(words)] = words
        return np.concatenate([fixed, *heap])

    def words(self, thing: Any, kind: Any, heap: Any = None) -> list[int]:
        """The slots of `thing`, with floats as their bits. Arrays are added to `heap`."""
        kind = _unwrapped(kind)
        if isinstance(kind, Scalar):
            if is_float(kind.name):
                return list(struct.unpack("q", struct.pack("d", thing)))
            return [self._numbers[thing] if kind.name == "label" else int(thing)]
        if isinstance(kind, Record):
            thing = self._table(thing) if kind.cls in (Dict, Set, Range) else thing
            pairs = zip(items_of(thing), kind.items, strict=True)
            return [word for part, item in pairs for word in self.words(part, item, heap)]
        if isinstance(kind, Static):
            return []
        if isinstance(thing, np.ndarray) and isinstance(element := _unwrapped(kind.element), Scalar):
            body = thing.astype(np.float64 if is_float(element.name) else np.int64).view(np.int64)
        else:
            body = np.array(
                [word for item in thing for word in self.words(item, kind.element, heap)], np.int64
            )
        heap += [np.array([len(thing), self._size + 3, len(thing)]), body]
        self._size += 3 + len(body)
        if self._size > MAX_WORDS:
            raise Unsupported(f"tables of over {MAX_WORDS:,} numbers")
        return [self._size - 3 - len(body)]


def _unwrapped(kind: Any) -> Any:
    return kind.items[0] if getattr(kind, "cls", None) is Narrow else kind


def read(leaf: str, address: str) -> str:
    return (
        f"F[{address}]" if is_float(leaf) else f"(I[{address}] != 0)" if leaf == "bool" else f"I[{address}]"
    )
