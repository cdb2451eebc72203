"""A problem's `terminal`, `actions` and `step` as one generated function, with the memory that it works in."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from farsighted._core.jit import callback, generated, is_cached
from farsighted.compiler import frame, library, service
from farsighted.compiler import sampling as sampling_service
from farsighted.compiler.builder import UNKNOWN, Dead
from farsighted.compiler.code import Nest
from farsighted.compiler.data import Data, is_label, items_of
from farsighted.compiler.flow import FUEL
from farsighted.compiler.kinds import (
    FLOAT,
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
    is_number,
    leaves,
    static,
)  # fmt: skip
from farsighted.compiler.library import Set
from farsighted.compiler.statements import Translator
from farsighted.problem.delay import wait_and_flow
from farsighted.problem.problem import Problem

_PASSES = 60
_ARENA = _TABLES = 1 << 21  # words; pages that are never touched cost nothing


@contextlib.contextmanager
def _refusing() -> Iterator[None]:
    """Whatever goes wrong here, even in a property that the code never reaches, Python still has the answer."""
    try:
        yield
    except Unsupported:
        raise
    except Exception as error:
        text = str(error).strip().partition("\n")[0]
        raise Unsupported(f"an error in translating it, {type(error).__name__}: {text:.100}") from error


class Program:
    """Raises `Unsupported` if the problem cannot be translated. `states` and `actions` are examples of each."""

    @_refusing()
    def __init__(
        self, problem: Problem, states: Iterable[Any], actions: Iterable[Any], *, sampling: bool = False,
        goal: Callable[[Any], bool] | None = None, only_goal: bool = False,
        sense: Callable[[Any], list[float]] | None = None,
    ) -> None:  # fmt: skip
        """Draws are followed down every branch, unless `sampling`. States that pass `goal` count as terminal.

        `sense` gives a state's features, for an entry of its own.
        """
        self._sense = sense
        self._problem, self._goal, self._only_goal = problem, goal, only_goal
        self._rng = static(sampling_service.Sampling() if sampling else service.Branching())
        self._serve = sampling_service.serve if sampling else service.serve
        examples = list(states), list(actions)
        # A label such as None or "end" may stand for a whole state, if it is terminal.
        self.tagged = not all(map(is_label, examples[0]))
        self._settle(*examples, ())
        # Again, with the code's own labels numbered first, so that the text does not depend on the data's.
        translator = self._settle(*examples, self.data.spelled)
        head = [
            "def run(I, F, entry, a, b):",
            f"    bad, fuel = False, {FUEL}",
            f"    I[{frame.TOP}] = I[{frame.BASE}]",
        ]
        self.source = "\n".join([*head, *translator.code.source(1), "    return bad + 0", ""])
        try:
            compile(self.source, "", "exec")
        except (SyntaxError, RecursionError):
            raise Unsupported("loops or branches that nest too deeply") from None
        self.image = self.data.image()

    def _settle(self, states: list[Any], actions: list[Any], first_labels: Iterable[Any]) -> Translator:
        """Translate until a pass learns nothing new."""
        self._inference = Inference()
        self.data = Data(self._inference, first_labels)
        self._kinds: dict[str, Any] = {
            "state": self._kind_of([s for s in states if not self._is_tag(s)], "state"),
            "action": self._kind_of(actions, "action"),
        }
        loops: dict[Any, Any] = {}
        for _ in range(_PASSES):
            self._inference.changed = False
            self.data.begin_pass()
            translator = Translator(self._inference, self.data, loops)
            try:
                self._translate(translator)
            except RecursionError:
                raise Unsupported("code that nests too deeply") from None
            except Unsupported:
                if not self._inference.changed:
                    raise
            if not self._inference.changed:
                return translator
        raise Unsupported("types that do not settle")

    @property
    def state(self) -> Kind:
        return self._kinds["state"] or INT

    @property
    def action(self) -> Kind:
        return self._kinds["action"] or INT

    @property
    def cached(self) -> bool:
        return is_cached(self.source)

    @_refusing()
    def address(self) -> int:
        """Of the machine code, which is compiled now if need be."""
        return generated(self.source)

    def memory(self) -> Any:
        """A fresh copy, for one thread."""
        return memory_for(self.image, self._serve)

    def state_words(self, state: Any) -> list[int]:
        if self.tagged and is_label(state):
            return [self.data.labels.index(state) + 1] + [0] * len(leaves(self.state))
        return [0, *self.data.words(state, self.state)]

    def holds(self, state: Any) -> bool:
        """Whether `state_words` loses nothing of this state."""
        with contextlib.suppress(Unsupported):
            known = len(self.data.labels)
            kind = self._inference.unify(self.state, self._fixed_kind(state, "state"), "state")
            return kind == self.state and len(self.data.labels) == known
        return False

    def _is_tag(self, state: Any) -> bool:
        if not (self.tagged and is_label(state)):
            return False
        self.data.number(state)
        with contextlib.suppress(Exception):
            if self._goal(state) if self._goal and self._only_goal else self._problem.terminal(state):
                return True
        raise Unsupported(f"the state {state!r}, which is unlike the others and not terminal")

    def _kind_of(self, examples: Iterable[Any], noun: str) -> Kind | None:
        kind = None
        for example in examples:
            found = self._fixed_kind(example, noun)
            kind = found if kind is None else self._inference.unify(kind, found, noun)
        return kind and _checked(kind, noun)

    def _fixed_kind(self, example: Any, noun: str) -> Kind:
        kind = self.data.kind_of(example, noun, 1) if type(example) is not tuple else None
        if kind is None or (isinstance(kind, Record) and kind.cls is type(example)):
            return Record(type(example), tuple(self._fixed_kind(part, noun) for part in items_of(example)))
        if not isinstance(kind, Scalar):
            raise Unsupported(f"{noun}s that hold a {type(example).__name__}")
        return kind

    def _translate(self, t: Translator) -> None:
        entries: list[tuple[int, str, Callable[[Translator, Value], None]]] = [
            (frame.ACTIONS, "actions", self._give_actions),  # first, since it settles what an action is
            (frame.STEP, "step", self._give_outcome),
            (frame.TERMINAL, "terminal", lambda t, value: t.store(t.truth(value), INT, str(frame.RESULT))),
        ]
        if self._sense is not None:
            entries.append((frame.SENSE, "features", self._give_features))
        for entry, name, give in entries:
            with (
                t.code.inside(t.code.add(Nest(f"if entry == {entry}:"))),
                t.at(name),
                contextlib.suppress(Dead),
            ):
                t.scope, args = {}, [t.load(self.state, str(frame.STATE + 1))]
                args += [t.load(self.action, str(frame.ACTION)), self._rng] if entry == frame.STEP else []
                method = static(self._sense if entry == frame.SENSE else getattr(self._problem, name))
                if entry == frame.TERMINAL and self._goal is not None:
                    method, args = (
                        static(library.ends),
                        [method, static(self._goal), t.constant(self._only_goal), *args],
                    )
                t.call(method, args, {}, functools.partial(give, t))

    def _fitted(self, t: Translator, value: Value, noun: str) -> Value:
        """A state or action in the kind that all of them have, which is widened if need be."""
        kind = self._kinds[noun] or value.kind
        value = t.shaped_like(value, kind)
        widened = _checked(self._inference.unify(kind, value.kind, noun), noun)
        self._inference.changed |= self._kinds[noun] != widened
        self._kinds[noun] = widened
        return t.convert(value, self._kinds[noun])

    def _give_actions(self, t: Translator, actions: Value) -> None:
        if getattr(actions.kind, "cls", None) is Set or actions.kind == LABEL:
            raise Unsupported(f"actions given as {describe(actions.kind)}")
        with t.at(repr(self.action)):  # a list of its own for each kind, in which they are laid out alike
            listed = t.array_of(list, [])
            t.iterate(actions, lambda action: t.append(listed, self._fitted(t, action, "action")))
        t.code.add(f"I[{frame.RESULT}] = {listed.code}")

    def _give_features(self, t: Translator, features: Value) -> None:
        t.code.add(f"I[{frame.RESULT}] = {features.code}")

    def _give_outcome(self, t: Translator, outcome: Value) -> None:
        if not (
            isinstance(outcome.kind, Record) and outcome.kind.cls is tuple and len(outcome.parts) in (2, 3)
        ):
            if outcome.kind == LABEL:
                t.decline()
            raise Unsupported(f"a step that returns {describe(outcome.kind)}")
        after, reward, *duration = outcome.parts
        reward = t.as_number(reward)
        if self.tagged and after.kind == LABEL:
            if (known := t.literal(after)) is UNKNOWN or not self._is_tag(known):
                raise Unsupported("states of different kinds")
            t.code.add(f"I[{frame.AFTER}] = {after.code} + 1")
        else:
            t.code.add(f"I[{frame.AFTER}] = 0")
            t.store(self._fitted(t, after, "state"), self.state, str(frame.AFTER + 1))
        if not is_number(reward.kind) or (
            duration and duration[0].kind in (Scalar("bool"), Scalar("bool", True))
        ):
            t.decline()
        t.store(reward, FLOAT, str(frame.REWARD))
        timing = t.inline(wait_and_flow, *duration) if duration else t.constant((1.0, 0.0))
        t.store(timing, Record(tuple, (FLOAT, FLOAT)), str(frame.WAIT))
        if duration:
            t.code.add(f"I[{frame.TIMED}] = 1")


def memory_for(image: Any, serve: Callable[..., int]) -> Any:
    size, path = len(image), service.MAX_LEVELS * service.LEVEL
    words = np.zeros(size + path + _TABLES + _ARENA, np.int64)
    words[:size] = image
    words[frame.SERVICE], words[frame.PATH], words[frame.TABLES] = callback(serve), size, size + path
    words[frame.TABLES_END] = words[frame.BASE] = size + path + _TABLES
    words[frame.END] = len(words)
    return words


def _checked(kind: Kind, noun: str) -> Kind:
    def fixed(part: Kind) -> bool:
        return isinstance(part, Scalar) or (isinstance(part, Record) and all(map(fixed, part.items)))

    if not fixed(kind):
        raise Unsupported(
            f"{noun}s of varying length or kind" if isinstance(kind, Record | Array) else f"such {noun}s"
        )
    if len(leaves(kind)) > frame.MAX_SLOTS:
        raise Unsupported(f"{noun}s of over {frame.MAX_SLOTS} numbers")
    return kind
