"""States as coloured cells over two fields."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import ListedColormap, to_rgba_array
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from farsighted._core.arrays import Integers
from farsighted.report.canvas import COLOURS, FAINT, INK, MUTED, colourbar, legend
from farsighted.report.slices import Chart, Scale

_TEXT = 310  # points of width, less what a character's height has over its width


@dataclass(frozen=True)
class Plane:
    chart: Chart
    x: Scale
    y: Scale
    cells: Integers  # (y, x): the state shown in each, or -1
    backward: tuple[bool, bool] | None = None  # for a grid of square cells: whether x, and y, run backward

    @property
    def side(self) -> int:
        return max(self.x.size, self.y.size)

    def paint(self, ax: Any, cells: Any, **style: Any) -> Any:
        x, y = self.x, self.y
        ax.set_facecolor(FAINT)
        style |= {"extent": (*x.edges, *y.edges), "aspect": x.width / y.width if self.backward else "auto"}
        image = ax.imshow(cells, origin="lower", interpolation="none", **style)
        x.label(ax.xaxis)
        y.label(ax.yaxis)
        ax.spines[:].set_visible(False)
        for axis, flipped in zip((ax.xaxis, ax.yaxis), self.backward or (False, False), strict=True):
            axis.set_inverted(flipped)
        return image

    def values(self, ax: Any, written: int = 10) -> Any:
        """With numbers in the cells, up to `written` a side. Returns the ink that shows on each cell."""
        values = self.chart.values_in(self.cells)
        image = self.paint(ax, values, cmap="viridis")
        colourbar(ax, image, self.chart.noun)
        if self.side <= written:
            self._write(ax, image, values)
        return _inks(image, values)

    def actions(self, ax: Any) -> None:
        chart, taken = self.chart, self.chart.taken_in(self.cells)
        every = chart.actions_in(self.cells)
        used = np.unique(every[every >= 0])
        if len(used) <= 4 or (amounts := chart.amounts(used)) is None:
            self.x.label(ax.xaxis)  # the legend goes below these
            self.paint(ax, self._keyed(ax, taken, every))
            return
        values = np.where(taken >= 0, amounts[np.searchsorted(used, taken)], np.nan)
        whole, signed = not (amounts % 1).any(), amounts.min() < 0 < amounts.max()
        low, high = amounts.min() - whole / 2, amounts.max() + whole / 2
        low, high = (-max(-low, high), max(-low, high)) if signed else (low, high)
        shades = np.linspace(0.04, 0.96, int(min(high - low, 256)) if whole else 256)
        palette = ListedColormap(colormaps["RdBu_r" if signed else "YlGnBu"](shades))
        image = self.paint(ax, values, cmap=palette, vmin=low, vmax=high)
        colourbar(ax, image, "action", ticks=MaxNLocator(integer=whole))
        if self.side <= 24:
            self._write(ax, image, values)

    def _keyed(self, ax: Any, taken: Integers, every: Integers) -> Any:
        """A colour for each cell, and their legend. The rarest actions share one."""
        used, counts = np.unique(every[every >= 0], return_counts=True)
        named = np.sort(used[np.argsort(-counts, kind="stable")[: len(COLOURS)]])
        if (amounts := self.chart.amounts(named)) is not None:
            named = named[amounts.argsort()]
        palette = to_rgba_array([*COLOURS[: len(named)], MUTED])
        colours = np.zeros((*taken.shape, 4))
        colours[taken >= 0] = palette[-1]
        for action, colour in zip(named, palette, strict=False):
            colours[taken == action] = colour
        if labels := [*map(self.chart.action_text, named.tolist()), *["others"] * (len(used) > len(named))]:
            legend(ax, [Patch(color=colour) for colour in palette[: len(labels)]], labels, "action")
        return colours

    def _write(self, ax: Any, image: Any, values: Any) -> None:
        """Each cell's number, if they can be large enough to read."""
        texts = _texts(values)
        size = min(9, _TEXT / self.side / max(map(len, texts.values()), default=1))
        inks, style = _inks(image, values), {"ha": "center", "va": "center", "fontsize": size}
        for (i, j), text in texts.items() if size >= 6 else ():
            ax.text(self.x.centres[j], self.y.centres[i], text, color=inks[i, j], in_layout=False, **style)


def _texts(values: Any) -> dict[tuple[int, int], str]:
    """All to the same decimal place, which gives the largest three digits."""
    known = values[~np.isnan(values)]
    largest = np.abs(known).max(initial=0) or 1
    places = max(2 - math.floor(math.log10(largest)), 0) * bool((known % 1).any())
    form = f"z,.{places}f" if 1e-2 <= largest < 1e6 else "z.2g"
    return {(i, j): format(values[i, j], form) for i, j in np.argwhere(~np.isnan(values)).tolist()}


def _inks(image: Any, values: Any) -> Any:
    colours = image.to_rgba(values)
    dark = (colours[..., :3] @ [0.3, 0.59, 0.11] < 0.52) & (colours[..., 3] > 0)
    return np.where(dark, "white", INK)
