"""Run the helpers that kernels use on a GPU, through Numba's CUDA target."""

import functools
import types
from collections.abc import Callable
from typing import Any

from farsighted._core.errors import Error

_BLOCK = 128  # threads


def cuda_module() -> Any:
    try:
        from numba import cuda

        found = cuda.is_available()
    except Exception:  # a missing driver or library fails in many ways
        found = False
    if not found:
        raise Error(
            "device='cuda' found no NVIDIA GPU that Numba can use. It needs one, its driver, and "
            "pip install 'farsighted[cuda]'. Leave it out to use the CPU."
        )
    return cuda


@functools.cache
def _on_device(function: Any) -> Any:
    """A copy for the GPU, which calls copies of its own helpers."""
    from numba import cuda

    used = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    helpers = {
        name: _on_device(thing) for name, thing in used.items() if isinstance(thing, types.FunctionType)
    }
    return cuda.jit(device=True)(types.FunctionType(function.__code__, function.__globals__ | helpers))


@functools.cache
def launcher(function: Any, arguments: int) -> Any:
    """A kernel whose ith thread calls `function(i, *arguments)`. A kernel cannot take a variable number."""
    from numba import cuda

    names = ", ".join(f"a{i}" for i in range(arguments))
    space = {"cuda": cuda, "body": _on_device(function), "__name__": __name__}
    exec(f"def launch(n, {names}):\n    i = cuda.grid(1)\n    if i < n:\n        body(i, {names})", space)
    return cuda.jit(space["launch"])


def on_each_thread(function: Callable[..., None], count: int, *arguments: Any) -> None:
    import warnings

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Grid size")  # a small block leaves most of the GPU idle
        launcher(function, len(arguments))[-(-count // _BLOCK), min(count, _BLOCK)](count, *arguments)
