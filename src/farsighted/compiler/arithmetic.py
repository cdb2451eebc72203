"""Operators on numbers. Where the machine's result could differ from Python's, the call is declined."""

import operator
from collections.abc import Callable
from typing import Any

from farsighted.compiler.builder import UNKNOWN, Builder
from farsighted.compiler.kinds import (
    EXACT,
    Scalar,
    Unsupported,
    Value,
    describe,
    is_float,
    is_number,
    is_whole,
)

OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "//": operator.floordiv,
    "%": operator.mod, "**": operator.pow, "<<": operator.lshift, ">>": operator.rshift, "&": operator.and_,
    "|": operator.or_, "^": operator.xor, "<": operator.lt, "<=": operator.le, ">": operator.gt,
    ">=": operator.ge, "==": operator.eq, "!=": operator.ne,
}  # fmt: skip
COMPARISONS = ("<", "<=", ">", ">=", "==", "!=")
_ROOM = 62  # bits


def binary(b: Builder, op: str, x: Value, y: Value, negative: bool = False) -> Value:
    """`negative` says that an exponent is likely to be, so that the power of an int may be a float."""
    known = b.literal(x), b.literal(y)
    if UNKNOWN not in known and not (op in ("**", "<<") and abs(known[1]) > 1_000):
        try:
            return b.constant(OPERATORS[op](*known))
        except (ArithmeticError, ValueError, TypeError):
            b.decline()
    names, numpy = {x.kind.name, y.kind.name}, x.kind.numpy or y.kind.numpy
    if op in COMPARISONS:
        floating = any(map(is_float, names))
        left, right = (b.number(b.narrow(v) if floating else v, floating) for v in (x, y))
        return b.let(Scalar("bool", numpy), f"{left} {op} {right}")
    if names == {"bool"} and op in "&|^":
        return b.let(Scalar("bool", numpy), f"{x.code} {op} {y.code}")
    if names == {"bool"} and numpy:
        raise Unsupported("arithmetic on what may be two NumPy truth values")
    if is_whole(x.kind) and is_whole(y.kind) and op != "/" and not (op == "**" and negative and not numpy):
        return _whole(b, op, x, y, Scalar("int", numpy))
    if op in ("<<", ">>", "&", "|", "^"):
        raise Unsupported(f"{op} on a float")
    left, right = b.number(b.narrow(x), True), b.number(b.narrow(y), True)
    kind = Scalar("float" if "float" in names or op == "/" else "mixed", numpy)
    if op in ("/", "//", "%") and known[1] in (UNKNOWN, 0):
        b.require(f"{right} != 0")
    result = b.let(kind, f"math.pow({left}, {right})" if op == "**" else f"{left} {op} {right}")
    if kind.name == "mixed":  # it may be an int in Python, and so exact
        b.require(f"(abs({result.code}) < {EXACT}.0) | (abs({left}) + abs({right}) == math.inf)")
    if op == "**":
        b.require(f"abs({result.code}) < math.inf")
    if op == "**" and numpy and kind.name == "mixed":
        b.require(f"{right} >= 0")
    return result


def _whole(b: Builder, op: str, x: Value, y: Value, kind: Scalar) -> Value:
    if op == "*" and b.bits(x) + b.bits(y) <= _ROOM:
        return b.let(kind, f"{b.number(x)} * {b.number(y)}", b.bits(x) + b.bits(y))
    if op in ("*", "**", "<<") or max(b.bits(x), b.bits(y)) >= _ROOM:
        x, y = b.narrow(x), b.narrow(y)
    left, right, bits = b.number(x), b.number(y), max(b.bits(x), b.bits(y)) + 1
    if op in ("//", "%"):
        bits = b.bits(x if op == "//" else y)
        if b.literal(y) in (UNKNOWN, 0):
            b.require(f"{right} != 0")
    elif op in ("<<", ">>", "**"):
        b.require(f"({right} >= 0) & ({right} < {_ROOM if op != '**' else 1000})")
    if op in ("*", "**", "<<"):
        size = {"*": "{} * {}", "**": "math.pow({}, {})", "<<": "{} * math.pow(2.0, {})"}[op]
        b.require(f"abs({size.format(b.number(x, True), b.number(y, True))}) < {EXACT}.0")
        bits = 53
    return b.let(kind, f"{left} {op} {right}", bits)


def unary(b: Builder, op: str, x: Value) -> Value:
    """-, +, ~ or abs."""
    if (
        not is_number(x.kind)
        or (x.kind.name == "bool" and (x.kind.numpy or op == "~"))
        or (op == "~" and not is_whole(x.kind))
    ):
        raise Unsupported(f"{op} on {describe(x.kind)}")
    if (known := b.literal(x)) is not UNKNOWN:
        functions: dict[str, Any] = {"-": operator.neg, "+": operator.pos, "~": operator.invert, "abs": abs}
        return b.constant(functions[op](known))
    kind = x.kind._replace(name="int") if is_whole(x.kind) else x.kind
    x = b.narrow(x) if op == "~" else x
    return b.let(kind, f"{op}({b.number(x)})", b.bits(x) + (op == "~") if is_whole(kind) else 53)


def extreme(b: Builder, name: str, x: Value, y: Value) -> Value:
    """min or max of two numbers. Python keeps the first unless the second is strictly beyond it."""
    kind: Any = b.inference.unify(x.kind, y.kind, None)
    if is_whole(kind) and kind.name != "bool":
        return b.let(kind, f"{name}({b.number(x)}, {b.number(y)})", max(b.bits(x), b.bits(y)))
    first, second = b.convert(x, kind).code, b.convert(y, kind).code
    return b.let(kind, f"{second} if {second} {'<' if name == 'min' else '>'} {first} else {first}")


def to_whole(b: Builder, name: str, x: Value) -> Value:
    """int, round, math.floor or math.ceil. Numba's round, like Python's, takes a half to the even number."""
    if is_whole(x.kind):
        return b.let(Scalar("int"), b.number(x), b.bits(x))
    b.guard(f"abs({x.code}) < {EXACT}.0")
    return b.let(Scalar("int"), f"{name}({x.code})", safe=False)


def function(b: Builder, name: str, arguments: list[Value], numpy: bool = False) -> Value:
    """A function of `math`, which in Python raises where the machine's gives infinity or NaN."""
    result = b.let(Scalar("float", numpy), f"math.{name}({', '.join(b.number(x, True) for x in arguments)})")
    b.require(f"abs({result.code}) < math.inf")
    return result
