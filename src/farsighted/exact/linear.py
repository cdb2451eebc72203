"""A policy's values, one strongly connected block at a time."""

import numpy as np

from farsighted._core.arrays import EPSILON, Floats, Indices, Mask
from farsighted._core.jit import inlined, kernel, summing_kernel
from farsighted._core.watch import Watch
from farsighted.exact.factor import Block, Factor, bicgstab, eliminate, multiply, substitute
from farsighted.model.components import grouped, strong_components
from farsighted.model.rows import Rows

_SMALL = 100  # states: a block up to this size is eliminated in full
_STEPS = 60  # half steps of BiCGSTAB before the preconditioner is made finer
_FILL = 3  # the factor may hold this many entries for each of the block's
_ROOM = 4_000_000  # and this many more
DROP=0.05
RELAX=0.0


class Evaluator:
    """Evaluates one policy after another on the same transitions."""

    def __init__(self, rows: Rows, order: Indices, watch: Watch) -> None:
        self._order, self._watch = order, watch
        self._drop = np.array([DROP, RELAX])  # made finer as blocks prove hard, and kept from one policy to the next
        self._space: tuple[Block, Factor, Floats] | None = None
        self._position = np.empty(rows.n_states, np.uint32)

    def evaluate(
        self, rows: Rows, discount: float, v: Floats, choice: Indices, proper: Indices, shrink: float, target: float
    ) -> int:
        """Bring `v` toward the policy's values, and return the work done, in transitions read.

        Each block's residual is cut by the factor `shrink`, or to `target`. At discount 1, states that
        would never end go back to their choice in `proper`, a policy that does end.
        """
        work = 0
        while True:
            begin, end = np.empty(len(v), np.uint32), np.empty(len(v), np.uint32)
            size = _chosen_entries(rows, choice, begin, end)
            order, bounds = grouped(self._order, *strong_components(begin, end, rows.successor))
            del begin, end
            space = self._workspace(int(np.diff(bounds).max()), size)
            arrays = (v, choice, proper, order, bounds, self._position, *space, self._drop)
            effort, ends = self._watch.run(size, _solve_blocks, rows, discount, shrink, target, *arrays)
            work += effort + 4 * size
            if ends or self._watch.stopped:
                return work

    def _workspace(self, states: int, entries: int) -> tuple[Block, Factor, Floats]:
        # Pages that are never written cost nothing, so generous sizes are cheap.
        if self._space is None or len(self._space[0].leak) < states or len(self._space[0].column) < entries:
            n, m = min(2 * states, len(self._position)), entries + entries // 4
            room = min(_FILL * m + min(_ROOM, len(self._position) ** 2), 2**32 - 1)
            block = Block(np.empty(n + 1, np.uint32), np.empty(m, np.uint32), np.empty(m), np.empty(n))
            offsets, seen, queue = (np.empty(size, np.uint32) for size in (2 * n + 1, n, n))
            factor = Factor(offsets, np.empty(room, np.uint32), np.empty(room), np.empty(n), seen, queue)
            self._space = block, factor, np.empty((8, n))
        return self._space


@kernel
def _chosen_entries(rows: Rows, choice: Indices, begin: Indices, end: Indices) -> int:
    size = 0
    for s in range(len(choice)):
        row = np.uint64(rows.first[s]) + choice[s]
        begin[s] = end[s] = 0
        if not rows.terminal[s]:
            begin[s], end[s] = rows.offsets[row], rows.offsets[row + np.uint64(1)]
            size += np.int64(end[s] - begin[s])
    return size


@inlined
def _gather(
    rows: Rows, discount: float, v: Floats, choice: Indices, states: Indices, base: int, position: Indices,
    block: Block, b: Floats,
) -> bool:  # fmt: skip
    """Write out the equations of `states`, which stand from `base` on in the order. True if they leak."""
    size, leaks = np.uint64(0), False
    block.offsets[0] = 0
    for i in range(len(states)):
        s = states[i]
        row = np.uint64(rows.first[s]) + choice[s]
        outside = leaving = 0.0
        for k in range(rows.offsets[row], rows.offsets[row + np.uint64(1)]):
            t, p = rows.successor[k], rows.probability[k]
            if position[t] < base or rows.terminal[t]:
                outside += p * v[t]
                leaving += p
            elif t != s:
                block.column[size], block.weight[size] = position[t] - base, discount * p
                size += np.uint64(1)
        block.offsets[i + 1], block.leak[i] = size, 1 - discount + discount * leaving
        b[i] = rows.reward[row] + discount * outside
        leaks |= block.leak[i] > 0
    return leaks


@summing_kernel
def _solve_blocks(
    rows: Rows, discount: float, shrink: float, target: float, v: Floats, choice: Indices, proper: Indices,
    order: Indices, bounds: Indices, position: Indices, block: Block, factor: Factor, vectors: Floats,
    drop: Floats, stop: Mask,
) -> tuple[int, bool]:  # fmt: skip
    """Returns the work done, and False if some states had to go back to the proper policy."""
    x, r, b = vectors[0], vectors[1], vectors[7]
    work, ends = 0, True
    for i in range(len(order)):
        position[order[i]] = i
    for part in range(len(bounds) - 1):
        base, n = np.int64(bounds[part]), np.int64(bounds[part + 1]) - np.int64(bounds[part])
        states = order[base : base + n]
        if n == 0:
            continue
        if not _gather(rows, discount, v, choice, states, base, position, block, b):
            for i in range(n):
                choice[states[i]] = proper[states[i]]
            ends = False
        if not ends:
            continue
        if n == 1:
            v[states[0]] = b[0] / block.leak[0]
            continue
        goal = -1.0
        while not stop[0]:
            for i in range(n):
                x[i] = v[states[i]]
            multiply(block, n, x, r)
            worst = 0.0
            for i in range(n):
                moving = block.leak[i]
                for k in range(block.offsets[i], block.offsets[i + 1]):
                    moving += block.weight[k]
                vectors[6, i], r[i] = moving, b[i] - r[i]
                # Rounding in a state of huge value must not drown the residuals of the rest.
                r[i] = r[i] if abs(r[i]) > 2 * EPSILON * abs(x[i]) * moving else 0.0
                worst, x[i] = max(worst, abs(r[i])), 0.0
            goal = max(target, shrink * worst) if goal < 0 else goal
            if worst <= goal and n > _SMALL:
                break
            solved = eliminate(block, n, drop[0] if n > _SMALL else 0.0, drop[1], factor, vectors[5], vectors[6])
            steps = 4
            if solved:
                substitute(factor, n, b, x)
                for i in range(n):
                    v[states[i]] = x[i]
            else:
                left, taken = bicgstab(block, factor, n, goal, _STEPS, vectors, stop)
                solved, steps, worse = left == 0, steps + taken, 0
                for i in range(n):
                    worse += not abs(r[i]) < worst
                for i in range(n if worse == 0 else 0):
                    v[states[i]] += x[i]
            work += steps * (np.int64(block.offsets[n]) + np.int64(factor.offsets[2 * n]) + 2 * n)
            if solved or drop[0] == 0:
                break
            drop[0] = drop[0] / 5 if drop[0] > 1e-7 else 0.0
    return work, ends
