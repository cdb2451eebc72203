"""The functions that the translator knows for itself, because they cannot be written in Python."""

import dataclasses
import functools
import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from farsighted.compiler import arithmetic, library
from farsighted.compiler.builder import UNKNOWN
from farsighted.compiler.data import field_names
from farsighted.compiler.kinds import (
    BOOL,
    FLOAT,
    INT,
    LABEL,
    Array,
    Record,
    Scalar,
    Static,
    Unsupported,
    Value,
    describe,
    is_float,
    is_number,
    is_whole,
    leaves,
    record,
    static,
)  # fmt: skip
from farsighted.compiler.objects import Method, Objects, is_sequence, thing_of

_STANDS_FOR: dict[type, type] = {library.Range: range, library.Dict: dict, library.Narrow: np.integer}
_MATH = ("sqrt", "exp", "log", "log2", "log10", "log1p", "expm1", "pow", "sin", "cos", "tan", "asin", "acos",
         "atan", "atan2", "sinh", "cosh", "tanh", "copysign")  # fmt: skip


def _numbers(name: str, *values: Value) -> None:
    for value in values:
        if not is_number(value.kind):
            raise Unsupported(f"{name} of {describe(value.kind)}")


def _math(name: str) -> Callable[..., Value]:
    def call(t: Objects, *args: Value) -> Value:
        _numbers(f"math.{name}", *args)
        if name == "log" and len(args) == 2:
            return t.operate("/", call(t, args[0]), call(t, args[1]))
        if len(args) != 1 + (name in ("pow", "atan2", "copysign")):
            t.decline()
        for x in args if name in ("atan2", "copysign") else ():
            if x.kind.name == "mixed":  # as an int, its zero would have no sign
                t.require(f"({x.code} != 0) | (math.copysign(1.0, {x.code}) > 0)")
        return arithmetic.function(t, name, list(args))

    return call


def _whole(name: str) -> Callable[..., Value]:
    def call(t: Objects, x: Value, digits: Value | None = None) -> Value:
        _numbers(name, x := t.as_number(x) if name == "int" else x)
        if digits is None:
            return arithmetic.to_whole(t, name, x)
        if name != "round" or x.kind.numpy or not is_whole(digits.kind):
            raise Unsupported(f"this form of {name}")
        rounded = t.inline(library.round_to, t.convert(x, FLOAT), digits)
        return Value(FLOAT if x.kind == FLOAT else Scalar("mixed"), rounded.slots)

    return call


def _extreme(name: str) -> Callable[..., Value]:
    def call(t: Objects, *args: Value, key: Value | None = None, default: Value | None = None) -> Value:
        items = args[0] if len(args) == 1 else record(tuple, args)
        parts = items.parts if isinstance(items.kind, Record) and is_sequence(items.kind) else []
        if key is None and parts and all(is_number(part.kind) for part in parts):
            return functools.reduce(functools.partial(arithmetic.extreme, t, name), parts)
        if key and isinstance(method := thing_of(key), Method) and method.function is library.Dict.get:
            key = static(method._replace(function=library.Dict.__getitem__))  # None has no order anyway
        fallback = record(tuple, [default] if default else [])
        return t.inline(
            library.best, t.constant(1 if name == "max" else -1), items, key or t.constant(None), fallback
        )

    return call


def _float(t: Objects, x: Value) -> Value:
    if t.literal(x) in ("inf", "-inf", "nan"):
        return t.constant(float(t.literal(x)))
    _numbers("float", x := t.as_number(x))
    return t.convert(x, FLOAT)


def _tuple(t: Objects, items: Value | None = None) -> Value:
    if items is None or (isinstance(items.kind, Record) and is_sequence(items.kind)):
        return record(tuple, items.parts if items else [])
    return t.inline(library.to_tuple, items)


def _zip(t: Objects, *columns: Value, strict: Value | None = None) -> Value:
    if (
        all(isinstance(c.kind, Record) and is_sequence(c.kind) for c in columns)
        and len({len(c.parts) for c in columns}) == 1
    ):
        return t.inline(
            library.each_of,
            record(tuple, [record(tuple, row) for row in zip(*(c.parts for c in columns), strict=True)]),
        )
    if sum(isinstance(c.kind, Static) for c in columns):  # which might draw, in an order that matters
        raise Unsupported("zip of a generator")
    return t.inline(library.zip_many, *columns, strict=strict or t.constant(False))


def _isinstance(t: Objects, value: Value, wanted: Value) -> Value:
    kinds = [thing_of(part) for part in (wanted.parts if isinstance(wanted.kind, Record) else [wanted])]
    if UNKNOWN in kinds:
        raise Unsupported("this form of isinstance")
    classes, kind = tuple(kinds), value.kind
    if kind == LABEL:
        if not any(isinstance(label, classes) for label in t.data.labels):
            return t.constant(False)
        return t.of_label(value, f"isinstance {classes}", lambda label: isinstance(label, classes))
    if isinstance(kind, Static):
        return t.constant(isinstance(kind.thing, classes))
    possible: list[Any]
    if isinstance(kind, Scalar):
        pairs: dict[str, Any] = {
            "bool": [(bool, np.bool_)],
            "int": [(int, np.int64), (bool, bool)],
            "float": [(float, np.float64)],
        }
        choices = pairs.get(kind.name) or pairs["int"] + pairs["float"]
        possible = [cls for pair in choices for cls in pair[: 1 + kind.numpy]]
    else:
        possible = [set, frozenset] if kind.cls is library.Set else [_STANDS_FOR.get(kind.cls, kind.cls)]
    answers = {issubclass(cls, classes) for cls in possible}
    # A named tuple that has met a plain one is known only as a tuple.
    if len(answers) > 1 or (
        possible == [tuple]
        and not any(answers)
        and any(isinstance(c, type) and issubclass(c, tuple) for c in classes)
    ):
        raise Unsupported(f"isinstance of {describe(kind)} whose exact type is not known")
    return t.constant(answers.pop())


def construct(t: Objects, cls: type, args: list[Value], named: dict[str, Value]) -> Value:
    """A named tuple or a frozen dataclass."""
    try:
        bound = inspect.signature(cls).bind(*args, **named)
    except TypeError:
        t.decline()
    given, defaults = bound.arguments, bound.signature.parameters
    parts = []
    for name in field_names(cls) or ():
        factory = getattr(getattr(cls, "__dataclass_fields__", {}).get(name), "default_factory", None)
        if name not in given and callable(factory):
            with t.at(name):
                given[name] = t.inline(factory)
        fetch = functools.partial(getattr, defaults[name], "default")
        parts.append(given.get(name) or t.lift((id(cls), "default", name), fetch, name, True))
    return record(cls, parts)


def replace(t: Objects, old: Value, /, **changes: Value) -> Value:
    names = field_names(old.kind.cls) if isinstance(old.kind, Record) else None
    if names is None:
        raise Unsupported(f"replace on {describe(old.kind)}")
    if changes.keys() - set(names):
        t.decline()
    return record(
        old.kind.cls, [changes.get(name, part) for name, part in zip(names, old.parts, strict=True)]
    )


def _hashed(kind: Any) -> bool:
    if isinstance(kind, Record):
        return all(map(_hashed, kind.items))
    return isinstance(kind, Scalar) and not is_float(kind.name)


class _Primitives:
    """What `library.primitive` offers, by name."""

    @staticmethod
    def element(t: Objects, items: Value, index: Value) -> Value:
        return t.element(t.as_array(items), t.number(index))

    @staticmethod
    def index(t: Objects, x: Value) -> Value:
        if not is_whole((x := t.as_number(x)).kind):
            raise Unsupported(f"{describe(x.kind)} where a whole number is needed")
        return t.convert(x, INT)

    @staticmethod
    def freeze(t: Objects, items: Value) -> Value:
        return Value(Array(tuple, items.kind.cell), items.slots)

    @staticmethod
    def is_array(t: Objects, items: Value) -> Value:
        return t.constant(isinstance(items.kind, Array))

    @staticmethod
    def may_change(t: Objects, items: Value) -> Value:
        """Whether a second loop over it might see other items."""
        return t.constant(isinstance(items.kind, Static) or getattr(items.kind, "cls", None) is list)

    @staticmethod
    def append(t: Objects, items: Value, item: Value) -> Value:
        t.append(items, item)
        return t.constant(None)

    @staticmethod
    def shorten(t: Objects, items: Value) -> Value:
        t.mutable(items)
        t.code.add(f"I[{items.code}] -= 1")
        return t.constant(None)

    @staticmethod
    def hash(t: Objects, key: Value, keys: Value, heads: Value) -> Value:
        """As `Data` hashes. Tables of floats or ragged keys have one chain, so any number will do for them."""
        element, code = keys.kind.element, t.constant(0)
        if element is None or not _hashed(element):
            t.guard(f"I[{heads.code}] == 1")
            return code
        key = t.shaped_like(key, element)
        labelled = [[leaf == "label" for leaf in leaves(kind)] for kind in (key.kind, element)]
        if not _hashed(key.kind) or (t.has_int_labels and labelled[0] != labelled[1]):
            raise Unsupported(f"{describe(key.kind)} as a key of a table whose keys are of another type")
        for slot in key.slots:
            code = t.let(
                INT,
                f"({code.code} * {library.HASH_FACTOR} + (({slot} + 0) & {library.HASH_MASK})) & {library.HASH_MASK}",
            )
        return code

    @staticmethod
    def compensates(t: Objects, total: Value, item: Value) -> Value:
        kinds = total.kind, item.kind
        return t.constant(all(is_number(k) and not k.numpy for k in kinds) and is_float(item.kind.name))

    @staticmethod
    def floating(t: Objects, x: Value) -> Value:
        """2 for a float, 0 for an int, and 1 for what may be either."""
        if is_number(x.kind) and x.kind.name == "mixed":
            return t.let(INT, f"1 + ({x.code} % 1.0 != 0.0)")
        return t.constant(2 * (is_number(x.kind) and x.kind.name == "float"))

    @staticmethod
    def corrected(t: Objects, total: Value, lost: Value) -> Value:
        if t.literal(lost) == 0:
            return total
        return t.let(
            total.kind, f"{total.code} + {lost.code} if abs({lost.code}) < math.inf else {total.code}"
        )

    @staticmethod
    def numpy(t: Objects, result: Value, *inputs: Value) -> Value:
        """The result of a NumPy function of scalars, which unlike Python's passes NaN on and makes ints floats."""
        _numbers("a NumPy function", result, *inputs)
        for x in inputs:
            t.require(f"{x.code} == {x.code}")
        floating = any(x.kind.name == "float" for x in inputs)
        return t.convert(result, Scalar("float" if floating else result.kind.name, True))

    @staticmethod
    def service(t: Objects, which: Value, a: Value, b: Value) -> Value:
        numbers = (
            f"float({x.code})" if isinstance(x.kind, Array) else t.number(t.as_number(x), True)
            for x in (a, b)
        )
        return t.service(which.code, *numbers)

    @staticmethod
    def fail(t: Objects, reason: Value) -> Value:
        raise Unsupported(t.literal(reason))


def _primitive(t: Objects, name: Value, *args: Value) -> Value:
    return getattr(_Primitives, t.literal(name))(t, *args)


def _super(t: Objects, cls: Value, owner: Value) -> Value:
    if not isinstance(owner.kind, Static):
        raise Unsupported(f"super() of {describe(owner.kind)}")
    pair = thing_of(cls), thing_of(owner)
    return t.lift((super, *map(id, pair)), lambda: super(*pair), "super()", False)


FUNCTIONS: dict[Any, Any] = {
    library.primitive: _primitive,
    len: lambda t, x: t.length(x),
    bool: lambda t, x: Value(BOOL, t.truth(x).slots),
    abs: lambda t, x: arithmetic.unary(t, "abs", x),
    int: _whole("int"), round: _whole("round"), math.trunc: _whole("int"),
    math.floor: _whole("math.floor"), math.ceil: _whole("math.ceil"),
    min: _extreme("min"), max: _extreme("max"), float: _float, tuple: _tuple, zip: _zip,
    isinstance: _isinstance, dataclasses.replace: replace, super: _super,
} | {getattr(math, name): _math(name) for name in _MATH}  # fmt: skip
