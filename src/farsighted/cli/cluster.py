"""From --scheduler to an executor."""

import contextlib
from collections.abc import Iterator
from typing import Any

from farsighted._core.errors import Error
from farsighted.cli.exits import say

_PATIENCE = 5  # seconds


@contextlib.contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """A client of the Dask scheduler at `address`; with no address, None, which means threads."""
    if address is None:
        yield None
        return
    if not address.strip():  # Dask would start a cluster of its own
        raise Error("--scheduler takes an address, such as tcp://127.0.0.1:8786.")
    try:
        from distributed import Client
    except ImportError:
        raise Error("--scheduler needs Dask: pip install 'farsighted[dask]'") from None
    try:
        client = Client(address, timeout=_PATIENCE, set_as_default=False)
    except OSError:
        raise Error(f"No Dask scheduler answers at {address}. Start one with `dask scheduler`.") from None
    except Exception as error:
        raise Error(f"--scheduler cannot use {address!r}: {error}") from None
    with contextlib.closing(client):
        if not client.nthreads():
            say(f"Note: the scheduler has no workers yet. Start one with `dask worker {address}`.")
        yield client
