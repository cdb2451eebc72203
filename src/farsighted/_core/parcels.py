"""Send a user's objects, and the code behind them, to a process that cannot import that code."""

import contextlib
import functools
import io
import linecache
import marshal
import os
import pickle
import site
import sys
import sysconfig
import threading
import types
from collections.abc import Iterator, Sequence
from typing import Any

import cloudpickle

_CACHED = type(functools.cache(len))
_registry = threading.Lock()  # cloudpickle's list of modules to send whole is global


@functools.cache
def _installed() -> tuple[str, ...]:
    folders = [sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib")]
    folders += [*site.getsitepackages(), site.getusersitepackages()]
    return tuple(os.path.join(form(folder), "") for folder in folders for form in (str, os.path.realpath))


def is_users(module: str | None) -> bool:
    """Whether a module is a script, a notebook or a file beside one, and not an installed library."""
    if (module or "").partition(".")[0] == "farsighted":
        return False
    if module == "__main__" or module not in sys.modules:
        return True
    file = getattr(sys.modules[module], "__dict__", {}).get("__file__")
    return isinstance(file, str) and file.endswith(".py") and not file.startswith(_installed())


def _known(position: int) -> type:
    """Stands in a parcel for a class that both sides have."""
    raise NotImplementedError


def _cached(function: Any, settings: dict[str, Any]) -> Any:
    return functools.lru_cache(**settings)(function)


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, known: Sequence[type]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.known = {id(kind): position for position, kind in enumerate(known)}
        self.classes: list[type] = []
        self.sources: dict[str, list[str]] = {}

    def reducer_override(self, thing: Any) -> Any:
        if id(thing) in self.known:
            return _known, (self.known[id(thing)],)
        if isinstance(thing, types.CodeType):
            if lines := linecache.getlines(thing.co_filename):
                self.sources[thing.co_filename] = lines
            return marshal.loads, (marshal.dumps(thing),)  # cloudpickle would drop the name of its file
        if type(thing) is functools.cached_property:  # before Python 3.12 it holds a lock
            return functools.cached_property, (thing.func,), {"attrname": thing.attrname}
        if isinstance(thing, _CACHED) and is_users(thing.__module__):  # it would go by name
            return _cached, (thing.__wrapped__, thing.cache_parameters())
        reduced = super().reducer_override(thing)
        if isinstance(thing, type) and reduced is not NotImplemented:
            self.classes.append(thing)
        return reduced


class _Unpacker(pickle.Unpickler):
    known: Sequence[type]

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, _known.__name__):
            return self.known.__getitem__
        return super().find_class(module, name)


@contextlib.contextmanager
def _users_modules_whole() -> Iterator[None]:
    with _registry:
        before = cloudpickle.list_registry_pickle_by_value()
        modules = [
            module
            for name, module in sys.modules.copy().items()
            if name not in before and is_users(name) and getattr(module, "__name__", None) == name
        ]
        for module in modules:
            cloudpickle.register_pickle_by_value(module)
        try:
            yield
        finally:
            for module in modules:
                cloudpickle.unregister_pickle_by_value(module)


def pack(thing: Any, known: Sequence[type] = ()) -> tuple[bytes, list[type]]:
    """The parcel, and `known` with the classes that the parcel defines.

    Classes in `known` go by position. Sent whole, one would have its methods replaced on arrival by copies that
    no longer see their module's variables.
    """
    file = io.BytesIO()
    packer = _Packer(file, known)
    packer.dump(thing)
    packer.dump((packer.classes, packer.sources))
    return file.getvalue(), [*known, *packer.classes]


def pack_with_code(thing: Any, known: Sequence[type] = ()) -> tuple[bytes, list[type]]:
    """As `pack`, with what it uses from the user's own files. If that cannot go, the files must be there."""
    try:
        with _users_modules_whole():
            return pack(thing, known)
    except (TypeError, ValueError, pickle.PicklingError):
        return pack(thing, known)


def unpack(parcel: bytes, known: Sequence[type] = (), sources: bool = True) -> tuple[Any, list[type]]:
    """The thing, and the classes as `pack` listed them. With `sources`, its code's text is there for the compiler."""
    unpacker = _Unpacker(io.BytesIO(parcel))
    unpacker.known = known
    thing, (classes, texts) = unpacker.load(), unpacker.load()
    for name, lines in texts.items() if sources else ():
        linecache.cache[name] = (sum(map(len, lines)), None, lines, name)  # with no date, it is never dropped
    return thing, [*known, *classes]
