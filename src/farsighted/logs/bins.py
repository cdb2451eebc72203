"""Cut a numeric column into ranges."""

import math
from itertools import pairwise
from typing import Any

import numpy as np

from farsighted._core.arrays import Floats
from farsighted._core.errors import ModelError

USUAL_BINS = 10
MAX_BINS = 10_000


def continuous(values: Floats, identifiers: bool) -> bool:
    """Whether these are measurements. Whole numbers that may be `identifiers` never are."""
    distinct = np.unique(values)
    if (distinct != distinct.round()).any():
        return len(distinct) > min(200, max(20, len(values) / 5))
    return not identifiers and len(distinct) > max(100, len(values) / 5)


def edges_of(asked: Any, values: Floats, heading: str) -> Floats:
    """`asked` is a count of quantiles, or the edges themselves."""
    if isinstance(asked, int | np.integer) and 2 <= asked <= MAX_BINS:
        return _quantiles(np.sort(values), int(asked))
    try:
        edges = np.array(asked, float)
    except (TypeError, ValueError):
        edges = np.empty(0)
    if (
        edges.ndim != 1
        or not 0 < len(edges) <= MAX_BINS
        or np.isnan(edges).any()
        or (edges[1:] <= edges[:-1]).any()
    ):
        raise ModelError(
            f"bins= for {heading!r} must be a count from 2 to {MAX_BINS:,}, or a list of rising edges, "
            f"not {asked!r:.80}."
        )
    return edges[np.isfinite(edges)]


def _quantiles(values: Floats, count: int) -> Floats:
    if not len(values) or values[0] == values[-1]:
        return np.empty(0)
    second = values[np.searchsorted(values, values[0], "right")]  # so that no bin lies below the least value
    edges = np.unique(np.maximum(values[np.arange(1, count) * len(values) // count], second))
    rounded = []
    for edge, room in zip(edges.tolist(), np.diff(edges, prepend=values[0]).tolist(), strict=True):
        digits = 1 - math.floor(math.log10(room))  # which moves it by under a tenth of the bin below
        near = round(edge, digits)
        rounded.append(near if near <= edge else round(near - 10.0**-digits, digits))
    return np.unique(rounded)


def names_of(edges: Floats) -> list[str]:
    shown = [repr(edge + 0.0).removesuffix(".0") for edge in edges.tolist()]
    if not shown:
        return ["any"]
    return [f"under {shown[0]}", *(f"{a} to {b}" for a, b in pairwise(shown)), f"{shown[-1]} or more"]
