"""Back up one block of states, on the CPU or on a GPU. Both run the checker's `best_advantage`."""

import functools
import threading
from typing import Any, NamedTuple, cast

import numpy as np

from farsighted._core.arrays import Floats, Indices, unsigned
from farsighted._core.cuda import cuda_module, on_each_thread
from farsighted._core.errors import Error, ModelError
from farsighted._core.jit import kernel
from farsighted.exact.check import best_advantage, doubt_of
from farsighted.model.blocks import ENTRIES, Block
from farsighted.model.rows import Rows


class Terms(NamedTuple):
    scale: float  # of the rewards: -1 for costs, and 0 to leave them out
    discount: float


class Backup(NamedTuple):
    """Each state's best advantage is within `slack` of its `change`, and so is that of its row in `choice`."""

    change: Floats
    choice: Indices
    slack: float


@kernel
def _on_each_state(
    rows: Rows, begin: int, scale: float, discount: float, doubt: float, v: Floats, choice: Indices, fixed: bool,
    change: Floats, slack: Floats,
) -> None:  # fmt: skip
    for s in range(unsigned(len(change))):
        best_advantage(s, rows, begin, scale, discount, doubt, v, choice, fixed, change, slack)


class Processor:
    """The CPU, for which nothing needs moving."""

    entries = ENTRIES  # in a block that is to be held

    def put(self, array: Any) -> Any:
        return array

    def hold(self, block: Block) -> Block:
        return block

    def _run(self, count: int, before: Any, choice: Indices, fixed: bool) -> list[Any]:
        """`before` is what `best_advantage` takes before the choices."""
        change, slack, run = np.empty(count), np.empty(count), cast(Any, _on_each_state)
        run(*before, choice, fixed, change, slack)
        return [change, choice, slack]

    def back_up(self, block: Block, terms: Terms, v: Any, choice: Indices | None = None) -> Backup:
        """The best row of each state of a block that is held, or only the one in `choice`. `v` has been `put`."""
        count, fixed = block.end - block.begin, choice is not None
        choice = np.zeros(count, np.uint32) if choice is None else np.array(choice)
        before = block.rows, block.begin, *terms, doubt_of(terms.discount), v
        change, choice, slack = self._run(count, before, choice, fixed)
        return Backup(change, choice, float(slack.max()))


class Gpu(Processor):
    entries = 1 << 26
    _lock = threading.RLock()  # threads take turns

    def __init__(self) -> None:
        self._cuda = cuda_module()

    def put(self, array: Any) -> Any:
        with self._lock:
            try:
                return self._cuda.to_device(np.array(array) if not array.flags.writeable else array)
            except Exception as error:  # its class depends on how Numba reaches the driver
                if "OUT_OF_MEMORY" not in str(error):
                    raise
                raise Error(
                    "The GPU's memory is full. Use method='matrix_free' or a mapped model, with memory= no "
                    "larger than the GPU's, or leave out device=."
                ) from None

    def hold(self, block: Block) -> Block:
        return block._replace(rows=Rows(*map(self.put, block.rows)))

    def _run(self, count: int, before: Any, choice: Indices, fixed: bool) -> list[Any]:
        with self._lock:
            choice, change, slack = (
                self.put(choice),
                self._cuda.device_array(count),
                self._cuda.device_array(count),
            )
            on_each_thread(best_advantage, count, *before, choice, fixed, change, slack)
            return [array.copy_to_host() for array in (change, choice, slack)]


@functools.cache
def processor_for(device: str) -> Processor:
    if device not in ("cpu", "cuda"):
        raise ModelError(f"device must be 'cpu' or 'cuda', not {device!r:.40}.")
    return Gpu() if device == "cuda" else Processor()
