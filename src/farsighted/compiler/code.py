"""Generated source, held as a tree until it is known which blocks and variables it needs."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from farsighted.compiler.kinds import Unsupported

MAX_LINES = 4_000
_VARIABLE = re.compile(r"\bv\d+\b")


class Let(NamedTuple):
    """An assignment that may be left out if nothing reads it."""

    target: str
    source: str
    safe: bool = True  # whether it may also be run where the Python would not have been


@dataclass(eq=False)
class Nest:
    """A loop, a branch, a block that a `Jump` can leave, or with no header, a place to fill in later."""

    header: str = ""
    body: list[Any] = field(default_factory=list)


class Jump(NamedTuple):
    block: Nest


LOOP = "while True:"


class Code:
    def __init__(self) -> None:
        self.root = self.here = Nest()
        self._names = self._size = 0

    def name(self) -> str:
        self._names += 1
        return f"v{self._names}"

    def add(self, item: Any) -> Any:
        self._size += 1
        if self._size > 10 * MAX_LINES:
            raise Unsupported("too much code")
        self.here.body.append(item)
        return item

    @contextmanager
    def inside(self, nest: Nest) -> Iterator[Nest]:
        outer, self.here = self.here, nest
        try:
            yield nest
        finally:
            self.here = outer

    def source(self, indent: int) -> list[str]:
        _drop_unused(self.root)
        lines = _Writer(self.root).lines
        if len(lines) > MAX_LINES:
            raise Unsupported("too much code")
        return ["    " * (indent + depth) + text for depth, text in lines]


def walk(nest: Nest) -> Iterator[Any]:
    for item in nest.body:
        yield item
        if isinstance(item, Nest):
            yield from walk(item)


def _drop_unused(root: Nest) -> None:
    needs: dict[str, list[str]] = {}
    wanted = []
    for item in walk(root):
        if isinstance(item, Let):
            needs.setdefault(item.target, []).extend(_VARIABLE.findall(item.source))
        elif not isinstance(item, Jump):
            wanted += _VARIABLE.findall(item.header if isinstance(item, Nest) else item)
    used: set[str] = set()
    for name in wanted:
        if name not in used:
            used.add(name)
            wanted += needs.get(name, ())
    for nest in [root, *(item for item in walk(root) if isinstance(item, Nest))]:
        nest.body = [item for item in nest.body if not isinstance(item, Let) or item.target in used]


class _Writer:
    """Python has no jump, so a block becomes a loop that is left by `break`, through flags where loops nest."""

    def __init__(self, root: Nest) -> None:
        self.lines: list[tuple[int, str]] = []
        self._flags: dict[Nest, str] = {}
        self._numbers: dict[str, str] = {}
        for nest in [root, *(item for item in walk(root) if isinstance(item, Nest))]:
            self._drop_last_jumps(nest.body, nest)
        self._targets = {item.block for item in walk(root) if isinstance(item, Jump)}
        self._write(root.body, 0, None)

    def _drop_last_jumps(self, body: list[Any], block: Nest) -> None:
        """A jump out of a block is not needed as the last thing in it."""
        last = body[-1] if body else None
        if isinstance(last, Jump) and last.block is block:
            body.pop()
        elif isinstance(last, Nest) and last.header != LOOP:
            self._drop_last_jumps(last.body, block)
            if last.header == "else:":
                self._drop_last_jumps(body[-2].body, block)

    def _line(self, depth: int, text: str) -> None:
        # Numbered in order, so that the text, which is the key to the cache, depends only on what it says.
        numbers = self._numbers
        self.lines.append(
            (depth, _VARIABLE.sub(lambda m: numbers.setdefault(m[0], f"v{len(numbers)}"), text))
        )

    def _write(self, body: list[Any], depth: int, loop: Nest | None) -> list[Nest]:
        """`loop` is the block that a `break` leaves. Returns the others that were jumped out of."""
        left: list[Nest] = []
        for item in body:
            if isinstance(item, str | Let):
                self._line(depth, item if isinstance(item, str) else f"{item.target} = {item.source}")
            elif isinstance(item, Jump):
                if item.block is not loop:
                    self._line(depth, f"{self._flags.setdefault(item.block, f'j{len(self._flags)}')} = True")
                    left.append(item.block)
                self._line(depth, "break")
            elif item.header == LOOP or item in self._targets:
                left += self._write_loop(item, depth, loop)
            elif item.header:
                self._line(depth, item.header)
                size = len(self.lines)
                left += self._write(item.body, depth + 1, loop)
                if len(self.lines) == size:
                    self._line(depth + 1, "pass")
            else:
                left += self._write(item.body, depth, loop)
        return left

    def _write_loop(self, nest: Nest, depth: int, loop: Nest | None) -> list[Nest]:
        at = len(self.lines)
        self._line(depth, LOOP)
        left = self._write(nest.body, depth + 1, nest)
        if nest.header != LOOP:
            self._line(depth + 1, "break")
        if nest in left:
            self.lines.insert(at, (depth, f"{self._flags[nest]} = False"))
        left = [block for block in dict.fromkeys(left) if block is not nest]
        if left:
            self._line(depth, f"if {' or '.join(self._flags[block] for block in left)}:")
            self._line(depth + 1, "break")
        return left
