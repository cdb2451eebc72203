"""Emit code for values: literals, variables, conversions, and arrays in memory."""

import ast
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from farsighted.compiler import frame
from farsighted.compiler.code import Code, Let
from farsighted.compiler.data import Data, is_label, read
from farsighted.compiler.kinds import (
    EXACT,
    INT,
    LABEL,
    Array,
    Inference,
    Kind,
    Record,
    Scalar,
    Unsupported,
    Value,
    describe,
    is_float,
    is_tuple,
    leaves,
    record,
)  # fmt: skip

UNKNOWN = object()  # from `literal`: the value is not known until the code runs
_SPECIAL = {"math.inf": math.inf, "(-math.inf)": -math.inf, "math.nan": math.nan}


class Dead(Exception):
    """The code from here on cannot be reached."""


class Builder:
    """Where machine arithmetic would part from Python's, the code sets `bad`, and its call is declined."""

    def __init__(self, inference: Inference, data: Data) -> None:
        self.inference, self.data, self.code = inference, data, Code()
        self.site: tuple[Any, ...] = ()  # the path of calls and nodes that leads here, the same in every pass
        self._bits: dict[str, int] = {}

    @contextmanager
    def at(self, step: Any) -> Iterator[None]:
        outer, self.site = self.site, (*self.site, step)
        try:
            yield
        finally:
            self.site = outer

    def constant(self, thing: Any) -> Value:
        if is_label(thing):
            self.data.spelled[thing] = True
            return Value(LABEL, (str(self.data.number(thing)),))
        if type(thing) is tuple:
            return record(tuple, [self.constant(part) for part in thing])
        if type(thing) not in (bool, int, float):
            raise Unsupported(f"a {type(thing).__name__}")
        kind = self.data.kind_of(thing, None)
        text = (
            repr(thing)
            if math.isfinite(thing)
            else repr(thing).replace("inf", "math.inf").replace("nan", "math.nan")
        )
        return Value(kind, (f"({text})" if text[0] == "-" else text,))

    def literal(self, value: Value) -> Any:
        """The value of a scalar, if the code spells it out."""
        if (
            not isinstance(value.kind, Scalar)
            or value.code.lstrip("(")[:2] in ("I[", "F[")
            or value.code[0] == "v"
        ):
            return UNKNOWN
        if value.kind.name == "mixed" or value.kind.numpy:
            return UNKNOWN
        found: Any = _SPECIAL[value.code] if value.code in _SPECIAL else ast.literal_eval(value.code)
        return self.data.labels[found] if value.kind.name == "label" else found

    def let(self, kind: Kind, source: str, bits: int = 53, safe: bool = True) -> Value:
        """A new variable. An int is known to be at most 2**bits in size."""
        name = self.code.add(Let(self.code.name(), source, safe)).target
        self._bits[name] = bits
        return Value(kind, (name,))

    def bits(self, value: Value) -> int:
        known = self.literal(value)
        return (
            1
            if value.kind.name == "bool"
            else self._bits.get(value.code, 53)
            if known is UNKNOWN
            else abs(known).bit_length()
        )

    def narrow(self, value: Value) -> Value:
        """The same number, checked to be one that a float holds exactly."""
        if value.kind.name != "int" or self.bits(value) <= 53:
            return value
        self.require(f"abs({value.code}) < {EXACT}")
        return self.let(value.kind, value.code)

    def require(self, condition: str) -> None:
        """For a fault after which it is harmless to go on."""
        self.code.add(f"bad |= not ({condition})")

    def guard(self, condition: str) -> None:
        self.code.add(f"if not ({condition}): return {frame.DECLINED}")

    def decline(self) -> NoReturn:
        self.code.add(f"return {frame.DECLINED}")
        raise Dead

    def number(self, value: Value, floating: bool = False) -> str:
        """Code for a number as a machine int, or if it is one or `floating` is set, a float."""
        name = value.kind.name
        if is_float(name) or (name == "int" and not floating):
            return value.code
        known, cast = self.literal(value), float if floating else int
        whole = value.code if name == "int" else f"({value.code} + 0)"
        return (
            self.constant(cast(known)).code
            if known is not UNKNOWN
            else f"float({whole})"
            if floating
            else whole
        )

    def convert(self, value: Value, kind: Any) -> Value:
        """The same value in a kind that holds it. An array becomes a record if its length proves right."""
        have = value.kind
        if isinstance(kind, Scalar):
            value = self.narrow(value)
            same = have.name == kind.name or (is_float(have.name) and is_float(kind.name))
            return (
                Value(kind, value.slots) if same else self.let(kind, self.number(value, is_float(kind.name)))
            )
        if isinstance(kind, Record):
            pairs = zip(self.unpack(value, len(kind.items)), kind.items, strict=True)
            return record(kind.cls, [self.convert(part, item) for part, item in pairs])
        if isinstance(kind, Array) and isinstance(have, Record):
            return self.new_array(kind, value.parts)
        return Value(kind, value.slots)

    def unpack(self, value: Value, count: int) -> list[Value]:
        if isinstance(value.kind, Record):
            return value.parts if len(value.kind.items) == count else self.decline()
        self.guard(f"I[{value.code}] == {count}")
        return [self.element(value, str(i)) for i in range(count)]

    def shaped_like(self, value: Value, kind: Kind) -> Value:
        """`value`, with its tuples of unknown length taken to be as long as those in `kind`."""
        if not (is_tuple(value.kind) and is_tuple(kind) and isinstance(kind, Record)):
            return value
        if isinstance(value.kind, Record) and len(value.kind.items) != len(kind.items):
            return value
        pairs = zip(self.unpack(value, len(kind.items)), kind.items, strict=True)
        return record(value.kind.cls, [self.shaped_like(part, item) for part, item in pairs])

    def load(self, kind: Kind, address: str) -> Value:
        slots = (
            self.let(INT, read(leaf, f"{address} + {i}"), safe=False).code
            for i, leaf in enumerate(leaves(kind))
        )
        return Value(kind, tuple(slots))

    def store(self, value: Value, kind: Kind, address: str) -> None:
        for i, (leaf, slot) in enumerate(zip(leaves(kind), self.convert(value, kind).slots, strict=True)):
            self.code.add(f"{'F' if is_float(leaf) else 'I'}[{address} + {i}] = {slot}")

    def service(self, which: Any, a: str, b: str) -> Value:
        self.guard("not bad")
        result = self.code.name()
        self.code.add(f"{result} = call(I[{frame.SERVICE}], I, F, {which}, {a}, {b})")
        self.code.add(f"if {result} <= {frame.FAILED + frame.DROPPED}: return {result} - ({frame.FAILED})")
        return Value(INT, (result,))

    def array_of(self, cls: type, items: list[Value]) -> Value:
        cell = self.inference.cell((self.site, "array"))
        for item in items:
            self.inference.widen(cell, item.kind, self.site)
        return self.new_array(Array(cls, cell), items)

    def as_array(self, value: Value) -> Value:
        return self.array_of(tuple, value.parts) if isinstance(value.kind, Record) else value

    def new_array(self, kind: Array, items: list[Value]) -> Value:
        width, room = len(leaves(kind.element)) if kind.element else 0, len(items) or 8
        head = self.let(kind, f"I[{frame.TOP}]", safe=False)
        at = head.code
        self.guard(f"{at} + {3 + width * room} < I[{frame.END}]")
        self.code.add(
            f"I[{frame.TOP}] = {at} + {3 + width * room}; "
            f"I[{at}] = {len(items)}; I[{at} + 1] = {at} + 3; I[{at} + 2] = {room}"
        )
        for i, item in enumerate(items):
            assert kind.element is not None
            self.store(item, kind.element, f"{at} + {3 + width * i}")
        return head

    def _address(self, array: Value, index: str) -> str:
        if array.kind.element is None:  # nothing has ever been put in it
            self.decline()
        width = len(leaves(array.kind.element))
        return self.let(INT, f"I[{array.code} + 1] + {index} * {width}", safe=False).code

    def element(self, array: Value, index: str) -> Value:
        """With no check on the index."""
        address = self._address(array, index)
        return self.load(array.kind.element, address)

    def checked_index(self, array: Value, index: Value) -> str:
        known, code = self.literal(index), self.number(index)
        if known is UNKNOWN or known < 0:
            code = self.let(INT, f"{code} + ({code} < 0) * I[{array.code}]", safe=False).code
        self.guard(f"({code} >= 0) & ({code} < I[{array.code}])")
        return code

    def mutable(self, array: Value, item: Value | None = None) -> None:
        if not isinstance(array.kind, Array) or array.kind.cls is not list:
            raise Unsupported(f"a change to {describe(array.kind)}")
        if array.kind.cell.root.shared:
            raise Unsupported("a change to a list that may outlive the call")
        self.inference.widen(array.kind.cell, item.kind if item else None, self.site)

    def set_element(self, array: Value, index: str, item: Value) -> None:
        self.mutable(array, item)
        self.store(item, array.kind.element, self._address(array, index))

    def append(self, array: Value, item: Value) -> None:
        self.mutable(array, item)
        at, width = array.code, len(leaves(array.kind.element))
        index = self.let(INT, f"I[{at}]", safe=False).code
        grow = f"call(I[{frame.SERVICE}], I, F, {frame.GROW}, float({at}), {width}.0)"
        self.code.add(f"if {index} == I[{at} + 2] and {grow} < 0: return {frame.DECLINED}")
        self.code.add(f"I[{at}] = {index} + 1")
        self.set_element(array, index, item)
