"""A hash of everything that the compiler would freeze into a function's code."""

import hashlib
import types
from typing import Any


def names_in(code: types.CodeType) -> list[str]:
    """The global and attribute names that `code` and the functions nested in it use."""
    nested = (name for c in code.co_consts if isinstance(c, types.CodeType) for name in names_in(c))
    return sorted({*code.co_names, *nested})


def fingerprint(thing: Any, seen: frozenset[int] = frozenset()) -> str:
    """Numba's own cache key misses a change to a callee or constant in another file; this does not."""
    if id(thing) in seen:
        return "cycle"
    seen |= {id(thing)}
    parts: list[Any]
    if isinstance(thing, types.FunctionType):
        names = names_in(thing.__code__)
        used = [thing.__globals__[n] for n in names if n in thing.__globals__]
        ours = [
            vars(x) for x in used if isinstance(x, types.ModuleType) and x.__name__.startswith("farsighted.")
        ]
        used += [module[n] for module in ours for n in names if n in module]
        parts = [fingerprint(x, seen) for x in (thing.__code__, thing.__defaults__, *used)]
    elif isinstance(thing, types.CodeType):
        parts = [thing.co_code, thing.co_names, fingerprint(thing.co_consts, seen)]
    elif isinstance(thing, tuple):
        parts = [fingerprint(x, seen) for x in thing]
    elif isinstance(thing, types.ModuleType | type):
        parts = [thing.__name__, getattr(thing, "_fields", ())]
    elif isinstance(thing, int | float | str | bytes | None):
        parts = [thing]
    elif hasattr(thing, "tobytes") and not isinstance(thing, types.MethodType):  # a table of constants
        parts = [hashlib.sha256(thing.tobytes()).hexdigest()]
    else:
        parts = [type(thing).__name__]
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
