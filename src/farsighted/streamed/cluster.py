"""Passes over a model whose shards lie on a Dask cluster.

A shard is the result of an ordinary task, so if its worker is lost, the scheduler has another build it again.
"""

import contextlib
import copy
import logging
import math
import uuid
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from farsighted._core.arrays import Floats, Integers, Mask
from farsighted._core.errors import Error
from farsighted._core.executors import submit_large
from farsighted._core.watch import Watch
from farsighted.model.blocks import Block, Stored, Supply
from farsighted.model.rows import Rows
from farsighted.streamed.local import cuts, joined
from farsighted.streamed.processors import Backup, Terms, processor_for

_SHARD = 5_000_000  # transitions, at most: small enough to move, or to build again
_PATIENCE = 25  # looks at a task, before asking whether there are workers


@contextlib.contextmanager
def _blaming_the_cluster() -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except Exception as error:
        raise Error(f"The cluster failed with {type(error).__name__}: {error}") from error


class Cluster:
    can_follow = True

    def __init__(
        self,
        client: Any,
        supply: Supply,
        first: Integers,
        ends: Mask,
        transitions: int,
        device: str,
        watch: Watch,
    ) -> None:
        self._client, self._device, self._watch, self._name = client, device, watch, uuid.uuid4().hex
        self._count, self._improved = 0, list[Any]()
        if client.status != "running":
            raise Error(f"The Dask client is {client.status}, so nothing can run on it.")
        with _blaming_the_cluster():
            threads = max(sum(client.nthreads().values()), 1)
        spans = pairwise(cuts(first, threads * math.ceil(transitions / _SHARD / threads or 1)))
        if isinstance(supply, Stored):  # the workers cannot make these rows, so they travel once
            self._shards = [self._submit("shard", _unchanged, _built(supply, ends, *span)) for span in spans]
        else:
            shared = (
                self._submit("recipe", _unchanged, _Sealed(supply)),
                self._submit("ends", _unchanged, ends),
            )
            self._shards = [self._submit("shard", _built, *shared, *span) for span in spans]

    def _submit(self, kind: str, function: Any, *args: Any) -> Any:
        self._count += 1
        with _blaming_the_cluster():
            return submit_large(
                self._client, f"farsighted-{kind}-{self._name}{self._count:08x}", function, *args
            )

    def improve(self, terms: Terms, v: Floats) -> Backup:
        values = self._submit("values", _unchanged, v)  # scattered data would be lost with its worker
        self._improved = [
            self._submit("improve", _improve, s, self._device, *terms, values) for s in self._shards
        ]
        return joined(self._results(self._improved))

    def follow(self, terms: Terms, v: Floats) -> Floats:
        values, pairs = self._submit("values", _unchanged, v), zip(self._shards, self._improved, strict=True)
        futures = [self._submit("follow", _follow, *pair, self._device, *terms, values) for pair in pairs]
        return np.concatenate(self._results(futures))

    def _results(self, futures: list[Any]) -> list[Any]:
        looks, warned = 0, False
        while pending := [future for future in futures if not future.done()]:  # a result may be lost again
            self._watch.halt_if_stopped()
            with _blaming_the_cluster():
                with contextlib.suppress(TimeoutError):
                    pending[-1].exception(timeout=0.2)
                if (looks := looks + 1) % _PATIENCE == 0 and not (warned or self._client.nthreads()):
                    logging.getLogger("farsighted").warning(
                        "farsighted: the cluster has no workers, so the solve is waiting for one."
                    )
                    warned = True
        self._watch.halt_if_stopped()
        with _blaming_the_cluster():
            return self._client.gather(futures)

    def close(self) -> None:
        self._shards, self._improved = [], []


class _Sealed:
    """Dask would look for tasks inside a list or a tuple."""

    def __init__(self, content: Any) -> None:
        self.content = content

    def __sizeof__(self) -> int:
        from dask.sizeof import sizeof

        return sizeof(self.content)


def _unchanged(thing: Any) -> Any:
    return thing


def _built(supply: Any, ends: Mask, begin: int, end: int) -> _Sealed:
    blocks = (supply.content if isinstance(supply, _Sealed) else supply).blocks(begin, end)
    return _Sealed([copy.deepcopy(block.ending_in(ends)) for block in blocks])


def _back_up(shard: _Sealed, device: str, terms: Terms, v: Floats, choice: Any) -> Backup:
    processor, blocks = processor_for(device), shard.content
    values, begin = processor.put(np.require(v, requirements=["A", "W"])), blocks[0].begin

    def one(block: Block) -> Backup:
        block = processor.hold(block._replace(rows=Rows.of(*block.rows)))
        return processor.back_up(
            block,
            terms,
            values,
            choice if choice is None else choice[block.begin - begin : block.end - begin],
        )

    return joined(map(one, blocks))


def _improve(shard: _Sealed, device: str, scale: float, discount: float, v: Floats) -> Backup:
    return _back_up(shard, device, Terms(scale, discount), v, None)


def _follow(
    shard: _Sealed, improved: Backup, device: str, scale: float, discount: float, v: Floats
) -> Floats:
    return _back_up(shard, device, Terms(scale, discount), v, improved.choice).change
