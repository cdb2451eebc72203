"""Join a log's entries into steps, and the steps into episodes."""

from typing import Any

import numpy as np

from farsighted._core.arrays import Floats, Integers, Mask
from farsighted._core.errors import ModelError
from farsighted.logs.audit import some
from farsighted.logs.clock import longest_step, single_steps
from farsighted.logs.endings import inferred_ends, named_ends
from farsighted.logs.entries import Entries
from farsighted.logs.rows import chained


def _next(values: Any, last: Any) -> Any:
    return np.append(values[1:], np.array(last, values.dtype))


def _changes(values: Integers) -> Mask:
    return np.diff(values, prepend=-1) != 0


class Steps:
    """`at` picks the entries that are steps. Masks by state have a spare last place, which the code -1 reads."""

    def __init__(self, entries: Entries, terminal: Any, period: Any) -> None:
        self.entries, self.states = entries, [*entries.states, None]
        self.terminal = np.zeros(len(self.states) + 1, np.bool_)
        if terminal is not None:
            acts = np.zeros(len(self.states), np.bool_)
            acts[entries.state[entries.action >= 0]] = True
            self.terminal[:-2] = named_ends(terminal, entries.states, entries.state_of, ~acts[:-1])
        self._unit = np.zeros(len(entries.rows), np.int32) if entries.unit is None else entries.unit
        self._more = (self._unit == _next(self._unit, -1)) & ~entries.truncated  # a later entry carries on
        self._loose = entries.next_state is not None and entries.unit is None and entries.time is None
        given: Any = entries.next_state
        self.alone = self._loose and not chained(entries.state, given, entries.ends)
        self._linked = self._more & self._in_time(period) & ~entries.cut & (not self.alone)
        self.successor: Integers = (
            np.where(self._linked, _next(entries.state, -1), -1) if given is None else given
        )
        self.duration = self._durations()
        self.at = self._usable()
        self._acts = np.bincount(entries.state[self.at], minlength=len(self.terminal)) > 0
        self._mark_ends()
        at, successor = self.at, self.successor[self.at]
        onward = (np.diff(at) == 1) & self._linked[at[:-1]] & (successor[:-1] == entries.state[at[1:]])
        self.follows = np.append(False, onward & ~entries.ends[at[:-1]])
        self.unit = None if entries.unit is None else entries.unit[at]
        if self._loose and not self.alone:
            self.unit = np.cumsum(~self.follows)
        if terminal is None:
            self._infer_ends()
        over = entries.ends | self.terminal[entries.state] | self.terminal[self.successor] | ~self._more
        episode = np.cumsum(over, dtype=np.int32) - over
        self.begins = ~self.follows if self._loose else _changes(episode[at])
        self.gaps = 0 if self._loose else self._gaps(episode)

    def _in_time(self, period: Any) -> Any:
        """Whether each entry's next comes soon enough to be its successor."""
        entries, time = self.entries, self.entries.time
        if time is None:
            if period is not None:
                raise ModelError("period= needs a column of times. Name it with time=.")
            return True
        if period is not None:
            return np.append(np.diff(time) <= longest_step(period, entries.dated), False)
        if entries.until_next:
            return True
        pairs = (self._more & ~entries.ends & ~self.terminal[entries.state])[:-1]
        single = single_steps(time, pairs, entries.dated, entries.duration)
        if single is None and entries.next_state is None and entries.duration is None:
            waits, heading = np.diff(time)[pairs], entries.table.headings["time"]
            longest = np.flatnonzero(pairs)[waits.argmax()]
            raise ModelError(
                f"{entries.table.place(entries.rows[longest : longest + 2])}: the column {heading!r} has no usual "
                f"period: it moves on by {waits.max():g}{' days' * entries.dated} here, and by as little as "
                f"{waits.min():g} elsewhere. Give the longest wait that is still one step, with period=, or let each "
                f"step last until the next row, with duration={heading!r}."
            )
        return True if single is None else np.append(single, False)

    def _durations(self) -> Floats | None:
        entries = self.entries
        if entries.time is None or not entries.until_next:
            return entries.duration
        waits = np.where(self._linked, _next(entries.time, np.nan) - entries.time, np.nan)
        waits = (waits * 86_400e3).round() / 86_400e3 if entries.dated else waits
        # Nothing follows an end, so no later row times it.
        final = entries.ends | (self.terminal[self.successor] & (entries.next_state is not None))
        timed = waits[self._linked & ~final]
        waits[final] = np.median(timed) if len(timed) else 1
        return waits

    def _usable(self) -> Integers:
        entries, usable = self.entries, ~self.entries.void
        panel, lost = entries.next_state is None, (self.successor < 0) & ~entries.ends
        faults = {
            "no state": entries.state < 0,
            "its state is terminal": self.terminal[entries.state],
            "the last row of its unit": lost & ~self._more & panel,
            "no action": entries.action < 0,
            "a gap follows it" if panel else "no next state": lost,
        }
        for name, values in (
            ("cost" if "cost" in entries.table else "reward", entries.reward),
            ("duration", self.duration),
        ):
            if values is not None:
                faults[f"no {name}"] = np.isnan(values)
        for reason, rows in faults.items():
            entries.ledger.drop(reason, entries.rows[usable & rows])
            usable &= ~rows
        if not usable.any():
            raise entries.nothing_usable()
        entries.notes += entries.ledger.losses(int(np.count_nonzero(usable)))
        return np.flatnonzero(usable)

    def _mark_ends(self) -> None:
        """Send each step that ends its episode to a terminal state."""
        entries, at, added = self.entries, self.at, len(self.states) - 1
        ending = entries.ends
        if entries.next_state is None:
            self.successor[ending] = -1
            # An end marked on a row with no action came on arriving there.
            ending = ending | (self._linked & _next(ending & (entries.action < 0), False))
        steps = at[ending[at]]
        if not len(steps):
            return
        name = "end"
        while name in entries.states and self._acts[entries.states.index(name)]:
            name = f"({name})"
        self.states[added] = name
        end = self.states.index(name)
        reached = self.successor[steps]
        self.successor[steps] = np.where((reached < 0) | self._acts[reached], end, reached)
        self.terminal[self.successor[steps]] = True

    def _infer_ends(self) -> None:
        entries, at, successor = self.entries, self.at, self.successor[self.at]
        if (self._acts | self.terminal)[successor].all():
            return
        if self.alone:
            last = np.zeros(len(at), np.bool_)
        elif entries.time is not None:
            time = entries.time[at + (entries.next_state is None) * self._linked[at]]
            waits = np.diff(entries.time)[self._linked[:-1]]
            last = time >= time.max() - (np.median(waits) / 2 if len(waits) else 0)
        else:  # the place in its unit stands for the time
            starts = ~self.follows if self._loose else _changes(self._unit[at])
            place = at - np.maximum.accumulate(np.where(starts, at, 0))
            last = place == place.max()
        whole: Any = slice(None)
        if entries.truncated.any():  # where an episode was cut short says nothing of where episodes end
            whole = ~entries.truncated[at + (entries.next_state is None) * self._linked[at]]
        followed = None if self.alone else _next(self.follows, False)[whole]
        ends, doubtful = inferred_ends(successor[whole], self._acts, self.terminal, followed, last[whole])
        self.terminal |= ends
        notes = (
            (
                ends,
                "Taken as ends, since no step ever leaves them: {}. If that is wrong, name the ends with terminal=.",
            ),
            (
                doubtful,
                "Not taken as ends, since they are met only where the log stops: {}. If they are, use terminal=.",
            ),
        )
        for mask, note in notes:
            if len(found := np.flatnonzero(mask)):
                entries.notes.append(note.format(some((self.states[i] for i in found), len(found))))

    def _gaps(self, episode: Integers) -> int:
        """The breaks within episodes, however many periods each lasts."""
        known = np.flatnonzero(self.entries.state >= 0)
        this, later = known[:-1], known[1:]
        arrives = self.successor[this]
        joined = (
            (later - this == 1)
            & self._linked[this]
            & ((arrives < 0) | (arrives == self.entries.state[later]))
        )
        return int(np.count_nonzero(~joined & (episode[this] == episode[later])))
