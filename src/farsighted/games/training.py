"""The compiled loop in which a table of afterstates learns from play (Barto and Sutton 1997)."""

from typing import Any, NamedTuple

from farsighted._core.arrays import Floats, Integers, Mask, signed
from farsighted._core.jit import inlined, kernel
from farsighted.model.rows import Rows

POSITION, AFTERSTATE, GAMES, USED = range(4)  # the cursor's entries; the first two are -1 for none
_HALVED_AFTER = 4.0  # updates of one afterstate, for a falling step size


class Table(NamedTuple):
    values: Floats  # of each position; a finished game's is its score
    updates: Integers
    mine: Mask  # where the learner is to move
    step_size: float  # 0 for one that falls
    epsilon: float


@inlined
def worth(rows: Rows, values: Floats, row: int) -> float:
    """The value of the position that a move leads to; with chance, its mean."""
    total = 0.0
    for k in range(rows.offsets[row], rows.offsets[row + 1]):
        total += rows.probability[k] * values[rows.successor[k]]
    return total


@inlined
def _back_up(table: Table, afterstate: int, target: float) -> None:
    """V := V + alpha (V' - V)."""
    if afterstate >= 0:
        table.updates[afterstate] += 1
        alpha = table.step_size or _HALVED_AFTER / (_HALVED_AFTER + table.updates[afterstate])
        table.values[afterstate] += alpha * (target - table.values[afterstate])


@inlined
def _pick(chances: Floats, begin: Any, end: Any, u: float) -> int:
    last = signed(begin)
    for k in range(signed(begin), signed(end)):
        if chances[k] > 0:
            u, last = u - chances[k], k
            if u < 0:
                break
    return last


@inlined
def _choose(rows: Rows, values: Floats, position: int, explore: bool, u: float) -> tuple[int, bool]:
    """One of the best moves, or to explore, one of the others if there are any; and whether it is a best."""
    begin, end = signed(rows.first[position]), signed(rows.first[position + 1])
    best, ties = worth(rows, values, begin), 1
    for row in range(begin + 1, end):
        value = worth(rows, values, row)
        ties = 1 if value > best else ties + (value == best)
        best = max(best, value)
    greedy = not explore or ties == end - begin
    skip = int(u * (ties if greedy else end - begin - ties))
    for row in range(begin, end):
        if (worth(rows, values, row) == best) == greedy:
            if skip == 0:
                return row, greedy
            skip -= 1
    return begin, greedy


@kernel
def play_on(
    rows: Rows, start: Floats, table: Table, replies: Floats, uniforms: Floats, cursor: Integers, games: int
) -> int:
    """Play until the cursor counts `games`, or the uniform numbers run out, and return -1.

    `replies` is the opponent's chance of each row. Where that is still negative, return the position.
    """
    position, afterstate, played, used = cursor[POSITION], cursor[AFTERSTATE], cursor[GAMES], cursor[USED]
    unknown = -1
    while played < games and used + 3 <= len(uniforms):
        if position < 0:
            position, used = _pick(start, 0, len(start), uniforms[used]), used + 1
            continue
        if rows.terminal[position]:
            if afterstate != position:  # the opponent ended it
                _back_up(table, afterstate, table.values[position])
            position, afterstate, played = -1, -1, played + 1
            continue
        mine = table.mine[position]
        if mine:
            row, greedy = _choose(
                rows, table.values, position, uniforms[used] < table.epsilon, uniforms[used + 1]
            )
            if greedy:
                _back_up(table, afterstate, worth(rows, table.values, row))
        elif replies[rows.first[position]] < 0:
            unknown = position
            break
        else:
            row = _pick(replies, rows.first[position], rows.first[position + 1], uniforms[used])
        entry = _pick(rows.probability, rows.offsets[row], rows.offsets[row + 1], uniforms[used + 2])
        position, used = signed(rows.successor[entry]), used + 3
        if mine:
            afterstate = position
    cursor[POSITION], cursor[AFTERSTATE], cursor[GAMES], cursor[USED] = position, afterstate, played, used
    return unknown
