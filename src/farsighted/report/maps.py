"""Pictures of a policy and its values: over a grid, two fields, one field, or a list of labels."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from farsighted._core.arrays import Floats, Integers
from farsighted.analysis.fields import is_text
from farsighted.report import compass
from farsighted.report.canvas import COLOURS, FAINT, INK, number, short
from farsighted.report.parts import Panel, View
from farsighted.report.plane import Plane
from farsighted.report.slices import Chart, Scale, sliced

_BARS = 20  # states in a list
_POINTS = 600  # along a line
_ARROWS = 32  # cells a side


def map_panels(chart: Chart, view: View) -> list[Panel]:
    axes, states, held = sliced(chart, view)
    said = f"{chart.remark} {held}".strip()
    if not len(states):
        return []
    if len(axes) == 2:
        return _plane_panels(chart, states, axes, said, view.x is None and view.y is None)
    if axes and not is_text(chart.fields[axes[0]]):
        return _line_panels(chart, states, Scale(axes[0], chart.fields[axes[0]][states], _POINTS), said)
    return [_list_panel(chart, states, said)]


def _representatives(chart: Chart, states: Integers, cell: Integers, count: int) -> Integers:
    """The busiest state in each cell, or -1."""
    order = slice(None) if chart.weight is None else np.argsort(chart.weight[states], kind="stable")
    cells = np.full(count, -1)
    cells[cell[order]] = states[order]
    return cells


def _pair(chart: Chart, policy: Any, value: Any, caption: str, said: str, height: float) -> list[Panel]:
    """Those of the two for which there is something to draw."""
    meaning = f"The {chart.noun} in each state.{_caution(chart)}"
    first = Panel("policy", chart.whose, policy, caption, said, height)
    second = Panel("value", f"The {chart.noun}", value, meaning, said, height)
    return [first] * (chart.taken is not None) + [second] * (chart.values is not None)


def _caution(chart: Chart) -> str:
    return " Only its differences matter: they price starting in one state, not another." * (
        "relative" in chart.noun
    )


def _plane_panels(chart: Chart, states: Integers, axes: list[str], said: str, free: bool) -> list[Panel]:
    """If the user left it `free`, a grid is turned so that north is up."""
    moves = compass.layout(chart, axes) if free else None
    rows = (axes[::-1], (False, True)) if free and axes[0] == "row" else (axes, None)
    axes, backward = moves or rows
    x, y = (Scale(name, chart.fields[name][states]) for name in axes)
    said += " Each cell shows one of the states in it." * (x.thinned or y.thinned)
    cells = _representatives(chart, states, y.cell * x.size + x.cell, x.size * y.size)
    plane = Plane(chart, x, y, cells.reshape(y.size, x.size), backward)
    if moves is None or plane.side > _ARROWS or chart.taken is None:
        caption = "The colour of each cell is the action taken there."
        caption += " Grey cells have no decision, or were never reached." * bool(
            (chart.taken_in(cells) < 0).any()
        )
        return _pair(chart, plane.actions, plane.values, caption, said, 4.2)
    caption = "Arrows show the moves" + f", and colour the {chart.noun}" * (chart.values is not None) + "."
    caption += " Grey cells are walls, or were never reached." * bool((chart.taken_in(cells) < 0).any())
    caption += " A ring marks an end." * (chart.ends is not None and bool(chart.ends.any()))
    height = min(max(1.1 + 3.1 * y.size / x.size, 2.2), 5.5)
    return [Panel("policy", chart.whose, partial(compass.draw_grid, plane), caption, said, height)]


def _line_panels(chart: Chart, states: Integers, x: Scale, said: str) -> list[Panel]:
    cells = _representatives(chart, states, x.cell, x.size)
    said += " Each point is one of the states near it." * x.thinned

    def line(ax: Any, heights: Floats, **style: Any) -> None:
        size = 4 if x.size <= 40 else 2
        ax.plot(x.centres, heights, color=COLOURS[0], marker="o", markersize=size, **style)
        ax.grid(axis="y", color=FAINT)
        x.label(ax.xaxis)

    def policy(ax: Any) -> None:
        taken, every = chart.taken_in(cells), chart.actions_in(cells)
        used = np.unique(every[every >= 0])
        amounts = chart.amounts(used)
        heights = np.append(np.arange(len(used)) if amounts is None else amounts, np.nan)
        places = np.where(taken >= 0, np.searchsorted(used, taken), -1)
        line(ax, heights[places], drawstyle="steps-mid", linewidth=0.8)
        ax.set_ylabel("action")
        if amounts is None:
            shown = range(0, len(used), len(used) // 12 + 1)
            gap = ",\n" if len(shown) <= 6 else ", "
            ax.set_yticks(shown, [chart.action_text(int(used[i])).replace(", ", gap) for i in shown])
            ax.set_ylim(-0.5, max(len(used), 1) - 0.5)
        else:
            ax.yaxis.set_major_locator(MaxNLocator(integer=not (amounts % 1).any(), min_n_ticks=1))

    def value(ax: Any) -> None:
        line(ax, chart.values_in(cells))
        ax.set_ylabel(chart.noun)

    return _pair(chart, policy, value, "The action taken in each state.", said, 3.6)


def _list_panel(chart: Chart, states: Integers, said: str) -> Panel:
    if (count := len(states)) > _BARS:
        busy = states if chart.weight is None else states[np.argsort(-chart.weight[states], kind="stable")]
        states = busy[:_BARS]
        said += f" The {_BARS} {'first' if chart.weight is None else 'busiest'} of {count:,} states."
    taken = chart.taken_in(states)

    def draw(ax: Any) -> None:
        pairs = list(zip(states.tolist(), taken.tolist(), strict=True))
        names = [
            short(chart.states[s], 20) + (f" → {chart.action_text(a, 16)}" if a >= 0 else "")
            for s, a in pairs
        ]
        values = np.ones(len(states)) if chart.values is None else chart.values[states]
        colours = [COLOURS[action % len(COLOURS)] for action in np.maximum(taken, 0)]
        bars = ax.barh(
            range(len(states)), np.where(np.isfinite(values), values, 0), color=colours, height=0.7
        )
        ax.set_yticks(range(len(states)), names)
        ax.invert_yaxis()
        ax.margins(x=0.3)
        ax.set_xticks([])
        ax.spines["bottom"].set_visible(False)
        if chart.values is not None:
            texts = ["" if np.isnan(value) else number(value) for value in values.tolist()]
            ax.bar_label(bars, texts, padding=3, fontsize=8.5, color=INK)
            ax.set_xlabel(chart.noun)

    caption = "Each state" + " and its action" * (chart.taken is not None) + "."
    caption += f" The bar is the {chart.noun} there.{_caution(chart)}" * (chart.values is not None)
    title = f"The {chart.noun}" if chart.taken is None else chart.whose
    return Panel("policy", title, draw, caption, said, 1.3 + 0.28 * len(states))
