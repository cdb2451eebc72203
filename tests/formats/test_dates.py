import datetime as dt

import polars as pl
import pytest

from farsighted.formats.dates import days

EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)


def read(texts, order=None):
    return days(pl.Series(texts), order, lambda text, complaint: ValueError(f"{text}, {complaint}")).tolist()


def since(moment):
    return (moment.replace(tzinfo=moment.tzinfo or dt.UTC) - EPOCH) / dt.timedelta(days=1)


DAYS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y%m%d",
    "%d %b %Y",
    "%d-%b-%y",
    "%d%b%Y",
    "%B %d, %Y",
    "%a, %d %B %Y",
    "%G-W%V-%u",
]
CLOCKS = ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M", "%b %d, %Y %I:%M %p"]


@pytest.mark.parametrize("ordered", [["%d/%m/%Y", "%d.%m.%y", "%d-%m-%y %H:%M:%S"], ["%m/%d/%Y", "%m-%d-%y"]])
def test_forms_mixed_in_one_column_agree_with_strptime(ordered):
    moments = [dt.datetime(1998, 12, 20) + i * dt.timedelta(days=37, hours=5, minutes=7) for i in range(300)]
    cells = [(moment.strftime(form), form) for moment in moments for form in DAYS + CLOCKS + ordered]
    expected = [since(dt.datetime.strptime(*cell)) for cell in cells]
    assert read([text for text, _ in cells]) == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("2024-03", "2024-03-01"),
        ("03/2024", "2024-03-01"),
        ("Mar-24", "2024-03-01"),
        ("Sept 2024", "2024-09-01"),
        ("2024-W10", "2024-03-04"),
        ("2024Q2", "2024-04-01"),
        ("Q4 2023", "2023-10-01"),
        (" 4th March 2024", "2024-03-04"),
        ("3/3/2024", "2024-03-03"),
        ("2024-03-04T00:30:00+05:30", "2024-03-04T00:30:00+05:30"),
        ("2024-03-04 23:00:01.25-0800", "2024-03-04T23:00:01.25-08:00"),
    ],
)
def test_periods_and_zones(text, iso):
    assert read([text]) == pytest.approx([since(dt.datetime.fromisoformat(iso))], abs=1e-9)


def test_a_moment_is_the_same_float_however_it_is_written():
    assert len(set(read(["2024-03-14 10:07:01", "14/3/24 10:07:01", "2024-03-14T11:07:01+01:00"]))) == 1


def test_the_order_of_day_and_month_is_never_guessed():
    with pytest.raises(ValueError, match=r'04/03/2024.*dates="dmy"'):
        read(["2024-03-04", "04/03/2024"])
    with pytest.raises(ValueError, match=r"month first.*day first"):
        read(["13/03/2024", "03/14/2024"])
    assert read(["04/03/2024"], "dmy") == read(["03/04/2024"], "mdy") == read(["2024-03-04"])


@pytest.mark.parametrize(
    "text", ["2023-02-29", "2024-13", "2024-W54", "31/31/2024", "soon", "4 Foo 2024", "14/3/24"]
)
def test_what_is_no_date_is_refused(text):
    with pytest.raises(ValueError, match=f"{text}.*date"):
        read(["2024-03-04", text], "mdy")


def test_a_short_year_that_may_come_first_is_not_guessed():
    texts = pl.Series([f"24-03-{day:02}" for day in range(4, 32, 7)])
    with pytest.raises(ValueError, match="year first"):
        days(texts, None, lambda cell, complaint: ValueError(complaint))
    assert days(texts, "ymd", None).tolist() == [19786, 19793, 19800, 19807]
