import datetime as dt
import gzip
import json
import pickle
import random
from collections import Counter
from itertools import pairwise

import numpy as np
import polars as pl
import pytest

from farsighted._core.errors import ModelError
from farsighted.formats.label_json import decode_labels, encode_labels
from farsighted.logs.reading import read_log

HEADER = ("unit", "date", "state", "action", "cost", "site")
MONDAY = dt.date(2024, 1, 1)


def frame(rows, header=HEADER):
    return pl.DataFrame(rows, schema=header.split() if isinstance(header, str) else header, orient="row")


def pumps(units=4, weeks=12):
    rng = random.Random(1)
    return [
        (
            f"P{unit}",
            MONDAY + dt.timedelta(weeks=week),
            rng.choice(["new", "Worn", "broken"]),
            rng.choice(["none", "fix"]),
            rng.randrange(40) / 4,
            rng.choice(["north", "south"]),
        )
        for unit in range(units)
        for week in range(weeks)
    ]


def steps(log):
    rewards = [None] * len(log) if log.reward is None else log.reward.tolist()
    codes = zip(log.state.tolist(), log.action.tolist(), rewards, log.successor.tolist(), strict=True)
    return [(log.states[s], log.actions[a], r, log.states[t]) for s, a, r, t in codes]


def weekly_steps(rows):
    """By looking up each row's next week, without any sorting."""
    states = {row[:2]: row[2] for row in rows}
    found = [(*row[2:5], states.get((row[0], row[1] + dt.timedelta(7)))) for row in rows]
    return [step for step in found if None not in step]


def whole(log):
    arrays = (log.terminal, log.duration, log.unit, log.follows, log.begins, *log.others.values())
    return (
        list(log.states),
        list(log.actions),
        steps(log),
        [None if a is None else a.tolist() for a in arrays],
    )


def saved(path, rows, header=HEADER, separator=","):
    path.write_text("".join(separator.join(map(str, row)) + "\n" for row in [header, *rows]))
    return path


def panel(times, **keywords):
    return read_log(pl.DataFrame({"time": times, "state": "a", "action": "x"}), **keywords)


def test_a_panel_gives_each_week_and_the_next():
    log, audit = read_log(frame(pumps()))
    assert steps(log) == weekly_steps(pumps())
    assert (list(log.states), list(log.actions), log.costs) == (
        ["broken", "new", "Worn"],
        ["fix", "none"],
        True,
    )
    assert log.unit.tolist() == [unit for unit in range(4) for _ in range(11)]
    assert log.begins.tolist() == (~log.follows).tolist() == [week == 0 for week in range(11)] * 4
    assert (audit.rows, audit.used, audit.units, audit.gaps) == (48, 44, 4, 0)
    assert audit.examples == {"the last row of its unit": [11, 23, 35, 47]}


def test_every_kind_of_table_gives_the_same_log(tmp_path):
    table = frame(pumps())
    table.write_parquet(tmp_path / "a.parquet")
    table.write_excel(tmp_path / "a.xlsx")
    table.write_csv(tmp_path / "a.tsv", separator="\t")
    table.write_csv(tmp_path / "a.csv", separator=";", decimal_comma=True, date_format="%d.%m.%y")
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(table.write_csv(date_format="%Y%m%d").encode()))
    for path in tmp_path.iterdir():
        assert whole(read_log(path)[0]) == whole(read_log(table)[0]), path.name


def test_pandas_with_zones_an_index_and_an_unreadable_column():
    pd = pytest.importorskip("pandas")
    table = pd.DataFrame(pumps(weeks=20), columns=HEADER).assign(junk=[[]] * 80)
    table["date"] = pd.to_datetime(table["date"]).dt.tz_localize("Europe/London")
    for period in (None, 7, "week", dt.timedelta(7)):
        log = read_log(table.set_index(["unit", "date"]), period=period)[0]
        assert whole(log) == whole(read_log(frame(pumps(weeks=20)))[0])


def test_pairs_that_are_never_or_seldom_seen_are_listed():
    rows = [("a", "x", "b")] * 10 + [("a", "y", "a")] * 2 + [("b", "x", "a")] * 11
    audit = read_log(frame(rows, "state action next_state"))[1]
    assert (audit.unseen, audit.unseen_count, audit.seldom) == ([("b", "y")], 1, {("a", "y"): 2})
    assert "Never tried: y in b" in str(audit)
    audit = read_log(pl.DataFrame({"state": range(5000), "action": range(5000), "next_state": 0}))[1]
    assert (len(audit.unseen), audit.unseen_count, audit.seldom_count) == (1000, 5000 * 4999, 5000)


def test_mixed_dates_are_read_rightly_or_refused(tmp_path):
    rows = [
        (u, day.strftime("%d/%m/%Y") if i % 3 else day, *rest) for i, (u, day, *rest) in enumerate(pumps())
    ]
    assert steps(read_log(saved(tmp_path / "a.csv", rows))[0]) == weekly_steps(pumps())
    path = saved(tmp_path / "b.csv", rows[:2])
    with pytest.raises(ModelError, match=r"row 3: the column 'date' holds '08/01/2024'.*dates="):
        read_log(path)
    assert steps(read_log(path, dates="dmy")[0]) == weekly_steps(pumps()[:2])


def test_spellings_merge():
    rows = [list(row) for row in pumps()]
    worn = [row for row in rows if row[2] == "Worn"]
    worn[0][2], worn[1][2], rows[3][0], rows[5][3] = "WORN", "worn ", " p0", rows[5][3].upper()
    log, audit = read_log(frame(rows))
    assert whole(log) == whole(read_log(frame(pumps()))[0])
    assert audit.merged["state"] == {"Worn": ["WORN", "worn "]}
    assert audit.merged.keys() == {"state", "unit", "action"}
    assert [log.state_of(raw) for raw in (" wORN", {"State": "NEW"}, "other", [1])] == [
        "Worn",
        "new",
        "other",
        [1],
    ]


def test_numbers_as_labels(tmp_path):
    def states(*cells):
        rows = [(cell, "x", cells[0]) for cell in cells]
        return list(
            read_log(saved(tmp_path / "a.csv", rows, ("state", "action", "next state"), ";"))[0].states
        )

    assert states("10", "0,5", "3,0", "3", "2,125") == [0.5, 2.125, 3, 10]
    with pytest.raises(ModelError, match=r"row 2: the column 'state' holds '1.5o', which is not a number"):
        states("1.5o", *(i / 4 for i in range(50)))
    assert states("10", "0,5", "3.0", "dead") == [0.5, 3, 10, "dead"]
    assert set(states("007", "7")) == {"007", "7"}
    assert states("TRUE", "false", "True") == [False, True]
    assert states("123456789012345678", "123456789012345679") == [123456789012345678, 123456789012345679]


@pytest.mark.parametrize("word", ["", "n/a", "NA", "NaN", "null", "#N/A", "?"])
def test_no_step_crosses_a_gap(tmp_path, word):
    rows = pumps()
    for i, column in ((3, 2), (15, 3), (17, 4)):
        rows[i] = (*rows[i][:column], None, *rows[i][column + 1 :])
    del rows[30]
    path = saved(tmp_path / "a.csv", [[word if cell is None else cell for cell in row] for row in rows])
    log, audit = read_log(path)
    assert steps(log) == weekly_steps(rows)
    assert (audit.gaps, log.begins.sum(), (~log.follows).sum()) == (2, 4, 8)
    assert (audit.examples["no state"], audit.examples["a gap follows it"]) == ([5], [4, 31])
    assert sum(audit.dropped.values()) == audit.rows - audit.used


def test_the_period_is_found_though_most_weeks_are_missing():
    rows = random.Random(0).sample(pumps(20, 60), 420)
    assert Counter(steps(read_log(frame(rows))[0])) == Counter(weekly_steps(rows))


def test_months_and_working_days_are_periods():
    months = [dt.date(2023 + i // 12, i % 12 + 1, 1) for i in range(30) if i != 14]
    working = [day for i in range(40) if (day := MONDAY + dt.timedelta(i)).weekday() < 5 and i != 9]
    weeks = [MONDAY + dt.timedelta(7 * i + (0, 1, 0, -1, 1)[i % 5]) for i in range(30) if i != 9]
    counted = [f"week {i}" for i in range(1, 14) if i != 4]
    for times in (
        months,
        [day.year * 100 + day.month for day in months],
        working,
        working[:9],
        weeks,
        counted,
    ):
        audit = panel(times)[1]
        assert (audit.used, audit.gaps) == (len(times) - 2, 1)


def test_irregular_times_need_a_period_or_a_duration():
    waits = np.random.default_rng(0).exponential(size=200)
    times = np.append(0, np.cumsum(waits))
    for irregular in (times, np.cumsum(np.random.default_rng(0).integers(1, 10, 300))):
        with pytest.raises(ModelError, match=r"'time' has no usual period.*period=.*duration="):
            panel(irregular)
    assert panel(times, period=2)[1].used == (waits <= 2).sum()
    assert panel(times, duration="time")[0].duration == pytest.approx(waits)
    assert panel(["2024-01-01", "2024-01-03 12:00", "2024-02-01"], duration="time")[0].duration.tolist() == [
        2.5,
        28.5,
    ]
    table = pl.DataFrame({"time": times[:-1], "state": "a", "action": "x", "duration": waits * 24})
    log, audit = read_log(pl.concat([table[:50], table[51:]]))
    assert log.duration == pytest.approx(np.delete(waits, [49, 50, 199]) * 24)
    assert audit.gaps == 1


@pytest.mark.parametrize("keywords", [{}, {"state": ["state", "cost"], "bins": {"cost": 3}}])
def test_repeats_and_order_change_nothing(keywords):
    rows = pumps() + pumps()[5:12]
    random.Random(0).shuffle(rows)
    log, audit = read_log(frame(rows), **keywords)
    assert whole(log) == whole(read_log(frame(pumps()), **keywords)[0])
    assert audit.duplicates == 7
    assert audit.out_of_order > 0


def test_conflicting_rows_are_a_gap_unless_they_are_common():
    rows = pumps()
    log, audit = read_log(frame([*rows, (*rows[4][:2], "lost", *rows[4][3:])]))
    assert steps(log) == weekly_steps(rows[:4] + rows[5:])
    assert [4, 48] in audit.examples.values()
    assert sum(audit.dropped.values()) == audit.rows - audit.used
    with pytest.raises(ModelError, match=r"the same 'date'.*unit="):
        read_log(frame(rows).drop("unit"))


def test_rows_without_unit_or_time_chain_or_stand_alone():
    walks = [np.random.default_rng(seed).choice(3, 200, p=[0.8, 0.1, 0.1]).tolist() for seed in range(2)]
    walks[0][-1], walks[1][0] = 1, 2
    rows = [(s, "x", 1.0, t) for walk in walks for s, t in pairwise(walk)]
    log = read_log(frame(rows, "state action reward next_state"))[0]
    assert steps(log) == rows
    assert (log.unit.tolist(), np.flatnonzero(log.begins).tolist()) == ([0] * 199 + [1] * 199, [0, 199])
    for others in (sorted(rows), random.Random(0).sample(rows, len(rows))):
        log, audit = read_log(frame(others, "state action reward next_state"))
        assert steps(log) == sorted(rows)
        assert (log.unit, log.follows.any(), log.begins.all(), audit.duplicates) == (None, False, True, 0)


def test_marked_ends():
    rows = [("a", "x", 0), ("b", "x", 1), ("a", "y", 0), ("won", None, 1), ("b", "x", 0), ("a", "x", 0)]
    log, audit = read_log(frame(rows, "state action done"))
    assert [(s, t) for s, _, _, t in steps(log)] == [("a", "b"), ("b", "end"), ("a", "won"), ("b", "a")]
    assert (audit.ends, log.begins.tolist(), log.reward) == (["won", "end"], [True, False, True, True], None)
    rows = [
        (1, "a", "x", "won", True),
        (2, "a", "x", "a", True),
        (3, "a", "x", None, True),
        (4, "a", "x", None, False),
    ]
    log, audit = read_log(frame(rows, "episode state action next_state terminated"))
    assert [step[3] for step in steps(log)] == ["won", "end", "end"]
    assert audit.dropped == {"no next state": 1}


def stays(lengths, finals):
    rows = [
        (unit, t, "ill" if t < length else final, "x" if t < length else None)
        for unit, (length, final) in enumerate(zip(lengths, finals, strict=True))
        for t in range(length + 1)
    ]
    return frame(rows, "unit time state action")


def test_ends_are_inferred_only_where_censoring_is_implausible():
    table = stays([*range(3, 23), 5], ["home"] * 20 + ["odd"])
    audit = read_log(table)[1]
    assert (audit.ends, audit.never_acted) == (["home"], ["odd"])
    assert "home" in audit.notes[0]
    assert read_log(table, terminal=[])[1].ends == []
    assert read_log(table, terminal="ODD")[1].ends == ["odd"]
    assert read_log(stays([4] * 50, ["home", "dead"] * 25))[1].ends == ["dead", "home"]
    for time in (None, False):
        audit = read_log(stays([4] * 50, ["late", "ill"] * 25), time=time)[1]
        assert (audit.ends, audit.never_acted, len(audit.notes)) == ([], ["late"], 1)
    for n, ends in ((6, []), (7, ["z"])):  # 2**-7 < 0.01 < 2**-6
        assert read_log(frame([("a", "x", "z")] * n, "state action next_state"))[1].ends == ends


def test_no_step_leaves_a_named_end():
    log, audit = read_log(frame(pumps()), terminal=["broken"])
    assert steps(log) == [step for step in weekly_steps(pumps()) if step[0] != "broken"]
    assert audit.dropped["its state is terminal"] == sum(row[2] == "broken" for row in pumps())
    assert log.begins.tolist() == (~log.follows).tolist()


def test_bins():
    table = pl.DataFrame(
        {"km": [5.0, 10, 19.5, 20], "next km": [10.0, 19.5, 20, 0], "dose": [0.1, 0.2, 0.7, 0.9]}
    )
    log = read_log(table, state="km", action="dose", bins={"km": [10, 20], "dose": 2})[0]
    low, middle, high = log.states
    assert (low, middle, high, list(log.actions)) == (
        "under 10",
        "10 to 20",
        "20 or more",
        ["under 0.7", "0.7 or more"],
    )
    assert [(s, t) for s, _, _, t in steps(log)] == [
        (low, middle),
        (middle, middle),
        (middle, high),
        (high, low),
    ]
    assert [log.state_of(raw) for raw in (-1, "10", np.int64(20), middle)] == [low, middle, high, middle]
    values = np.random.default_rng(0).normal(1000, 0.01, 2000)
    log, audit = read_log(pl.DataFrame({"state": values, "action": 0}))
    assert np.bincount(log.state) == pytest.approx([200] * 10, rel=0.15)
    assert [log.state_of(value) for value in values[:-1]] == [step[0] for step in steps(log)]
    assert "continuous" in audit.notes[0]
    assert len(read_log(pl.DataFrame({"state": values, "action": 0}), bins={"state": None})[0].states) == 2000


def test_a_state_of_several_columns_and_a_reward_function():
    calls = []
    table = frame(pumps()).rename({"site": "Site name"})
    log, audit = read_log(
        table, state=["state", "Site name"], reward=lambda s, a: calls.append((s, a)) or len(s.state)
    )
    expected = weekly_steps([(*row[:2], (row[2], row[5]), row[3], len(row[2])) for row in pumps()])
    assert (steps(log), log.costs, log.states[0]._fields) == (expected, False, ("state", "Site_name"))
    assert sorted(calls) == sorted({step[:2] for step in expected})
    assert decode_labels(json.loads(json.dumps(encode_labels(log.states)))) == list(log.states)
    copy = pickle.loads(pickle.dumps(log))
    assert (
        copy.state_of({"site name": "NORTH", "state": "worn"})
        == copy.state_of(("WORN", "north"))
        == ("Worn", "north")
    )
    assert json.loads(json.dumps(audit.to_dict())) == audit.to_dict()


def test_other_columns():
    table = frame(pumps()).with_columns(
        same=1,
        age=pl.Series(["oops", *map(str, range(47))]),
        **{f"x{i}": pl.arange(0, 48) for i in range(40)},
    )
    others = read_log(table)[0].others
    assert list(others) == ["site", "age", *(f"x{i}" for i in range(18))]
    assert others["site"][:11].tolist() == [row[5] == "south" for row in pumps()[:11]]
    np.testing.assert_equal(others["age"][:3], [np.nan, 0, 1])
    assert list(read_log(table, others=["x39"])[0].others) == ["x39"]
    assert read_log(table, others=[])[0].others == {}
    assert read_log(table, where={"unit": ["p1", "P2"]})[1].units == 2
    assert read_log(table, where={"date": [MONDAY, MONDAY + dt.timedelta(7)]})[1].used == 4


def test_labels_cannot_steer_a_terminal():
    assert "\x1b" not in str(read_log(frame([("a\x1b[2J", "x", "b\x1b")], "state action next_state"))[1])


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"state": "stat"}, "state= names 'stat'.*Did you mean 'state'"),
        ({"action": False}, "with action="),
        ({"cost": "site"}, "row 2: the column 'site' holds .* not a number"),
        ({"time": "site"}, "row 2: the column 'site' holds .* date"),
        ({"ends": "site"}, "row 2: the column 'site' holds .* neither true nor false"),
        ({"reward": "cost", "cost": "cost"}, "not both"),
        ({"cost": lambda s, a: None}, "cost= gave None"),
        ({"state": ["state", "site"], "next_state": "site"}, "as many columns"),
        ({"terminal": ["brokn"]}, "Did you mean 'broken'"),
        ({"terminal": ["broken", "new", "worn"]}, "no usable steps"),
        ({"bins": {"site": 3}}, "bins= names 'site'"),
        ({"bins": {"state": 3}}, "not a number"),
        ({"state": "cost", "bins": {"cost": [2, 1]}}, "rising edges"),
        ({"bins": 3}, "must be a dict"),
        ({"where": {"site": "east"}}, "no row with 'east'.*north, south"),
        ({"period": "often"}, "period= must be"),
    ],
)
def test_mistakes_are_named(tmp_path, keywords, message):
    with pytest.raises(ModelError, match=message):
        read_log(saved(tmp_path / "a.csv", pumps()), **keywords)


@pytest.mark.parametrize("next_state", ["next_state", False])
def test_rusts_buses(shared, next_state):
    path = shared / "data/tables/rust_bus/panel.csv.gz"
    log, audit = read_log(
        path, action="replace", unit="bus_id", time="month", next_state=next_state, where={"group": 4}
    )
    assert Counter(t - (0 if a else s) for s, a, _, t in steps(log)) == {0: 1715, 1: 2522, 2: 55}
    assert (log.action.sum(), audit.units, audit.gaps, audit.ends) == (33, 37, 0, [])


def test_no_step_crosses_a_row_that_where_left_out():
    rows = sorted(pumps(weeks=30), key=lambda row: row[1])  # the units are interleaved
    table = frame(rows)
    for where, column in (({"site": "north"}, 5), ({"state": ["new", "Worn"]}, 2)):
        kept = [row for row in rows if row[column] in ("north", "new", "Worn")]
        log, audit = read_log(table, time=False, where=where)
        assert Counter(steps(log)) == Counter(weekly_steps(kept)) and audit.gaps
    own = [row for row in rows if row[0] == "P1"]
    log, _ = read_log(table, unit=False, time=False, where={"unit": "P1"})
    assert steps(log) == weekly_steps(own)
    log, _ = read_log(frame(own), unit=False, time=False, where={"action": "fix"})
    assert steps(log) == weekly_steps([row for row in own if row[3] == "fix"])


def test_a_panel_in_the_order_of_its_file_says_so():
    table = frame(pumps(), "pump week state action cost site")
    assert "all as one unit" in read_log(table)[1].notes[0]
    assert read_log(table, unit="pump")[1].notes[0].endswith("time= among the other columns: week, site.")
    assert read_log(table, unit="pump", time="week")[1].notes == []
    assert read_log(table, unit="pump", time=False)[1].notes == []


def test_many_empty_cells_get_a_note():
    table = frame(pumps())
    for column, keep, hint in (
        ("cost", pl.col("cost") > 4, "means 0"),
        ("action", pl.col("action") == "fix", "nothing was done"),
    ):
        [note] = read_log(table.with_columns(pl.when(keep).then(column)))[1].notes
        assert f"no {column}" in note and hint in note
    assert read_log(table.with_columns(pl.when(pl.col("cost") > 0.5).then("cost")))[1].notes == []


def test_days_without_a_year_are_not_taken_for_years():
    def table(days, form):
        return frame([(day.strftime(form), "a", "x") for day in days], "date state action")

    with pytest.raises(ModelError, match="'Jan 01', which may be a day with no year"):
        read_log(table([MONDAY + dt.timedelta(n) for n in range(360)], "%b %d"))
    months = [dt.date(2001 + n // 12, 1 + n % 12, 1) for n in range(300)]
    assert read_log(table(months[:100], "%b-%y"))[1].used == 99
    assert read_log(table(months, "%b-%y"), dates="mdy")[1].used == 299


def test_no_step_crosses_a_truncation():
    table = frame([(k, "x", k == 2) for _ in range(20) for k in range(3)], "state action truncated")
    log, audit = read_log(table)
    assert steps(log) == [(0, "x", None, 1), (1, "x", None, 2)] * 20
    assert (audit.gaps, audit.ends, audit.notes, log.begins.sum()) == (0, [], [], 20)
    log, audit = read_log(table.with_columns(next_state=pl.col("state") + 1))
    assert (len(log), audit.units, audit.ends, audit.never_acted) == (60, 20, [], [3])
