"""A policy laid out by its states' fields, and the flat slice of it that a picture can show."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, is_dataclass, replace
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from farsighted._core.arrays import Floats, Integers, Mask
from farsighted._core.errors import Error, suggest
from farsighted.analysis.fields import is_text, label_fields
from farsighted.formats.naming import text_of
from farsighted.model.mdp import MDP
from farsighted.report.canvas import finite, short, tick
from farsighted.report.parts import View
from farsighted.report.words import count

MOST_CELLS = 300  # along one side


@dataclass(frozen=True)
class Chart:
    """The arrays have an entry for each state."""

    states: Sequence[Any]
    fields: dict[str, Any]
    actions: Sequence[Any]
    taken: Integers | None  # positions in `actions`, or -1 for none; None if only values were learned
    values: Floats | None
    noun: str  # what the values are
    weight: Floats | None = None  # the time spent there, if that is known
    ends: Mask | None = None
    choices: Callable[[int], list[Any]] | None = None  # all of one state's actions, where they tie or mix
    model: MDP | None = None  # which shows how its moves change the fields
    whose: str = "The policy"
    remark: str = ""
    rival: Integers | None = None  # what another policy takes, which is to be drawn in the same colours

    def taken_in(self, cells: Integers) -> Integers:
        """A cell is a state's position, or -1."""
        return np.full(cells.shape, -1) if self.taken is None else np.where(cells >= 0, self.taken[cells], -1)

    def actions_in(self, cells: Integers) -> Integers:
        """All that a key must cover."""
        return np.append(self.taken_in(cells), self.but(taken=self.rival).taken_in(cells))

    def values_in(self, cells: Integers) -> Floats:
        """An end is worth 0, which would only stretch the scale."""
        assert self.values is not None
        shown = (cells >= 0) if self.ends is None else (cells >= 0) & ~self.ends[cells]
        return finite(np.where(shown, self.values[cells], np.nan))

    def amounts(self, used: Integers) -> Floats | None:
        """These actions as numbers, if that is what they are."""
        column = label_fields([self.actions[i] for i in used.tolist()], "action").get(
            "action", np.zeros(0, object)
        )
        return column.astype(float) if column.dtype.kind in "if" and np.isfinite(column).all() else None

    def action_text(self, position: int, most: int = 40) -> str:
        """Without the name of its type, which all the actions share."""
        action = self.actions[position]
        record = is_dataclass(action) or hasattr(action, "_fields")
        return short(text_of(action).partition("(")[2][:-1] if record else action, most)

    def but(self, **changes: Any) -> "Chart":
        return replace(self, **changes)


class Scale:
    """One field's values as cells side by side: a cell for each, or for each equal range if there are too many."""

    def __init__(self, name: str, column: Any, most: int = MOST_CELLS) -> None:
        self.name, numeric = name, not is_text(column) and column.dtype != np.bool_
        self.levels, self.cell = levels_of(column)
        self.size, self.edges = len(self.levels), (-0.5, len(self.levels) - 0.5)
        gaps = np.diff(self.levels) if numeric else np.zeros(0)
        self.numeric = len(gaps) > 0 and (self.size > most or bool(np.allclose(gaps, gaps[0], atol=0)))
        self.whole = not self.numeric or bool((self.levels % 1 == 0).all())
        self.thinned = self.size > most
        if self.numeric:
            low, high = float(self.levels[0]), float(self.levels[-1])
            self.size = min(self.size, most)
            width = (high - low) / (self.size - 1)
            self.cell, self.edges = (
                np.rint((column - low) / width).astype(np.intp),
                (low - width / 2, high + width / 2),
            )
        elif self.thinned:
            self.cell, self.size = self.cell * most // len(self.levels), most

    @property
    def width(self) -> float:
        return (self.edges[1] - self.edges[0]) / self.size

    @property
    def centres(self) -> Floats:
        return self.edges[0] + (np.arange(self.size) + 0.5) * self.width

    def label(self, axis: Any) -> None:
        axis.set_label_text(short(self.name, 40))
        if self.numeric and (self.size > 10 or not self.whole):
            axis.set_major_locator(MaxNLocator(6, integer=self.whole, steps=[1, 2, 5, 10]))
            return
        shown = np.arange(0, len(self.levels), math.ceil(len(self.levels) / 12))
        labels = [level_text(level, 14) for level in self.levels[shown].tolist()]
        crowded = axis.axis_name == "x" and len(labels) * max(map(len, labels)) > 40
        slant = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
        axis.set_ticks(self.levels[shown] if self.numeric else shown, labels, **slant)


def level_text(level: Any, most: int = 28) -> str:
    return tick(float(f"{level:.4g}")) if isinstance(level, float) else short(level, most)


def levels_of(column: Any) -> tuple[Any, Integers]:
    """The distinct values, and each entry's place among them. Text stays in the order in which it came."""
    if not is_text(column):
        return np.unique(column, return_inverse=True)
    places = {text: place for place, text in enumerate(dict.fromkeys(column.tolist()))}
    return np.array(list(places), object), np.array([places[text] for text in column.tolist()], np.intp)


def field_named(names: Sequence[str], given: Any) -> str:
    """A field is meant by its name or its position."""
    if isinstance(given, int | np.integer) and 0 <= given < len(names):
        return names[int(given)]
    if given not in names:
        listed = ", ".join(names[:12]) + ", ..." * (len(names) > 12)
        raise Error(f"The states have no field {given!r}.{suggest(given, names) or f' They have {listed}.'}")
    return str(given)


def chosen_axes(names: Sequence[str], liked: Sequence[str], view: View) -> tuple[list[str], dict[str, Any]]:
    """The fields to show, across and then up, and those that the user fixed. `liked` are the defaults, best first."""
    fixed = {field_named(names, name): value for name, value in view.at.items()}
    x, y = (None if given is None else field_named(names, given) for given in (view.x, view.y))
    if (x is not None and x == y) or fixed.keys() & {x, y}:
        raise Error("x=, y= and at= must name different fields.")
    free = [name for name in liked if name not in (x, y, *fixed)]
    if x is not None and y is None:
        return [x], fixed
    rest = sorted(free[: (x is None) + (y is None)], key=names.index)
    return [*rest, *(name for name in (x, y) if name is not None)], fixed


def sliced(chart: Chart, view: View) -> tuple[list[str], Integers, str]:
    """The fields to show, the states in the slice, and how the other fields were fixed."""
    names = list(chart.fields)
    stride = max(len(chart.states) // 20_000, 1) | 1
    variety = {name: len(set(_present(column[::stride]).tolist())) for name, column in chart.fields.items()}
    # Fields with much the same number of values keep their order.
    liked = sorted((name for name in names if variety[name] > 1), key=lambda name: -min(variety[name], 10))
    axes, fixed = chosen_axes(names, liked, view)
    kept = np.ones(len(chart.states), np.bool_)
    for name, value in fixed.items():
        column = chart.fields[name]
        kept &= column == (text_of(value) if is_text(column) else value if np.isscalar(value) else None)
        if not kept.any():
            raise Error(f"No state has {_settings(fixed)}.")
    asked = np.count_nonzero(kept)
    for name in axes:
        kept &= True if is_text(chart.fields[name]) else np.isfinite(chart.fields[name])
    states, said = np.flatnonzero(kept), [f"At {_settings(fixed)}."] * bool(fixed)
    if lacking := asked - len(states):
        said.append(f"Without {count(int(lacking), 'state')} of another form.")
    if others := [name for name in names if name not in (*axes, *fixed)] if axes and len(states) else []:
        group = np.zeros(len(states), np.intp)
        for name in others:
            levels, places = levels_of(chart.fields[name][states])
            group = np.unique(group * len(levels) + places, return_inverse=True)[1]
        busy = chart.weight is not None and bool(chart.weight[states].any())
        best = np.bincount(group, chart.weight[states] if busy else None).argmax()  # type: ignore[index]
        if group.any():
            states = states[group == best]
            held = {name: chart.fields[name][states[:1]].tolist()[0] for name in others}
            said.append(
                f"At {_settings(held)}, {'where most time is spent' if busy else 'the fullest slice'}."
            )
    return axes, states, " ".join(said)


def _present(column: Any) -> Any:
    return column if is_text(column) else column[np.isfinite(column)]


def _settings(values: dict[str, Any]) -> str:
    return ", ".join(f"{short(name)} = {level_text(value)}" for name, value in values.items())
