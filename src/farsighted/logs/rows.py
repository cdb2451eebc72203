"""Put a log's rows in order, and keep account of those that cannot be used."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from farsighted._core.arrays import Floats, Integers, Mask
from farsighted._core.errors import ModelError
from farsighted.formats.tables import Table

REPEATED = "repeats another row"
CONFLICTING = "conflicts with another row for the same unit and time"
_EXAMPLES = 10
_MUCH = 0.2  # of the rows that might have been steps
_FILL = "If an empty cell means {}, write that in."
_HINTS = {
    "no state": _FILL.format("the same as above"),
    "no unit": _FILL.format("the same as above"),
    "no time": _FILL.format("the same as above"),
    "no action": _FILL.format("that nothing was done"),
    "no reward": _FILL.format("0"),
    "no cost": _FILL.format("0"),
    "no next state": "If the episode ended there, say so with ends=.",
    "a gap follows it": "Check that no rows or states were left out, and that the times were read as meant.",
}


class Ledger:
    """Why rows were dropped."""

    def __init__(self, table: Table) -> None:
        self.table, self.rows = table, len(table)
        self.dropped: dict[str, int] = {}
        self.examples: dict[str, list[int]] = {}

    def drop(self, reason: str, positions: Integers) -> None:
        if len(positions):
            self.dropped[reason] = len(positions)
            self.examples[reason] = self.table.row_numbers(np.sort(positions)[:_EXAMPLES])

    def losses(self, used: int) -> list[str]:
        """A note for each fault that is common, since such rows seldom go missing at random."""
        return [
            f"{count:,} of the {self.rows:,} rows were dropped ({reason}), which may bias the rest. {_HINTS[reason]}"
            for reason, count in self.dropped.items()
            if reason in _HINTS and count >= max(_EXAMPLES, _MUCH * (count + used))
        ]


def in_order(rows: Integers, unit: Integers | None, time: Floats | None) -> tuple[Integers, int]:
    """The rows by unit and then time, and how many were earlier than the row above them in their unit."""
    if unit is not None:
        rows = np.sort(unit[rows].astype(np.int64) << 32 | rows) & 0xFFFFFFFF
    if time is None:
        return rows, 0
    units, times = np.zeros(len(rows), np.int64) if unit is None else unit[rows].astype(np.int64), time[rows]
    early = int(np.count_nonzero((times[1:] < times[:-1]) & (units[1:] == units[:-1])))
    if early:
        rows = rows[np.argsort(units << 32 | np.unique(times, return_inverse=True)[1], kind="stable")]
    return rows, early


def once_each(
    ledger: Ledger, rows: Integers, unit: Integers | None, time: Floats, columns: Sequence[Any]
) -> tuple[Integers, Mask]:
    """One of the ordered rows for each unit and time, and which of those stand for rows that disagree."""
    again = np.diff(time[rows], prepend=np.nan) == 0
    if unit is not None:
        again &= np.diff(unit[rows], prepend=-1) == 0
    later = np.flatnonzero(again)
    if not len(later):
        return rows, again
    differs = np.zeros(len(later), np.bool_)
    for column in columns:
        this, last = column[rows[later]], column[rows[later - 1]]
        differs |= (this != last) & ~(np.isnan(this) & np.isnan(last))
    group = np.cumsum(~again) - 1
    torn = np.zeros(group[-1] + 1, np.bool_)
    torn[group[later[differs]]] = True
    conflicts = torn[group]
    if torn.all() or (torn.sum() > 2 and conflicts.mean() > 0.1):
        first, table = later[differs][0], ledger.table
        whose = "the same" if unit is None else "the same unit and"
        raise ModelError(
            f"{table.place(rows[first - 1 : first + 1])} differ but have {whose} {table.headings['time']!r}, as do "
            f"{conflicts.sum():,} rows in all. Name every column that tells the units apart with unit=, or a finer "
            "time with time=; time=False takes the rows in the order of the file."
        )
    ledger.drop(REPEATED, rows[again & ~conflicts])
    ledger.drop(CONFLICTING, rows[conflicts])
    return rows[~again], torn


def chained(state: Integers, successor: Integers, ends: Mask) -> bool:
    """Whether rows with no unit or time were written down as they happened."""
    share = np.bincount(state[state >= 0], minlength=successor.max() + 2) / len(state)
    onward = ((successor >= 0) & (share[successor] > 0) & ~ends)[:-1] & (state[1:] >= 0)
    chains = successor[:-1] == state[1:]
    # In a table sorted by state, only the rows that stay put chain; in a shuffled one, some do by chance.
    moves = onward & (successor != state)[:-1]
    if not moves.any():
        return False
    return bool(
        chains[onward].mean() > 0.5 and chains[moves].mean() > (1 + share[successor[:-1][moves]].mean()) / 2
    )
