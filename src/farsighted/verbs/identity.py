"""A hash of what a thing is and does, which is the same in every process. When in doubt, it differs."""

import copyreg
import dataclasses
import functools
import hashlib
import inspect
import types
from collections.abc import Iterable
from typing import Any

import numpy as np

from farsighted._core.fingerprint import names_in
from farsighted._core.parcels import is_users
from farsighted.model.labels import Labels
from farsighted.model.mdp import MDP
from farsighted.verbs.results import Result

_PLAIN = (int, float, complex, bool, str, bytes, range, type(None))
_FOUND_BY_PYTHON = frozenset({
    "__module__", "__doc__", "__dict__", "__weakref__", "__annotations__", "__firstlineno__", "__slotnames__",
    "__dataclass_fields__", "__dataclass_params__", "__orig_bases__", "__annotate_func__", "_abc_impl",
    "__annotations_cache__", "__repr__", "__setattr__", "__delattr__",
})  # fmt: skip


def identity(thing: Any) -> str:
    """It covers the user's own code and all the data that this can reach, but a library's code only by name."""
    return _Walk().digest(thing).hex()


class _Walk:
    def __init__(self) -> None:
        self._seen: dict[int, tuple[Any, bytes]] = {}  # it holds each thing, so that no id is used twice

    def digest(self, thing: Any) -> bytes:
        if type(thing) in _PLAIN:
            return hashlib.sha256(repr(thing).encode(errors="backslashreplace")).digest()
        if isinstance(thing, np.ndarray) and not thing.dtype.hasobject:
            whole = hashlib.sha256(f"{thing.dtype}{thing.shape}".encode())
            whole.update(np.ascontiguousarray(thing).reshape(-1).view(np.uint8).data)
            return whole.digest()
        if id(thing) not in self._seen:
            self._seen[id(thing)] = thing, f"cycle {len(self._seen)}".encode()
            parts = b"".join(map(self.digest, self._parts(thing)))
            self._seen[id(thing)] = thing, hashlib.sha256(type(thing).__name__.encode() + parts).digest()
        return self._seen[id(thing)][1]

    def _parts(self, thing: Any) -> Iterable[Any]:
        if type(thing) in (tuple, list):
            return thing
        if type(thing) in (set, frozenset):  # their order differs from one process to the next
            return sorted(map(self.digest, sorted(thing, key=repr)))
        if type(thing) in (dict, types.MappingProxyType):
            return [part for pair in thing.items() for part in pair]
        if isinstance(thing, types.CodeType):
            return thing.co_code, thing.co_names, thing.co_consts
        if isinstance(thing, types.FunctionType):
            return _function(thing)
        if isinstance(thing, types.MethodType):
            return thing.__func__, thing.__self__
        if isinstance(thing, types.ModuleType):
            return [thing.__name__]
        if isinstance(thing, type):
            return _class(thing)
        if isinstance(thing, property):
            return [thing.fget]
        if isinstance(thing, functools.cached_property):
            return [thing.func]
        if (
            wrapped := inspect.getattr_static(thing, "__wrapped__", None)
        ) is not None and wrapped is not thing:
            return [thing.__wrapped__]
        return type(thing), _contents(thing)


def _function(function: types.FunctionType) -> list[Any]:
    parts: list[Any] = [function.__name__]
    for cell in function.__closure__ or ():
        try:
            parts.append(cell.cell_contents)
        except ValueError:  # not set yet
            continue
    if not is_users(function.__globals__.get("__name__")):
        return [function.__module__, *parts]
    names = names_in(function.__code__)
    parts += [function.__globals__[name] for name in names if name in function.__globals__]
    modules: list[Any] = []
    for part in parts:  # it grows, to follow `package.module.name`
        if isinstance(part, types.ModuleType) and part not in modules and is_users(part.__name__):
            modules.append(part)
            parts += [vars(part)[name] for name in names if name in vars(part)]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, *parts]


def _class(kind: type) -> list[Any]:
    if not is_users(kind.__module__):
        return [kind.__module__, kind.__qualname__]
    names = sorted(vars(kind).keys() - _FOUND_BY_PYTHON)
    return [kind.__name__, kind.__bases__, {name: vars(kind)[name] for name in names}]


def _contents(thing: Any) -> Any:
    """An object's state, less what it only caches, and what cannot be read, such as a lock."""
    if isinstance(thing, MDP):
        numbers = tuple(thing.rows), thing.transition_reward, thing.timing, thing.start, thing.row_action
        return (
            numbers,
            None if thing.explored else (thing.states, thing.actions, thing.groups),
            thing.objective,
        )
    if isinstance(thing, Labels):
        return list(thing)
    if isinstance(thing, Result):
        return thing.policy, thing.values
    if isinstance(thing, np.random.Generator):  # an environment's, which each run seeds afresh
        return None
    kind = type(thing)
    if dataclasses.is_dataclass(kind) and hasattr(thing, "__dict__"):
        cached = functools.cached_property
        return {
            name: x for name, x in vars(thing).items() if not isinstance(getattr(kind, name, None), cached)
        }
    try:
        reducer: Any = copyreg.dispatch_table.get(kind)
        reduced = reducer(thing) if reducer else thing.__reduce_ex__(4)
    except Exception:
        return getattr(thing, "__dict__", None)
    if isinstance(reduced, str):
        return reduced
    return [*reduced[:3], *(list(items or ()) for items in reduced[3:5])]
