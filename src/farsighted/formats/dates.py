"""Dates as people write them, as days since 1970."""

from collections.abc import Callable

import polars as pl

from farsighted._core.arrays import Floats

_MONTHS = "january february march april may june july august september october november december"
_NUMBERS = {name[:n]: i for i, name in enumerate(_MONTHS.split(), 1) for n in (3, 4, 9)}
_WEEKDAY = r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+"
_CLOCK = (
    r"^(?<date>.*?)(?:(?:t|,?\s+(?:at\s+)?)(?<hour>[01]?\d|2[0-4]):(?<minute>[0-5]\d)"
    r"(?::(?<second>[0-6]\d(?:\.\d+)?))?\s*(?:(?<half>[ap])\.?m\.?)?\s*(?:z|utc|gmt)?"
    r"(?:(?<sign>[-+])(?<hours>\d\d?):?(?<minutes>\d\d)?)?)?$"
)
_BY, _YEAR, _DAY = r"[-/.,\s]+", r"(?<year>\d{4}|\d\d)", r"(?<day>\d\d?)(?:st|nd|rd|th)?"
_FORMS = (
    rf"(?<year>\d{{4}}){_BY}(?<month>\d\d?|[a-z]+)(?:{_BY}{_DAY})?",
    r"(?<year>\d{4})m?(?<month>\d\d)(?<day>\d\d)?",
    rf"(?<first>\d\d?){_BY}(?<middle>\d\d?){_BY}{_YEAR}",
    rf"{_DAY}[-/.\s]*(?<month>[a-z]+)[-/.,\s]*{_YEAR}",
    rf"(?<month>[a-z]+){_BY}(?:{_DAY}{_BY})?{_YEAR}",
    rf"(?<month>\d\d?){_BY}(?<year>\d{{4}})",
    r"(?<year>\d{4})[-\s]?w(?<week>\d\d?)(?:-?(?<day>[1-7]))?",
    r"(?<year>\d{4})[-\s]?q(?<quarter>[1-4])",
    r"q(?<quarter>[1-4])[-/\s]?(?<year>\d{4})",
)
_FIELDS = ("year", "month", "day", "first", "middle", "week", "quarter")
_ASK = 'Say which comes first, with dates="dmy" or dates="mdy".'

Fault = Callable[[str, str], Exception]  # from a cell and a complaint about it


def days(texts: pl.Series, order: str | None, fault: Fault) -> Floats:
    """`order` is "dmy", "mdy", "ymd", or None to let the texts settle it. A time with no zone counts as UTC."""
    iso = texts.str.replace("T", " ", literal=True).str.strip_suffix("Z")
    stamps = iso.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False)
    values = (stamps.dt.epoch("us") / 86_400e6).to_numpy(writable=True)
    rest = stamps.is_null() | (texts.str.find("-", literal=True) != 4)
    if rest.any():
        values[rest.to_numpy()] = _any_form(texts.filter(rest), order, fault)
    return values


def _any_form(texts: pl.Series, order: str | None, fault: Fault) -> Floats:
    plain = texts.str.normalize("NFKC").str.strip_chars().str.to_lowercase().str.replace(_WEEKDAY, "")
    parts = plain.str.extract_groups(_CLOCK).struct.unnest().with_columns(text=texts)
    distinct = parts.unique("date", keep="first", maintain_order=True).select("date", "text")
    day = parts["date"].replace_strict(distinct["date"], _calendar(distinct, order, fault), default=None)
    if day.has_nulls():
        raise fault(
            texts.filter(day.is_null())[0], "which is neither a number nor a date such as 2024-03-04."
        )
    hour, minute, second, hours, minutes = (
        pl.col(name).cast(pl.Float64, strict=False).fill_null(0)
        for name in ("hour", "minute", "second", "hours", "minutes")
    )
    hour = pl.when(pl.col("half").is_null()).then(hour).otherwise(hour % 12 + 12 * (pl.col("half") == "p"))
    zone = (hours * 60 + minutes) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    # By way of whole microseconds, so that a moment gives the same float however it is written.
    clock = (((hour * 60 + minute - zone) * 60 + second) * 1e6).round().cast(pl.Int64)
    return ((day * 86_400_000_000 + parts.select(clock).to_series()) / 86_400e6).to_numpy()


def _calendar(dates: pl.DataFrame, order: str | None, fault: Fault) -> pl.Series:
    """Each date's day, or null."""
    forms = [dates["date"].str.extract_groups(f"^{form}$").struct.unnest() for form in _FORMS]
    fields = pl.select(pl.coalesce(form[name] for form in forms if name in form) for name in _FIELDS)
    named = pl.col("month").replace_strict(_NUMBERS, default=None, return_dtype=pl.Int64)
    fields = fields.select(pl.all().cast(pl.Int64, strict=False), named=named, text=dates["text"])
    year, month, day, first, middle, week, quarter = map(pl.col, _FIELDS)
    order = order or _order(fields, fault)
    if order == "mdy":
        first, middle = middle, first
    elif order == "ymd":
        year, first = pl.coalesce(first, year), pl.when(first.is_not_null()).then(year)
    year = pl.when(year < 69).then(year + 2000).when(year < 100).then(year + 1900).otherwise(year)
    month, day = pl.coalesce(month, "named", middle, quarter * 3 - 2), pl.coalesce(day, first, 1)
    date = pl.coalesce(
        pl.format("{}-{}-{}", year, month, day).str.to_date("%Y-%m-%d", strict=False),
        pl.format("{}-{}-{}", year, week, day).str.to_date("%G-%V-%u", strict=False),
    )
    return fields.select(date.cast(pl.Int64)).to_series()


def _order(fields: pl.DataFrame, fault: Fault) -> str:
    first, middle = pl.col("first"), pl.col("middle")
    short = fields.filter(first.is_not_null())
    monthly = fields.filter(pl.col("named").is_not_null() & pl.col("day").is_null())
    numbers = monthly["year"].unique().sort()
    if monthly["named"].n_unique() > 1 and numbers[0] + 20 < numbers[-1] <= 31:  # such as 'Mar 04'
        raise fault(
            monthly["text"][0],
            'which may be a day with no year. Add the years, or if that is the year, say so with dates="mdy".',
        )
    if (
        short["year"].is_between(1, 31).all()
        and 0 < short["first"].n_unique() < short["year"].n_unique() // 2
    ):
        raise fault(
            short["text"][0],
            'which may have the year first. Say so with dates="ymd", or else "dmy" or "mdy".',
        )
    dmy, mdy, either = (
        fields.filter(test)["text"]
        for test in (
            first.is_between(13, 31) & (middle <= 12),
            middle.is_between(13, 31) & (first <= 12),
            (first != middle) & (first <= 12) & (middle <= 12),
        )
    )
    if len(dmy) and len(mdy):
        raise fault(
            mdy[0], f"with the month first, but also {dmy[0]!r}, with the day first. Write them one way."
        )
    if len(either) and not len(dmy) and not len(mdy):
        raise fault(either[0], f"which may have the day first or the month. {_ASK}")
    return "mdy" if len(mdy) else "dmy"
