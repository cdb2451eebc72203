"""Grids, whose actions are moves that arrows can show."""

from typing import Any

import numpy as np
from matplotlib.patches import Ellipse

from farsighted.analysis.fields import is_text, label_fields
from farsighted.model.mdp import MDP
from farsighted.report.canvas import COLOURS, INK
from farsighted.report.plane import Plane
from farsighted.report.slices import Chart
from farsighted.report.words import label_text

_NAMES = ["north n up ^ ↑", "east e right > →", "south s down v ↓", "west w left < ←"]
_HEADINGS = {
    name: heading
    for heading, names in zip([(0, 1), (1, 0), (0, -1), (-1, 0)], _NAMES, strict=True)
    for name in names.split()
}
_WRITTEN = 7  # cells a side, up to which there is room for a number among the arrows


def _heading(action: Any) -> tuple[int, int]:
    return _HEADINGS.get(label_text(action).lower(), (0, 0))


def layout(chart: Chart, axes: list[str]) -> tuple[list[str], tuple[bool, bool]] | None:
    """If all actions but one are compass moves: the fields across and up, and whether each runs backward."""
    if not 2 <= len(chart.actions) <= 5 or any(is_text(chart.fields[name]) for name in axes):
        return None
    moves = np.array([_heading(action) for action in chart.actions]) != 0
    if not moves.any(axis=0).all() or moves.sum() < len(moves) - 1:
        return None
    drift = np.zeros((2, 2)) if chart.model is None else _drift(chart.model, axes)
    if not drift.any():  # x and y as in a graph, or else rows and columns
        drift = np.eye(2) if axes[0].lower() == "x" else np.array([[0, 1], [-1, 0]])
    across = int(np.abs(drift[0]).argmax())
    return [axes[across], axes[1 - across]], (drift[0, across] < 0, drift[1, 1 - across] < 0)


def _drift(model: MDP, axes: list[str]) -> Any:
    """Which way each field goes on moving east, and north, in a sample of the states."""
    rows, drift = model.rows, np.zeros((2, 2))
    for state in range(0, model.n_states, (model.n_states // 50) | 1):
        for row in model.rows_of(state):
            entries = slice(rows.offsets[row], rows.offsets[row + 1])
            after = int(rows.successor[entries][rows.probability[entries].argmax()])
            pair = label_fields([model.states[state], model.states[after]], "state")
            change = [np.diff(pair.get(name, np.zeros(2)).astype(float))[0] for name in axes]
            drift += np.outer(_heading(model.action_of(row, state)), np.sign(np.nan_to_num(change)))
    return drift


def draw_grid(plane: Plane, ax: Any) -> None:
    chart, x, y, cells = plane.chart, plane.x, plane.y, plane.cells
    if chart.values is None:
        plane.paint(ax, np.where(cells >= 0, 0.3, np.nan), cmap="Blues", vmin=0, vmax=1)
    inks = np.full(cells.shape, INK) if chart.values is None else plane.values(ax, _WRITTEN)
    arrows: list[tuple[int, ...]] = []
    for i, j in np.argwhere(cells >= 0).tolist():
        state = int(cells[i, j])
        if chart.ends is not None and chart.ends[state]:
            centre = x.centres[j], y.centres[i]
            ax.add_patch(Ellipse(centre, 0.6 * x.width, 0.6 * y.width, fill=False, color=COLOURS[5], lw=2))
        elif chart.taken is not None and chart.taken[state] >= 0:
            actions = chart.choices(state) if chart.choices else [chart.actions[chart.taken[state]]]
            arrows += [(i, j, *heading) for heading in map(_heading, actions) if any(heading)]
    if not arrows:
        return
    i, j, east, north = np.array(arrows).T
    across = east * x.width * (-1 if ax.xaxis_inverted() else 1)
    up = north * y.width * (-1 if ax.yaxis_inverted() else 1)
    # Arrows keep clear of a cell's number. With none, a lone arrow is centred, and tied ones share the centre.
    alone = np.bincount(i * x.size + j)[i * x.size + j] == 1
    numbered = plane.side <= _WRITTEN and chart.values is not None
    begin, length = (0.27, 0.2) if numbered else (np.where(alone, -0.3, 0), np.where(alone, 0.6, 0.42))
    ax.quiver(
        x.centres[j] + begin * across, y.centres[i] + begin * up, length * across, length * up,
        color=inks[i, j].tolist(), angles="xy", scale_units="xy", scale=1,
        width=(0.04 if numbered else 0.06) / x.size, headwidth=4, headlength=3.5, headaxislength=3.2,
    )  # fmt: skip
