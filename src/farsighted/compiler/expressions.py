"""Translate expressions."""

import ast
import builtins
import functools
import types
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from farsighted.compiler import arithmetic, library
from farsighted.compiler.builder import UNKNOWN
from farsighted.compiler.data import field_names
from farsighted.compiler.flow import Block, Local
from farsighted.compiler.kinds import Array, Record, Unsupported, Value, record, static
from farsighted.compiler.objects import Objects, Stream, is_sequence, thing_of
from farsighted.compiler.source import Function, local_names

SYMBOLS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%", ast.Pow: "**",
    ast.LShift: "<<", ast.RShift: ">>", ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.MatMult: "@",
    ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=", ast.In: "in",
    ast.NotIn: "not in", ast.Is: "is", ast.IsNot: "is not", ast.USub: "-", ast.UAdd: "+", ast.Invert: "~",
}  # fmt: skip


@dataclass(eq=False)
class Frame:
    """One call of a function, or one run of a comprehension."""

    key: Any
    names: frozenset[str]
    function: types.FunctionType  # whose globals and closure it sees
    parent: "Frame | None" = None
    finish: Callable[[Value], None] | None = None  # what `return` does
    emit: Callable[[Value], None] | None = None  # what `yield` does
    splits: bool = False  # whether each returned value is dealt with by itself
    loops: list[tuple[Block, Block]] = field(default_factory=list)  # for `break`, and for `continue`


class Closure(NamedTuple):
    """A function defined within translated code."""

    node: Function
    frame: Frame


class Expressions(Objects):
    def call(self, function: Value, args: list[Value], named: dict[str, Value], finish: Any = None) -> Value:
        raise NotImplementedError

    def assign(self, target: ast.expr, value: Value, frame: Frame) -> None:
        raise NotImplementedError

    def visit(self, node: Any, frame: Frame, *more: Any) -> Any:
        method = getattr(self, f"_{type(node).__name__}", None)
        try:
            if method is None:
                raise Unsupported(f"`{ast.unparse(node).splitlines()[0][:60]}`")
            with self.at(node):
                return method(node, frame, *more)
        except Unsupported as error:
            module = frame.function.__module__ or ""
            if not error.place and not module.startswith(("farsighted.compiler", "farsighted.problem")):
                error.place = f"{Path(frame.function.__code__.co_filename).name}, line {node.lineno}"
            raise

    def test(self, node: ast.expr, frame: Frame) -> Value:
        """The truth of an expression, whose parts then need no kind in common."""
        if isinstance(node, ast.BoolOp):
            result = self.test(node.values[0], frame)
            for part in node.values[1:]:
                result = self.both(
                    result,
                    functools.partial(self.test, part, frame),
                    "&" if isinstance(node.op, ast.And) else "|",
                )
            return result
        value = self.visit(node, frame)
        with self.at((node, "truth")):
            return self.truth(value)

    def _Constant(self, node: ast.Constant, frame: Frame) -> Value:
        return self.constant(node.value)

    def _Name(self, node: ast.Name, frame: Frame) -> Value:
        name, function = node.id, frame.function
        owner: Frame | None = frame
        while owner is not None:
            if name in owner.names:
                return self.fetch((owner.key, name))
            owner = owner.parent
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        if name in cells:
            return self.lift(id(cells[name]), lambda: cells[name].cell_contents, name, False)
        for names in (function.__globals__, vars(builtins)):
            if name in names:
                return self.lift((id(names), name), functools.partial(names.get, name), name, True)
        self.decline()

    def _NamedExpr(self, node: ast.NamedExpr, frame: Frame) -> Value:
        if frame.finish is None:
            raise Unsupported("a := in a comprehension")
        self.assign(node.target, value := self.visit(node.value, frame), frame)
        return value

    def _Attribute(self, node: ast.Attribute, frame: Frame) -> Value:
        return self.attribute(self.visit(node.value, frame), node.attr)

    def _Subscript(self, node: ast.Subscript, frame: Frame) -> Value:
        value, index = self.visit(node.value, frame), node.slice
        if isinstance(index, ast.Slice):
            limits = (index.lower, index.upper, index.step)
            return self.cut(
                value, [self.visit(part, frame) if part else self.constant(None) for part in limits]
            )
        return self.item(value, self.visit(index, frame))

    def _BinOp(self, node: ast.BinOp, frame: Frame) -> Value:
        left, right = self.visit(node.left, frame), self.visit(node.right, frame)
        if isinstance(node.op, ast.BitOr) and all(
            isinstance(thing_of(v), type | types.UnionType) for v in (left, right)
        ):
            return static(thing_of(left) | thing_of(right))
        negative = any(isinstance(part, ast.USub | ast.Sub) for part in ast.walk(node.right))
        return self.operate(
            SYMBOLS[type(node.op)], left, right, negative and self.literal(right) not in range(99)
        )

    def _UnaryOp(self, node: ast.UnaryOp, frame: Frame) -> Value:
        if isinstance(node.op, ast.Not):
            return self.negation(self.test(node.operand, frame))
        return arithmetic.unary(self, SYMBOLS[type(node.op)], self.visit(node.operand, frame))

    def _BoolOp(self, node: ast.BoolOp, frame: Frame, first: int = 0) -> Value:
        value = self.visit(node.values[first], frame)
        if first == len(node.values) - 1:
            return value
        with self.at(first):
            ways = [lambda: self._BoolOp(node, frame, first + 1), lambda: value]
            return self.choose(self.truth(value), *(ways if isinstance(node.op, ast.And) else ways[::-1]))

    def _Compare(self, node: ast.Compare, frame: Frame, first: int = 0, left: Value | None = None) -> Value:
        left, other = left or self.visit(node.left, frame), node.comparators[first]
        op = SYMBOLS[type(node.ops[first])]
        if op.endswith("in") and isinstance(other, ast.List | ast.Set):
            right = self._Tuple(other, frame)
        else:
            right = self.visit(other, frame)
        with self.at(first):
            result = self.compare(op, left, right)
        if first == len(node.ops) - 1:
            return result
        return self.both(result, lambda: self._Compare(node, frame, first + 1, right), "&")

    def _IfExp(self, node: ast.IfExp, frame: Frame) -> Value:
        ways = (functools.partial(self.visit, part, frame) for part in (node.body, node.orelse))
        return self.choose(self.test(node.test, frame), *ways)

    def _items(self, nodes: list[ast.expr], frame: Frame, cls: type) -> Value:
        """A display or an argument list: a record, unless something of unknown length is starred in it."""
        parts: list[Value] = []
        grown: Value | None = None
        for node in nodes:
            starred = isinstance(node, ast.Starred)
            value = self.visit(node.value if isinstance(node, ast.Starred) else node, frame)
            if grown is None and (
                not starred or (isinstance(value.kind, Record) and is_sequence(value.kind))
            ):
                parts += value.parts if starred else [value]
                continue
            grown = grown or self.array_of(list, parts)
            with self.at(node):
                self.iterate(
                    value if starred else record(tuple, [value]), functools.partial(self.append, grown)
                )
        if grown is not None:
            return Value(Array(cls, grown.kind.cell), grown.slots)
        return record(tuple, parts) if cls is tuple else self.array_of(cls, parts)

    def _Tuple(self, node: Any, frame: Frame) -> Value:
        return self._items(node.elts, frame, tuple)

    def _List(self, node: ast.List, frame: Frame) -> Value:
        return self._items(node.elts, frame, list)

    def _Dict(self, node: ast.Dict, frame: Frame) -> Value:
        pairs = [
            (self.visit(key, frame), self.visit(value, frame))
            for key, value in zip(node.keys, node.values, strict=True)
            if key
        ]
        keys = {self.literal(key) for key, _ in pairs}
        if UNKNOWN in keys or not len(keys) == len(node.keys) > 0:
            raise Unsupported("a dict whose keys are not plain constants")
        columns = []
        for i, column in enumerate(zip(*pairs, strict=True)):
            with self.at(i):
                columns.append(self.array_of(list, list(column)))
        return self.inline(library.small_dict, *columns)

    def _Lambda(self, node: Function, frame: Frame) -> Value:
        if node.args.defaults or any(node.args.kw_defaults) or getattr(node, "decorator_list", None):
            raise Unsupported("a local function with defaults or decorators")
        return static(Closure(node, frame))

    def _GeneratorExp(self, node: Any, frame: Frame) -> Value:
        first, site = self.visit(node.generators[0].iter, frame), self.site
        # What it reads is held now, since the function that made it may have returned when it runs.
        held = {key: local for key, local in self.scope.items() if key[0] == frame.key}

        def run(each: Callable[[Value], None]) -> None:
            inner = Frame((site, self.site), local_names(node), frame.function, frame)
            returned = not any(key[0] == frame.key for key in self.scope)
            self.scope.update(held if returned else {})
            self.bind(inner, "", self.constant(None))

            def loop(level: int, items: Value) -> None:
                clause = node.generators[level]

                def turn(item: Value) -> None:
                    self.assign(clause.target, item, inner)
                    tests = ast.BoolOp(ast.And(), clause.ifs)
                    self.branch(
                        self.test(tests, inner) if clause.ifs else self.constant(True), deeper, lambda: None
                    )

                def deeper() -> None:
                    if level + 1 < len(node.generators):
                        return loop(level + 1, self.visit(node.generators[level + 1].iter, inner))
                    value = self.visit(node.elt, inner)
                    with self.at("consumer"):
                        return each(value)

                with self.at(clause):
                    self.iterate(items, turn)

            loop(0, first)
            gone = (inner.key, frame.key) if returned else (inner.key,)
            self.scope = {key: local for key, local in self.scope.items() if key[0] not in gone}

        return static(Stream(run))

    def _ListComp(self, node: ast.ListComp, frame: Frame) -> Value:
        stream, result = self._GeneratorExp(node, frame), self.array_of(list, [])
        self.iterate(stream, functools.partial(self.append, result))
        return result

    def _Call(self, node: ast.Call, frame: Frame, finish: Any = None) -> Value:
        function = self.visit(node.func, frame)
        args = self._items(node.args, frame, tuple)
        if thing_of(function) is super and not node.args and frame.parent is None:
            implied = "__class__", frame.function.__code__.co_varnames[0]
            args = record(tuple, [self._Name(ast.Name(name, ast.Load()), frame) for name in implied])
        if isinstance(args.kind, Array):
            names = field_names(cls) if isinstance(cls := thing_of(function), type) else None
            if names is None:
                raise Unsupported("a call with a starred argument of unknown length")
            args = record(tuple, self.unpack(args, len(names) - len(node.keywords)))
        if any(keyword.arg is None for keyword in node.keywords):
            raise Unsupported("a call with **")
        named = {str(keyword.arg): self.visit(keyword.value, frame) for keyword in node.keywords}
        with self.at("call"):
            return self.call(function, args.parts, named, finish)

    def bind(self, frame: Frame, name: str, value: Value) -> None:
        self.scope[frame.key, name] = Local(value)
