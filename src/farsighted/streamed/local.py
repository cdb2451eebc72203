"""Passes over a model in this process."""

import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from itertools import pairwise
from typing import Any, Protocol

import numpy as np

from farsighted._core.arrays import Floats, Integers, Mask
from farsighted._core.threads import thread_count, threads_for
from farsighted._core.watch import Stopped, Watch
from farsighted.model.blocks import Block, Supply
from farsighted.streamed.processors import Backup, Processor, Terms

_PIECES = 8  # for each thread, so that none is left waiting long


class Passes(Protocol):
    """Each raises `Stopped` if the watch stops it."""

    can_follow: bool

    def improve(self, terms: Terms, v: Floats) -> Backup:
        """Back up every row."""

    def follow(self, terms: Terms, v: Floats) -> Floats:
        """The changes under the choices that `improve` last made."""


def cuts(first: Integers, parts: int) -> list[int]:
    """Split the states, with about as many rows in each part."""
    shares = np.linspace(0, int(first[-1]), parts + 1)[1:-1].astype(first.dtype)
    return np.unique([0, *np.searchsorted(first, shares).tolist(), len(first) - 1]).tolist()


def joined(backups: Iterable[Backup]) -> Backup:
    changes, choices, slacks = zip(*backups, strict=True)
    return Backup(np.concatenate(changes), np.concatenate(choices), float(np.max(slacks)))


class Local:
    """With `room` None, all rows are held. Otherwise they are asked for on each pass, and the policy's own are held
    if they take no more than `room` bytes.
    """

    def __init__(
        self,
        supply: Supply,
        first: Integers,
        ends: Mask,
        processor: Processor,
        room: float | None,
        watch: Watch,
    ) -> None:
        self._supply, self._ends, self._processor, self._room, self._watch = (
            supply,
            ends,
            processor,
            room,
            watch,
        )
        self._threads = min(thread_count(), threads_for(10 * int(first[-1])))
        self._pieces = list(
            pairwise(cuts(first, 1 if room is None and self._threads == 1 else _PIECES * self._threads))
        )
        self._held: list[list[Block]] = [[] for _ in self._pieces]
        self._choice, self._used, self._failed, self.can_follow = np.zeros(0, np.uint32), 0, False, True
        self._counting = threading.Lock()

    def improve(self, terms: Terms, v: Floats) -> Backup:
        processor, on_processor, self._used = self._processor, self._processor.put(v), 0
        if self._room is not None:
            self._held = [[] for _ in self._pieces]

        def piece(number: int) -> Iterator[Backup]:
            if self._room is None and not self._held[number]:
                blocks = self._supply.blocks(*self._pieces[number], processor.entries)
                self._held[number] = [processor.hold(block.ending_in(self._ends)) for block in blocks]
            if self._room is None:
                yield from (processor.back_up(block, terms, on_processor) for block in self._held[number])
                return
            for block in self._supply.blocks(*self._pieces[number]):
                block = block.ending_in(self._ends)
                yield (backup := processor.back_up(processor.hold(block), terms, on_processor))
                if self.can_follow:
                    chosen = block.rows.following(backup.choice, block.rows.terminal)
                    self._held[number].append(processor.hold(block._replace(rows=chosen)))
                    with self._counting:
                        self._used += chosen.nbytes
                        self.can_follow &= self._used <= self._room

        found = self._gathered(piece)
        self._choice = found.choice if self._room is None else np.broadcast_to(np.uint32(0), len(v))
        return found

    def follow(self, terms: Terms, v: Floats) -> Floats:
        on_processor = self._processor.put(v)

        def piece(number: int) -> Iterator[Backup]:
            for block in self._held[number]:
                yield self._processor.back_up(
                    block, terms, on_processor, self._choice[block.begin : block.end]
                )

        return self._gathered(piece).change

    def _gathered(self, piece: Callable[[int], Iterator[Backup]]) -> Backup:
        change, choice = np.empty(len(self._ends)), np.empty(len(self._ends), np.uint32)

        def work(number: int, stopped: Callable[[], Any]) -> float:
            at, slack = self._pieces[number][0], 0.0
            for backup in piece(number):
                if stopped():
                    raise Stopped
                end = at + len(backup.change)
                change[at:end], choice[at:end], at, slack = *backup[:2], end, np.maximum(slack, backup.slack)
            return slack

        numbers = range(len(self._pieces))
        if self._threads == 1:
            return Backup(
                change, choice, float(np.max([work(number, self._watch.tick) for number in numbers]))
            )
        with ThreadPoolExecutor(
            self._threads
        ) as pool:  # not the kernels' pool, which these tasks may wait for
            futures = [
                pool.submit(work, number, lambda: self._watch.stopped or self._failed) for number in numbers
            ]
            try:
                while (progress := wait(futures, 0.05, FIRST_EXCEPTION)).not_done:
                    self._watch.tick()
                    for future in progress.done:
                        future.result()
            except BaseException:
                self._failed = True
                raise
        return Backup(change, choice, float(np.max([future.result() for future in futures])))
