"""What an option does from start to end, by solving linear equations; and the policy that reaches a subgoal."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import splu

from farsighted._core.arrays import EPSILON, Floats, Integers, Mask, starts
from farsighted._core.errors import ModelError
from farsighted.hierarchy.levels import Hierarchy, Level
from farsighted.model.graph import Graph
from farsighted.model.rows import Rows
from farsighted.model.timing import relative_rounding, with_flows

MAX_ENTRIES = (
    20_000_000  # for one option: the states that it runs in, times those in which it can end from one
)


class Effects(NamedTuple):
    """One row for each of some choices."""

    reward: Floats  # discounted
    moves: Any  # sparse: the expected discount on ending in each state
    reward_error: Floats
    moves_error: Floats  # summed over the row


class Models:
    """The effects of a hierarchy's options at one discount: in the model's own time if `timed`, or else by the step."""

    def __init__(
        self, hierarchy: Hierarchy, discount: float, timed: bool = True, durations: bool = False
    ) -> None:
        """With `durations`, the reward is the time taken."""
        self._hierarchy, model = hierarchy, hierarchy.model
        rows, timing = model.rows, model.timing if timed else None
        kept: Any = discount if timing is None else timing.weights(discount)[0]
        if durations:
            reward = np.ones(len(rows.reward)) if timing is None else timing.durations(rows)
            rows = rows.but(reward=reward, reward_error=())
        elif timing is not None:
            rows = with_flows(rows, timing, discount)
        moves = rows.but(probability=rows.probability * kept).matrix()
        self.steps = Effects(rows.reward, moves, rows.errors(), relative_rounding(rows) * moves.sum(axis=1))
        self._found: dict[int, Effects] = {}

    def of_calls(self, level: Level) -> Effects:
        """One row for each of a level's calls."""
        owners, calls = level.owners(), level.calls
        called = np.unique(~calls[calls < 0])
        parts = [self.steps, *(self.of_option(k) for k in called.tolist())]
        later = len(self.steps.reward) + np.searchsorted(called, ~calls) * len(level.start) + owners
        rows = np.where(calls < 0, later, self._hierarchy.model.first[owners] + calls)
        reward, reward_error, moves_error = (np.concatenate([p[i] for p in parts])[rows] for i in (0, 2, 3))
        moves = sparse.vstack([part.moves for part in parts], format="csr")[rows]
        return Effects(reward, moves, reward_error, moves_error)

    def of_option(self, number: int) -> Effects:
        """One row for each state, which is empty if the option is never there."""
        if number not in self._found:
            self._found[number] = self._solved(self._hierarchy.levels[number])
        return self._found[number]

    def _solved(self, level: Level) -> Effects:
        size, each = len(level.start), self.of_calls(level)
        mix = sparse.csr_array(
            (level.weight, np.arange(len(level.calls)), level.first), (size, len(level.calls))
        )
        goes_on = _pruned(mix @ each.moves @ sparse.diags_array(1 - level.ends))
        met = _leading_to(goes_on.T, level.start)
        mix, goes_on = (_pruned(sparse.diags_array(1.0 * met) @ matrix) for matrix in (mix, goes_on))
        leaves = _pruned(mix @ each.moves @ sparse.diags_array(level.ends))
        if (
            self.steps.moves.data.all()
            and (stuck := met & ~_leading_to(goes_on, np.diff(leaves.indptr) > 0)).any()
        ):
            raise ModelError(
                f"Option {level.name!r} may never end: it can come to "
                f"{self._hierarchy.model.states.listed(stuck)}, from which it cannot. "
                "Widen its ends, or narrow its start."
            )
        try:  # with no pivoting, an M-matrix's factors keep their signs, so that no probability comes out negative
            matrix = sparse.csc_array(sparse.eye_array(size) - goes_on)
            solve = splu(matrix, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True}).solve
        except RuntimeError:
            raise ModelError(
                f"Option {level.name!r} ends too rarely for its model to be worked out."
            ) from None
        reward, moves = solve(mix @ each.reward), _exits(level.name, solve, goes_on, leaves)
        # An error is the sum, over the visits to come, of each equation's residual, rounding and inherited error.
        rounding = EPSILON * (np.diff(goes_on.indptr) + 2 * np.diff(level.first) + 6)
        inherited, mass = mix @ each.moves_error, moves.sum(axis=1)
        off = np.abs(mix @ each.reward + goes_on @ reward - reward) + mix @ each.reward_error
        off += rounding * (mix @ np.abs(each.reward) + goes_on @ np.abs(reward) + np.abs(reward))
        off += inherited * np.abs(reward).max()
        moves_off = abs(leaves + goes_on @ moves - moves).sum(axis=1) + 2 * rounding * mass + inherited
        return Effects(reward, moves, 2 * np.abs(solve(off)), 2 * np.abs(solve(moves_off)))


def _pruned(matrix: Any) -> Any:
    matrix = sparse.csr_array(matrix)
    matrix.eliminate_zeros()
    return matrix


def _rows(first: Any, moves: Any, reward: Floats, terminal: Mask) -> Rows:
    return Rows.of(first, moves.indptr, moves.indices, moves.data, reward, (), terminal)


def _leading_to(edges: Any, targets: Mask) -> Mask:
    size = len(targets)
    rows = _rows(np.arange(size + 1), sparse.csr_array(edges), np.zeros(size), np.zeros(size, np.bool_))
    return Graph(rows).attract(targets, rows.live()).reached


def _exits(name: str, solve: Callable[[Any], Any], goes_on: Any, leaves: Any) -> Any:
    """solve(leaves), sparsely. Parts that are not connected share the columns of one dense right-hand side."""
    size, entries = leaves.shape[0], leaves.tocoo()
    part = connected_components(goes_on, directed=False)[1].astype(np.int64)
    pairs, which = np.unique(part[entries.row] * size + entries.col, return_inverse=True)
    begin = np.searchsorted(pairs, np.arange(size + 1) * size)
    widths, column = np.diff(begin), which - begin[part[entries.row]]
    if widths[part].sum() > MAX_ENTRIES:
        raise ModelError(
            f"Option {name!r} can end in too many states: its model would have {widths[part].sum():,} entries, "
            f"and the limit is {MAX_ENTRIES:,}."
        )
    moves, batch = sparse.csr_array((size, size)), max(1, 2_000_000 // size)
    sides = sparse.csc_array((entries.data, (entries.row, column)), (size, size))
    for low in range(0, int(widths.max()), batch):
        block = solve(sides[:, low : min(low + batch, widths.max())].toarray())
        states, columns = np.nonzero(block > 0)
        ends = pairs[begin[part[states]] + low + columns] % size
        moves += sparse.csr_array((block[states, columns], (states, ends)), (size, size))
    return moves


def settled(hierarchy: Hierarchy, level: Level, best: Callable[[Rows], Integers]) -> Level:
    """A subgoal's level with its optimal policy, which `best` picks for the total reward of some rows.

    The option neither starts nor goes on where the subgoal is out of reach, so it is sure to end.
    """
    assert level.subgoal is not None and level.goal is not None
    size = len(level.start)
    moves = Models(hierarchy, level.subgoal.discount, timed=False).of_calls(level).moves
    reward, goes_on = moves @ (1.0 * level.goal), _pruned(moves @ sparse.diags_array(1 - level.ends))
    whole = sparse.hstack([goes_on, sparse.csr_array(1 - goes_on.sum(axis=1)[:, None])], format="csr")
    rows = _rows(
        np.append(level.first, level.first[-1]), whole, reward, np.append(np.diff(level.first) == 0, True)
    )
    graph = Graph(rows)
    near = graph.states_of(reward > 0)
    hopeful, via, _ = graph.attract(near, rows.live())
    rows.one_each(reward > 0, via)
    hopeful = hopeful[:size]
    if not (level.start & hopeful).any():
        raise ModelError(f"Option {level.name!r} cannot reach its subgoal from any state where it may start.")
    chosen = (level.first[:-1] + best(rows)[:size])[hopeful]
    # So far away that the values underflow, the policy is arbitrary: take a shortest way instead.
    taken = np.zeros(len(reward), np.bool_)
    taken[chosen] = True
    arrives = graph.attract(graph.states_of(taken & (reward > 0)), taken).reached[:size]
    chosen = np.where(arrives[hopeful], chosen, via[:size][hopeful])
    return replace(
        level, first=starts(hopeful).astype(np.int64), calls=level.calls[chosen], weight=np.ones(len(chosen)),
        start=level.start & hopeful, ends=np.where(hopeful, level.ends, 1.0),
    )  # fmt: skip
