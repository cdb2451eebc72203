"""An upper bound for models in which many actions tie, and some of them dawdle for ages.

No direction can then absorb even the smallest residual, as it would count once for each of those steps. But
on a plateau of exactly equal values there is no residual at all. So round the values up to a grid, and keep
raising any state that an action improves on, until none is left.
"""

import math

import numpy as np

from farsighted._core.arrays import Floats, Indices
from farsighted._core.jit import kernel
from farsighted._core.watch import Watch
from farsighted.exact.check import advantage
from farsighted.model.rows import Rows

_GRIDS = (2**-4, 2**-10, 2**-16)  # as shares of the room: a finer grid suits longer paths, but settles later
_SWEEPS = 500


def terraced(rows: Rows, v: Floats, room: Floats, top: float, order: Indices, watch: Watch) -> Floats | None:
    """Values from `v` to `v + room` that no action improves on at discount 1, if they can be found.

    `top` is a level that no value exceeds.
    """
    least = float(room.min(where=~rows.terminal, initial=math.inf))
    for share in _GRIDS if 0 < least < math.inf else ():
        grid = 2.0 ** math.floor(math.log2(least * share))
        upper = np.minimum(np.ceil(v / grid) * grid, top)
        for _ in range(_SWEEPS):
            if not _raise(rows, upper, order, grid, top):
                return upper
            if watch.swept() or not (upper - v <= room).all():
                break
    return None


@kernel
def _raise(rows: Rows, upper: Floats, order: Indices, grid: float, top: float) -> bool:
    raised = False
    for i in range(len(order)):
        s = order[i]
        for row in range(rows.first[s], rows.first[s + 1]):
            if rows.reward[row] > -np.inf:
                gain, error = advantage(rows, row, rows.reward[row], 1.0, 0.0, upper, upper[s])
                gain += error + (rows.reward_error[row] if len(rows.reward_error) else 0.0)
                if gain > 0 and upper[s] < top:
                    step = max(grid, 2.0**-50 * abs(upper[s]))
                    upper[s], raised = min(upper[s] + np.ceil(gain / step) * step, top), True
    return raised
