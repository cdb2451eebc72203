"""A log's times, and which of the waits between its rows are single steps."""

import datetime
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from farsighted._core.arrays import Floats, Mask
from farsighted._core.errors import ModelError
from farsighted.formats import dates
from farsighted.formats.tables import Table
from farsighted.logs.coding import finite

_LONGEST = {"hour": 1 / 24, "day": 1, "week": 7, "month": 31, "quarter": 92, "year": 366}  # in days


def read_times(table: Table, order: str | None) -> tuple[Floats, bool]:
    """Each row's time, or NaN; and whether they are dates, which come as days."""
    column = table.column("time")
    if column.dtype.is_numeric() or table.numerals("time"):
        values = finite(table, "time")
        low, high = np.fmin.reduce(values), np.fmax.reduce(values)
        if not (19_000_101 <= low <= high <= 21_001_231 or 190_001 <= low <= high <= 210_012):
            return values, False
        distinct, codes = np.unique(values, return_inverse=True)
        try:  # such as 20240304, unless some are no dates
            texts = pl.Series(distinct[~np.isnan(distinct)]).cast(pl.String).str.strip_suffix(".0")
            return np.append(dates.days(texts, order, ValueError), np.nan)[codes], True
        except ValueError:
            return values, False
    column = column.cast(pl.String)
    texts = column.drop_nulls().unique(maintain_order=True)

    def fault(text: str, complaint: str) -> ModelError:
        return table.fault("time", column == text, complaint)

    if texts.head(100).str.contains(r"^[^\d]*\d{1,5}([.,]\d+)?$").sum() > min(len(texts), 100) / 2:
        counted = (
            texts.str.to_lowercase().str.extract_groups(r"^\s*([a-z]+)[\s_]*([0-9]{1,9})\s*$").struct.unnest()
        )
        if counted["1"].n_unique() == 1 and not counted["1"].has_nulls():  # such as 'week 3'
            return column.replace_strict(texts, counted["2"].cast(pl.Float64), default=None).to_numpy(), False
        if not texts.head(100).str.contains(r"^\s*[A-Za-z]{3}").all():
            return finite(table, "time"), False
    return column.replace_strict(
        texts, pl.Series(dates.days(texts, order, fault)), default=None
    ).to_numpy(), True


def longest_step(period: Any, dated: bool) -> float:
    """The longest wait that `period=` allows."""
    length = period
    if dated and isinstance(period, datetime.timedelta | np.timedelta64):
        length = float(np.timedelta64(period) / np.timedelta64(1, "D"))
    elif dated and isinstance(period, str):
        length = _LONGEST.get(period)
    if not isinstance(length, Real) or not float(length) > 0:
        kinds = f"of days, a timedelta, or one of {', '.join(_LONGEST)}" if dated else "like the log's times"
        raise ModelError(f"period= must be a positive number {kinds}, not {period!r}.")
    length = float(length)
    return length * (1 + 1e-4) + (dated and length >= 1) / 24  # when the clocks go back, a day has 25 hours


def single_steps(time: Floats, pairs: Mask, dated: bool, duration: Floats | None) -> Mask | None:
    """For each row but the last, whether the next comes one usual period later; None if there is no such period.

    `pairs` picks the rows whose next row is of the same episode.
    """
    waits = np.diff(time)
    if not pairs.any():
        return pairs
    if duration is not None and (timed := pairs & (duration[:-1] > 0)).any():
        # The durations may be in hours and the times in days.
        ratios = waits[timed] / duration[:-1][timed]
        scale = np.median(ratios)
        if np.mean(abs(ratios / scale - 1) < 0.05) > 0.7 and np.ptp(duration[:-1][timed]) > 0:
            return ~(waits > 1.1 * scale * duration[:-1])
    if dated and 0.7 < np.quantile(waits[pairs], 0.1) < 1.3:
        waits = np.diff(_working_days(time))
    period = _period(waits[pairs])
    return None if period is None else waits < 1.5 * period


def _working_days(time: Floats) -> Floats:
    """The times on a calendar without the days of the week on which nothing is ever logged."""
    start = time.min()
    week, day = np.divmod((time - start).round().astype(np.int64), 7)
    off = np.bincount(day, minlength=7) == 0
    if week.max() < 3:  # too short to tell a day off from a missed one, but for Saturday and Sunday
        off &= np.isin((np.arange(7) + int(start // 1)) % 7, (2, 3))
    return time - week * off.sum() - np.cumsum(off)[day]


def _period(waits: Floats) -> float | None:
    """The wait of which nearly all are multiples. The slack lets months of 28 to 31 days be one period."""
    for quantile, slack in ((0.1, 0.15), (0.5, 0.3)):
        period = float(np.quantile(waits, quantile, method="lower"))
        for _ in range(2):  # the first guess may lie at the edge of its cluster
            period = float(waits[abs(waits / period - 1) < 1.6 * slack].mean())
        ratios = waits / period
        whole = np.maximum(ratios.round(), 1)
        fits = (abs(ratios - whole) < slack) | (whole > 12)
        once, twice = (np.count_nonzero(fits & (whole == n)) for n in (1, 2))
        # Rows missed at random leave fewer double waits than single ones.
        commonest = once + 2 * (once + twice) ** 0.5 >= 1.2 * twice
        if fits.mean() >= 0.9 and once >= 0.2 * len(waits) and commonest:
            return period
    return None
