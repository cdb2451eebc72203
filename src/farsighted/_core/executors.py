"""Run independent tasks in threads, on any `concurrent.futures` executor, or on a Dask cluster."""

import contextlib
import os
import queue
import sys
import threading
import traceback
import uuid
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any, TypeVar

from farsighted._core.errors import Error, ModelError
from farsighted._core.parcels import pack, pack_with_code, unpack
from farsighted._core.threads import thread_count

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")

_WAKE_EVERY = 0.2  # seconds; on some systems Ctrl-C does not end a wait


def completed(
    function: Callable[[S, T, Callable[[], bool]], R], shared: S, tasks: Iterable[T], executor: Any = None
) -> Generator[tuple[int, R], None, None]:
    """Call `function(shared, task, stopped)` for each task, and yield (index, result) as each ends.

    Closing the iterator cancels what is pending. In threads, `stopped()` then turns true, so that a running task
    can give up. Tasks in one process see the same `shared`, perhaps at the same time.
    """
    check_executor(executor)
    run = _in_threads if in_process(executor) else _elsewhere
    return run(function, shared, list(tasks), executor)


def in_process(executor: Any) -> bool:
    return executor is None or isinstance(executor, ThreadPoolExecutor)


def check_executor(executor: Any) -> None:
    if not (executor is None or isinstance(executor, Executor) or is_dask(executor)):
        raise ModelError(
            f"executor must be a concurrent.futures executor or a Dask Client, not {executor!r:.100}."
        )


def is_dask(executor: Any) -> bool:
    distributed = sys.modules.get("distributed")  # whoever holds a client has imported it
    return distributed is not None and isinstance(executor, distributed.Client)


def _as_they_end(futures: dict[int, Any]) -> Iterator[tuple[int, Any]]:
    """Each is dropped from `futures` as it is given, so that its result can be freed."""
    ended: queue.SimpleQueue[int] = queue.SimpleQueue()
    for index, future in futures.items():
        future.add_done_callback(lambda _, index=index: ended.put(index))
    while futures:
        try:
            index = ended.get(timeout=_WAKE_EVERY)
        except queue.Empty:
            continue
        yield index, futures.pop(index)


def _in_threads(function: Any, shared: Any, tasks: list[Any], executor: Any) -> Generator[Any, None, None]:
    given_up, futures = threading.Event(), {}
    with contextlib.ExitStack() as stack:
        # Not the kernels' pool: a task that waited there for a kernel could wait for ever.
        pool = executor or stack.enter_context(ThreadPoolExecutor(thread_count()))
        try:
            for index, task in enumerate(tasks):
                with _executor_errors():
                    futures[index] = pool.submit(function, shared, task, given_up.is_set)
            for index, future in _as_they_end(futures):
                yield index, future.result()
        finally:
            for future in futures.values():
                future.cancel()
            given_up.set()


def _elsewhere(function: Any, shared: Any, tasks: list[Any], executor: Any) -> Generator[Any, None, None]:
    if not tasks:
        return
    try:
        common, known = pack_with_code((function, shared))
        parcels = [pack_with_code(task, known) for task in tasks]
    except Exception as error:
        raise ModelError(
            f"The problem or its settings cannot be sent to another process: {error}. "
            "Leave out the executor to use threads."
        ) from error
    study, dask, futures = _here.name + uuid.uuid4().hex, is_dask(executor), {}
    _here.originals[study] = (function, shared), known
    try:
        with _executor_errors():
            if dask:
                common = _held(executor, common)
            for index, (parcel, _) in enumerate(parcels):
                options = {"key": f"farsighted-{study}{index:08x}", "priority": -index} if dask else {}
                futures[index] = executor.submit(_work, study, common, parcel, **options)
        for index, future in _as_they_end(futures):
            with _executor_errors():
                failure, parcel = future.result()
            if failure is not None:
                raise _revived(failure, parcel, parcels[index][1])
            yield index, unpack(parcel, parcels[index][1], sources=False)[0]
    finally:
        del _here.originals[study]
        with contextlib.suppress(Exception):  # the executor may be what failed
            if dask:
                executor.cancel(list(futures.values()))
            else:
                for future in futures.values():
                    future.cancel()


def _held(client: Any, parcel: bytes) -> Any:
    """As a task's result, which the scheduler can make again. Scattered data would be lost with its worker."""
    return submit_large(client, f"farsighted-shared-{uuid.uuid4().hex}", bytes, parcel)


def submit_large(client: Any, key: str, function: Any, *args: Any) -> Any:
    """A Dask task whose arguments are meant to be large."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(function, *args, key=key)


@contextlib.contextmanager
def _executor_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise Error(f"The executor failed with {type(error).__name__}: {error}") from error


def _revived(failure: tuple[str, str], parcel: bytes, known: list[type]) -> BaseException:
    message, lines = failure
    try:
        error = unpack(parcel, known, sources=False)[0]
    except Exception:
        error = Error(message)
    error.add_note(f"On the worker:\n{lines}")
    return error


# The rest runs on the worker.


class _Studies:
    """Unpacking a class that this process has changes it in place.

    So only the latest study stays unpacked, and a worker in the sender's own process is given the originals.
    """

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self.name = uuid.uuid4().hex  # of this process; it begins the name of each study sent from here
        self.originals: dict[str, Any] = {}
        self._lock, self._latest = threading.Lock(), dict[str, Any]()

    def unpacked(self, study: str, parcel: bytes) -> Any:
        if study.startswith(self.name):
            return self.originals[study]
        with self._lock:
            if study not in self._latest:
                self._latest = {study: unpack(parcel)}
            return self._latest[study]


_here = _Studies()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_here.forget)


def _work(study: str, common: bytes, parcel: bytes) -> tuple[tuple[str, str] | None, bytes]:
    """None and the result; or else an exception's text, and the exception if it can travel."""
    known: list[type] = []
    try:
        (function, shared), known = _here.unpacked(study, common)
        task, known = unpack(parcel, known)
        return None, pack(function(shared, task, lambda: False), known)[0]
    except Exception as error:
        message = str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
        vars(error).pop("run", None)  # a learner's tables may be large
        try:
            parcel = pack(error, known)[0]
        except Exception:
            parcel = b""
        return (message, traceback.format_exc()), parcel
