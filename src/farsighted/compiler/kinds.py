"""The types that translated code has. A value is a kind and a flat tuple of machine words, its slots."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

EXACT = 2**53  # whole numbers stay below this, where a float holds them exactly


class Unsupported(Exception):
    """Code whose meaning the translator cannot be sure to keep. The message names the construct."""

    place = ""


class Scalar(NamedTuple):
    """`name` is bool, int, float, label (a numbered string, enum or None), or mixed (an int or a float)."""

    name: str
    numpy: bool = False  # it may be a NumPy scalar, on which a few operators differ


class Record(NamedTuple):
    """A tuple, named tuple or frozen dataclass of known length."""

    cls: type
    items: tuple["Kind", ...]


class Cell:
    """The kind of the elements of some arrays. It only ever widens, and cells that meet become one."""

    def __init__(self, shared: bool = False) -> None:
        self.element: Kind | None = None
        self.shared = shared  # the data belongs to the problem, not to one call
        self.parent: Cell | None = None

    @property
    def root(self) -> "Cell":
        return self if self.parent is None else self.parent.root


@dataclass(frozen=True, eq=False)
class Array:
    """A tuple, list or NumPy array of any length. Its one slot is the address of (length, data, capacity)."""

    cls: type
    cell: Cell

    @property
    def element(self) -> "Kind | None":
        return self.cell.root.element

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Array) and self.cls is other.cls and self.cell.root is other.cell.root


@dataclass(frozen=True, eq=False)
class Static:
    """An object known when translating, such as a function, a module or the problem. It has no slots."""

    thing: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Static) and (
            self.thing is other.thing or (callable(self.thing) and self.thing == other.thing)
        )


Kind: TypeAlias = Scalar | Record | Array | Static
BOOL, INT, FLOAT, MIXED, LABEL = map(Scalar, ("bool", "int", "float", "mixed", "label"))


class Value(NamedTuple):
    kind: Any
    slots: tuple[str, ...] = ()  # each a literal, a variable or a parameter of the generated code

    @property
    def code(self) -> str:
        return self.slots[0]

    @property
    def parts(self) -> list["Value"]:
        """A record's items."""
        found, at = [], 0
        for item in self.kind.items:
            found.append(Value(item, self.slots[at : (at := at + len(leaves(item)))]))
        return found


def record(cls: type, parts: Any) -> Value:
    return Value(Record(cls, tuple(p.kind for p in parts)), tuple(slot for p in parts for slot in p.slots))


def static(thing: Any) -> Value:
    return Value(Static(thing))


def leaves(kind: Kind) -> list[str]:
    """The scalar name of each slot."""
    if isinstance(kind, Record):
        return [leaf for item in kind.items for leaf in leaves(item)]
    return [kind.name] if isinstance(kind, Scalar) else ["int"] if isinstance(kind, Array) else []


def is_float(leaf: str) -> bool:
    return leaf in ("float", "mixed")


def is_number(kind: Kind) -> bool:
    return isinstance(kind, Scalar) and kind.name != "label"


def is_whole(kind: Kind) -> bool:
    return isinstance(kind, Scalar) and kind.name in ("int", "bool")


def is_tuple(kind: Kind) -> bool:
    return isinstance(kind, Record | Array) and issubclass(kind.cls, tuple)


def describe(kind: Kind) -> str:
    if isinstance(kind, Scalar):
        return {"label": "a string, enum or None", "mixed": "a float", "int": "an int"}.get(
            kind.name, f"a {kind.name}"
        )
    return (
        f"a {type(kind.thing).__name__}" if isinstance(kind, Static) else f"a {kind.cls.__name__.strip('_')}"
    )


class Inference:
    """Translation is repeated until a pass changes no kind. What passes learn is kept here, by place in the code."""

    def __init__(self) -> None:
        self.changed = False
        self._cells: dict[Any, Cell] = {}

    def cell(self, site: Any, shared: bool = False) -> Cell:
        return self._cells.setdefault(site, Cell(shared))

    def widen(self, cell: Cell, kind: Kind | None, site: Any) -> None:
        old = cell.root.element
        if kind is not None:
            _refuse_cycle(kind, cell.root)
            cell.root.element = kind if old is None else self.unify(old, kind, (site, "element"))
            self.changed |= cell.root.element != old

    def unify(self, one: Kind, other: Kind, site: Any) -> Kind:
        """The least kind that holds both."""
        if one == other and type(one) is type(other):
            return one
        if isinstance(one, Scalar) and isinstance(other, Scalar) and is_number(one) and is_number(other):
            name = (
                one.name
                if one.name == other.name
                else "int"
                if is_whole(one) and is_whole(other)
                else "mixed"
            )
            return Scalar(name, one.numpy or other.numpy)
        tuples = is_tuple(one) and is_tuple(other)
        if isinstance(one, Record) and isinstance(other, Record):
            plain = one.cls is other.cls or (tuples and tuple in (one.cls, other.cls))
            if plain and len(one.items) == len(other.items):
                pairs = enumerate(zip(one.items, other.items, strict=True))
                items = tuple(self.unify(a, b, (site, i)) for i, (a, b) in pairs)
                return Record(one.cls if one.cls is other.cls else tuple, items)
        if tuples and one.cls is other.cls is tuple:  # type: ignore[union-attr]
            one, other = self.as_array(one, (site, "one")), self.as_array(other, (site, "other"))
        if isinstance(one, Array) and isinstance(other, Array) and one.cls is other.cls:
            kept, gone = one.cell.root, other.cell.root
            if kept is not gone:
                gone.parent, self.changed = kept, True
                kept.shared |= gone.shared
                self.widen(kept, gone.element, site)
            return one
        raise Unsupported(f"a value that may be {describe(one)} or {describe(other)}")

    def as_array(self, kind: Any, site: Any) -> Array:
        if isinstance(kind, Array):
            return kind
        cell = self.cell(site)
        for item in kind.items:
            self.widen(cell, item, site)
        return Array(tuple, cell)


def _refuse_cycle(kind: Kind | None, cell: Cell, depth: int = 0) -> None:
    if depth > 12 or (isinstance(kind, Array) and kind.cell.root is cell):
        raise Unsupported("a list or tuple that nests without limit")
    for inner in (
        kind.items if isinstance(kind, Record) else [kind.element] if isinstance(kind, Array) else ()
    ):
        _refuse_cycle(inner, cell, depth + 1)
