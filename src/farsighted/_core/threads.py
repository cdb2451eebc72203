"""A pool of threads for kernels. Numba's own parallel loops would kill a forked child."""

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from farsighted._core.errors import Error

T = TypeVar("T")

_WORK_PER_THREAD = 100_000  # less than this is done sooner than a thread wakes


@functools.cache
def thread_count() -> int:
    """FARSIGHTED_THREADS, or else the cores that this process may use."""
    if asked := os.environ.get("FARSIGHTED_THREADS"):
        if not asked.isdecimal() or int(asked) < 1:
            raise Error(f"FARSIGHTED_THREADS must be a whole number from 1 up, not {asked!r}.")
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(thread_count(), thread_name_prefix="farsighted")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=pool.cache_clear)


def threads_for(work: int) -> int:
    """How many threads are worth waking for this many transitions."""
    return max(1, min(thread_count(), work // _WORK_PER_THREAD))


def spread(function: Callable[..., T], cuts: Sequence[int], *args: Any) -> list[T]:
    """`function(*args, begin, end)` for each neighbouring pair of `cuts`, side by side."""
    others = [pool().submit(function, *args, *cuts[i : i + 2]) for i in range(1, len(cuts) - 1)]
    try:
        mine = function(*args, cuts[0], cuts[1])
    finally:
        theirs = [future.result() for future in others]
    return [mine, *theirs]
