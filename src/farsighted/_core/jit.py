"""The one module that drives Numba's compiler and its disk cache.

Kernels release the GIL, check no bounds and allocate nothing: callers pass in every array.
Numba is imported on the first call of a kernel, so that importing farsighted stays quick.
"""

import contextlib
import functools
import logging
import sys
import threading
import types
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from farsighted._core.fingerprint import fingerprint

F = TypeVar("F", bound=Callable[..., Any])

# `_nrt=False` is undocumented. It drops reference counting, which otherwise slows the inner loops.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_PYTHON = f".py{sys.version_info.major}{sys.version_info.minor}"  # as in the names of cache files
_unregistered: list[Callable[..., Any]] = []
_lock = threading.Lock()


def inlined(function: F) -> F:
    """Leave `function` plain Python, but let kernels call it."""
    _unregistered.append(function)
    return function


def kernel(function: F) -> F:
    """Compile `function` when it is first called, or load it from the cache."""
    return _lazily(function, False)


def summing_kernel(function: F) -> F:
    """A kernel whose sums may be reordered, and so vectorised. Never for a proof."""
    return _lazily(function, {"reassoc", "contract"})


def prefetch(array: Any, index: Any) -> None:
    """In a kernel, ask the processor to start fetching array[index]. An index out of range is harmless."""


@functools.cache
def _teach_prefetch() -> None:
    from llvmlite import ir
    from numba import types as kinds
    from numba.core import cgutils
    from numba.extending import lower_builtin, type_callable

    type_callable(prefetch)(lambda context: lambda array, index: kinds.void)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        place = builder.gep(data, [context.cast(builder, args[1], signature.args[1], kinds.intp)])
        byte, whole = ir.IntType(8).as_pointer(), ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [byte, whole, whole, whole])
        hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(hint, [builder.bitcast(place, byte), whole(0), whole(3), whole(1)])  # read, keep, data
        return context.get_dummy_value()

    lower_builtin(prefetch, kinds.Array, kinds.Integer)(emit)


def _lazily(function: F, fastmath: bool | set[str]) -> F:
    compiled: Any = None

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            with _lock:
                compiled = compiled or _dispatcher(function, fastmath)
        return compiled(*args)

    return cast(F, call)


def _dispatcher(function: Any, fastmath: bool | set[str]) -> Any:
    import numba
    from numba.extending import register_jitable

    _teach_prefetch()
    while _unregistered:
        register_jitable(forceinline=True, **_OPTIONS)(_unregistered.pop())
    # The hash goes in the name, which Numba uses for the cache files.
    key = fingerprint((function, repr(_OPTIONS), bool(fastmath)))
    clone = types.FunctionType(function.__code__, function.__globals__, function.__name__)
    clone.__qualname__ = f"{function.__name__}.{key}"
    dispatcher = numba.njit(nogil=True, fastmath=fastmath, **_OPTIONS)(clone)
    with contextlib.suppress(RuntimeError):  # no folder can be written: compile on every run
        dispatcher.enable_caching()
    folder = dispatcher.stats.cache_path
    stem = f"{Path(function.__code__.co_filename).stem}.{function.__name__}"
    if not folder or not any(Path(folder).glob(f"{stem}.{key}-*.nbi")):
        _announce()
        for stale in Path(folder).glob(f"{stem}.*.nb[ic]") if folder else ():
            if key not in stale.name and _PYTHON in stale.name:
                stale.unlink(missing_ok=True)
    return dispatcher


@functools.cache
def _announce() -> None:
    logging.getLogger("farsighted").warning(
        "farsighted: compiling for this machine, which takes a few seconds; later runs reuse the result."
    )
