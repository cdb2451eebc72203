"""Lines with bands, as learning goes on."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.ticker import NullFormatter

from farsighted._core.arrays import Floats
from farsighted.report.canvas import COLOURS, FAINT, INK, finite, legend, numbers, short
from farsighted.simulate.interval import mean_of

_DASHES = ("-", "--", ":", "-.")


def style(place: int) -> dict[str, Any]:
    return {
        "color": COLOURS[place % len(COLOURS)],
        "linestyle": _DASHES[place // len(COLOURS) % len(_DASHES)],
    }


def mean_band(samples: Floats) -> Floats:
    """From (runs, points): the mean and its 95% interval, as three rows. NaN where they are not finite."""
    band = np.array([mean_of(column) for column in samples.T], float).reshape(-1, 3).T
    return finite(band)


def draw_curves(
    ax: Any, curves: Mapping[str, tuple[Any, Floats]], x: str, y: str, optimum: float | None = None,
    logarithmic: bool = False, limits: tuple[float, float] = (-np.inf, np.inf),
) -> None:  # fmt: skip
    """Each curve is its x values and three rows: the line, and the two edges of its band, cut to `limits`."""
    handles, labels = [], []
    for place, (name, (steps, (mean, low, high))) in enumerate(curves.items()):
        look, few = style(place), np.count_nonzero(np.isfinite(mean)) <= 12
        handles += ax.plot(steps, mean, linewidth=1.8, marker="o" if few else None, markersize=4, **look)
        labels.append(short(name, 50))
        ax.fill_between(steps, *np.clip([low, high], *limits), color=look["color"], alpha=0.18, linewidth=0)
    if limits[0] == 0:
        ax.update_datalim([(1, 0)], updatex=False)
    if optimum is not None and np.isfinite(optimum):
        handles.append(ax.axhline(optimum, color=INK, linestyle=(0, (4, 3)), linewidth=1))
        labels.append("exact optimum")
    if logarithmic:
        every = np.concatenate([np.asarray(steps, float) for steps, _ in curves.values()])
        every = every[every > 0] if every.any() else np.ones(1)
        ax.set_xlim(every.min() / 1.25, every.max() * 1.25)  # so that it holds even with nothing to draw
        ax.set_xscale("log")
        ax.xaxis.set(major_formatter=numbers(), minor_formatter=NullFormatter())
    else:
        ax.locator_params(axis="x", nbins=6, integer=True)
    ax.set(xlabel=x, ylabel=y)
    ax.grid(axis="y", color=FAINT)
    if len(labels) > 1:
        legend(ax, handles, labels)


def height_for(names: Any) -> float:
    """With room for the legend."""
    wide = max(map(len, names)) > 18
    return 3.7 + 0.2 * len(names) / (1 if wide else 2)
