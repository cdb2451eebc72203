"""Figures that need no display and leave pyplot alone."""

import contextlib
import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter
from matplotlib.transforms import ScaledTranslation

from farsighted.report.parts import Panel
from farsighted.report.words import label_text
from farsighted.verbs.findings import rounded

# Okabe and Ito's, which colour-blind readers can tell apart, and two more.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#6b4c9a", "#8c564b")
INK, MUTED, FAINT = "#1f2933", "#616e7c", "#e4e7eb"
WIDTH = 4.6  # inches, at which text can still be read on a phone


class Picture(Figure):
    """A notebook shows a plain Figure only once pyplot has been used."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def blank(width: float, height: float) -> Picture:
    figure = Picture(figsize=(width, height), layout="constrained", facecolor="white")
    FigureCanvasAgg(figure)
    return figure


def figure_of(panels: Sequence[Panel]) -> Picture:
    across = 2 if len(panels) == 4 else min(len(panels), 3)
    down = math.ceil(len(panels) / across)
    figure = blank(WIDTH * across, max(panel.height for panel in panels) * down)
    figure.set_layout_engine("constrained", wspace=0.06, hspace=0.06, w_pad=0.06, h_pad=0.06)
    for place, panel in enumerate(panels, 1):
        draw(panel, figure.add_subplot(down, across, place))
    return figure


def draw(panel: Panel, ax: Any) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(MUTED)
    ax.tick_params(labelsize=9, color=MUTED)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(numbers())
    panel.draw(ax)
    subtitle = textwrap.wrap(panel.subtitle.strip(), 60, max_lines=3, placeholder=" ...")
    ax.set_title(panel.title, loc="left", fontsize=11, weight="bold", color=INK, pad=8 + 11 * len(subtitle))
    if subtitle:
        place = {"xycoords": "axes fraction", "xytext": (0, 4), "textcoords": "offset points"}
        ax.annotate("\n".join(subtitle), (0, 1), fontsize=8.5, color=MUTED, va="bottom", **place)
    for owner in (ax, *ax.child_axes):
        literal(owner)


def literal(artist: Any) -> None:
    """Show `$x_1$` as it is written."""
    for text in artist.findobj(Text):
        text.set(parse_math=False, usetex=False)


def numbers() -> FuncFormatter:
    """Ticks as plain numbers, with no offset and no powers of ten to work out."""
    return FuncFormatter(lambda x, _: tick(x))


def tick(x: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if max(size, 1e4) <= abs(x) < 1e3 * size:
            return f"{x / size:.7g}{suffix}"
    return f"{x:z,.7g}"


def finite(values: Any) -> Any:
    """With NaN, which is not drawn, in place of infinity."""
    return np.where(np.isfinite(values), values, np.nan)


def number(x: float) -> str:
    return "unknown" if math.isnan(x) else rounded(x).replace("inf", "infinity")


def short(label: Any, most: int = 28) -> str:
    text = label_text(label)
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-most // 2 :]}"


def legend(ax: Any, handles: Sequence[Any], labels: Sequence[str], title: str | None = None) -> None:
    """Below the axes, where it hides nothing."""
    across = max(1, min(len(labels), 5, 50 // (max(map(len, labels)) + 6)))
    slanted = [len(text.get_text()) for text in ax.get_xticklabels() if text.get_rotation()]
    drop = 0.46 + 0.045 * max(slanted, default=0)  # inches
    below = ax.transAxes + ScaledTranslation(0, -drop, ax.figure.dpi_scale_trans)
    box = ax.legend(
        handles, ["."] * len(labels), title=title, ncols=across, loc="upper center", bbox_to_anchor=(0.5, 0),
        bbox_transform=below, frameon=False, fontsize=9, title_fontsize=9, columnspacing=1.2, handlelength=1.5,
    )  # fmt: skip
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set_text(label)  # given up front, one that starts with _ may be dropped


def colourbar(ax: Any, image: Any, label: str, **keywords: Any) -> None:
    bar = ax.figure.colorbar(image, cax=ax.inset_axes([1.03, 0, 0.04, 1]), format=numbers(), **keywords)
    bar.set_label(label, fontsize=9)
    bar.outline.set_visible(False)
    bar.ax.tick_params(labelsize=9, length=0)


def svg_of(panel: Panel) -> bytes:
    """Text stays text, so that the browser finds a font for any alphabet."""
    image = io.BytesIO()
    with _for_browser():
        figure_of([panel]).savefig(image, format="svg", metadata={"Date": None, "Creator": None}, dpi=150)
    return image.getvalue()


@contextlib.contextmanager
def _for_browser() -> Iterator[None]:
    settings: Any = {"svg.fonttype": "none", "svg.hashsalt": "farsighted", "svg.image_inline": True}
    with mpl.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield
