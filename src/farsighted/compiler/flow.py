"""Branches and loops: give each variable one home where paths meet."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from farsighted.compiler.builder import UNKNOWN, Builder, Dead
from farsighted.compiler.code import LOOP, Jump, Let, Nest, walk
from farsighted.compiler.data import Data
from farsighted.compiler.kinds import Inference, Kind, Scalar, Unsupported, Value, is_float, leaves

RESULT = (None, "result")  # the key under which a call's or an expression's value passes through a join
FUEL = 50_000_000  # turns of all the loops in one call, beyond which it is left to Python, where Ctrl-C works


class Local(NamedTuple):
    value: Value | None
    assigned: str = "True"  # code for whether it has been
    trouble: str = ""  # why it has no one kind, which matters only if it is read


class Home(NamedTuple):
    """What is known of a variable at a join."""

    kind: Kind | None
    unsure: bool  # it is not assigned on every path
    trouble: str = ""


Scope = dict[Any, Local]  # by (frame, name)


class Block:
    """Code that can be left from several places."""

    def __init__(self, nest: Nest) -> None:
        self.nest = nest
        self.arrivals: list[tuple[Nest, Scope]] = []


class Flow(Builder):
    def __init__(self, inference: Inference, data: Data, loops: dict[Any, dict[Any, Home]]) -> None:
        super().__init__(inference, data)
        self.scope: Scope = {}
        self._loops = loops  # the variables that each loop was found to carry, in earlier passes

    def fetch(self, key: Any) -> Value:
        value, assigned, trouble = self.scope.get(key) or self.decline()
        if value is None:
            raise Unsupported(trouble)
        if assigned != "True":
            self.guard(assigned)
        return value

    @contextmanager
    def block(self, frames: Callable[[Any], bool] = lambda key: True) -> Iterator[Block]:
        """Reaching its end counts as leaving it. Only the variables that `frames` accepts come out."""
        block = Block(self.code.add(Nest()))
        with self.code.inside(block.nest), suppress(Dead):
            yield block
            self._arrive(block)
        self._join(
            [(place, {k: v for k, v in scope.items() if frames(k)}) for place, scope in block.arrivals]
        )

    def leave(self, block: Block) -> None:
        self._arrive(block)
        self.code.add(Jump(block.nest))
        raise Dead

    def _arrive(self, block: Block) -> None:
        block.arrivals.append((self.code.add(Nest()), dict(self.scope)))

    def branch(self, condition: Value, then: Callable[[], Any], otherwise: Callable[[], Any]) -> None:
        if (known := self.literal(condition)) is not UNKNOWN:
            (then if known else otherwise)()
            return
        before, arrivals = self.scope, []
        for header, body in ((f"if {condition.code}:", then), ("else:", otherwise)):
            self.scope = dict(before)
            with self.code.inside(self.code.add(Nest(header))), suppress(Dead):
                body()
                arrivals.append((self.code.add(Nest()), self.scope))
        self._join(arrivals)

    def choose(self, condition: Value, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        """A conditional expression."""

        def keeping(make: Callable[[], Value]) -> Callable[[], None]:
            def keep() -> None:
                value = make()  # which may replace the scope
                self.scope[RESULT] = Local(value)

            return keep

        self.branch(condition, keeping(then), keeping(otherwise))
        return self.take_result()

    def take_result(self) -> Value:
        value = self.fetch(RESULT)
        del self.scope[RESULT]
        return value

    def both(self, first: Value, second: Callable[[], Value], operator: str) -> Value:
        """`and` (&) or `or` (|) of two truths, with no branch if the second is harmless to work out anyway."""
        if (known := self.literal(first)) is not UNKNOWN:
            return second() if known == (operator == "&") else first
        guarded = self.code.add(Nest(f"if {'' if operator == '&' else 'not '}{first.code}:"))
        result, before = self.code.name(), dict(self.scope)
        self.code.here.body.insert(-1, Let(result, first.code))
        with self.code.inside(guarded), suppress(Dead):
            other = second()
            if self.scope != before:
                raise Unsupported("a := that `and` or `or` may skip")
            if all(
                (isinstance(x, Let) and x.safe) or (isinstance(x, Nest) and not x.header)
                for x in walk(guarded)
            ):
                guarded.header = ""
                return self.let(
                    first.kind._replace(numpy=first.kind.numpy or other.kind.numpy),
                    f"{first.code} {operator} {other.code}",
                )
            self.code.add(Let(result, other.code))
        self.scope = before
        return Value(first.kind._replace(numpy=True), (result,))

    @contextmanager
    def loop(self) -> Iterator[None]:
        """Repeat the body until it leaves some block."""
        site, homes = self.site, self._loops.setdefault(self.site, {})
        self._learn(homes, self.scope, {}, site, only_known=True)
        slots = {key: self._new_local(home) for key, home in homes.items()}
        self._move(self.scope, slots)
        self.scope.update(slots)
        entry = dict(self.scope)
        with self.code.inside(self.code.add(Nest(LOOP))):
            self.code.add("fuel -= 1")
            self.guard("fuel")
            yield
            if not self._learn(homes, self.scope, entry, site, only_known=False):
                self._move(self.scope, slots, at_once=True)
        raise Dead

    def _learn(self, homes: dict[Any, Home], scope: Scope, entry: Scope, site: Any, only_known: bool) -> bool:
        """Widen a loop's homes to hold these variables. True if that changed any."""
        before = dict(homes)
        for key in homes if only_known else [*homes, *(k for k in scope if scope[k] != entry.get(k))]:
            homes[key] = self._widened(homes.get(key), scope.get(key), (site, key))
        self.inference.changed |= homes != before
        return homes != before

    def _widened(self, home: Home | None, local: Local | None, site: Any) -> Home:
        kind, unsure, trouble = home or Home(None, False)
        if local is None or trouble or local.value is None:
            return Home(kind, unsure or local is None, trouble or (local.trouble if local else ""))
        try:
            kind = local.value.kind if kind is None else self.inference.unify(kind, local.value.kind, site)
        except Unsupported as error:
            return Home(kind, unsure, str(error))
        return Home(kind, unsure or local.assigned != "True")

    def _new_local(self, home: Home) -> Local:
        if home.trouble or home.kind is None:
            return Local(None, trouble=home.trouble or "a variable with no value")
        value = Value(home.kind, tuple(self.code.name() for _ in leaves(home.kind)))
        return Local(value, self.code.name() if home.unsure else "True")

    def _move(self, scope: Scope, homes: Scope, at_once: bool = False) -> None:
        moves: list[tuple[str, str]] = []
        for key, (home, flag, _) in homes.items():
            if home is None:
                continue
            local = scope.get(key)
            if local is None or local.value is None:
                sources = [_blank(leaf) for leaf in leaves(home.kind)]
            else:
                sources = list(self.convert(local.value, home.kind).slots)
            moves += zip(home.slots, sources, strict=True)
            if flag != "True":
                moves.append((flag, local.assigned if local else "False"))
        if at_once:
            targets = {target for target, _ in moves}
            moves = [
                (to, self.let(Scalar("int"), of).code if of in targets else of)
                for to, of in moves
                if to != of
            ]
        for target, source in moves:
            self.code.add(Let(target, source))

    def _join(self, arrivals: list[tuple[Nest, Scope]]) -> None:
        if not arrivals:
            raise Dead
        self.scope, homes = dict(arrivals[0][1]), {}
        for key in dict.fromkeys(key for _, scope in arrivals for key in scope):
            found = [scope.get(key) for _, scope in arrivals]
            if any(local != found[0] for local in found):
                home = None
                for local in found:
                    home = self._widened(home, local, (self.site, key))
                assert home is not None
                homes[key] = self._new_local(home)
        for place, scope in arrivals:
            with self.code.inside(place), suppress(Dead):
                self._move(scope, homes)
        self.scope.update(homes)


def _blank(leaf: str) -> str:
    return "0.0" if is_float(leaf) else "False" if leaf == "bool" else "0"
