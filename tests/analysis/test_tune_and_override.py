import itertools
import json
import shlex
from functools import partial

import pytest

import farsighted as fs
from farsighted.cli import main
from farsighted.domains import ControlledQueue, LostSales, RecyclingRobot

BASE_STOCK = {  # (lead time, penalty): the best level and its cost
    (2, 4): (16, 4.6386), (2, 9): (19, 6.3163), (2, 19): (21, 7.8422), (2, 39): (22, 9.1903),
    (3, 4): (20, 4.9750), (3, 9): (23, 6.8640), (3, 19): (26, 8.6045), (3, 39): (28, 10.2176),
}  # fmt: skip


def up_to(stock, level, most=1_000):
    return min(max(level - sum(stock), 0), most)


@pytest.fixture(scope="module")
def stock():
    return fs.solve(LostSales())


@pytest.mark.parametrize(("lead_time", "penalty"), BASE_STOCK)
def test_the_best_base_stock_levels(lead_time, penalty):
    level, cost = BASE_STOCK[lead_time, penalty]
    tuned = fs.tune(LostSales(lead_time, penalty), up_to, level=range(41))
    assert tuned.parameters == {"level": level}
    assert tuned.value == pytest.approx(cost, abs=5e-5)


@pytest.mark.parametrize("high", [30, 1_000, 10**6])
def test_a_large_grid_is_searched(stock, high):
    tuned = fs.tune(stock, up_to, level=(0, high), most=(0, high))
    assert tuned.parameters == {"level": 19, "most": 6}
    assert tuned.value == pytest.approx(6.11909, abs=1e-5)
    assert tuned.loss_share == pytest.approx(0.0042, abs=5e-5)
    assert not tuned.exhaustive and tuned.trials.height < min(1_000, high**2)
    assert tuned.trials.row(0) == (19, 6, tuned.value)


def test_three_thresholds_of_the_queue():
    def rule(jobs, slow, fast, full):
        return 2 if jobs < slow else 5 if jobs < fast else 8, jobs < full

    tuned = fs.tune(ControlledQueue(), rule, slow=range(61), fast=range(61), full=range(61))
    assert tuned.parameters == {"slow": 1, "fast": 4, "full": 17} and tuned.loss == 0


def test_a_real_parameter_of_a_rule_that_mixes_actions():
    # Staying pays 1 and leaving 0, and the way back pays 3: the mean is (1 + 2p) / (1 + p), for a chance p of leaving.
    model = fs.MDP([[[1, 0], [0, 1]], [[1, 0], [1, 0]]], [[1, 0], [3, 3]])
    chance = lambda x: 0.9 - (x - 0.3) ** 2  # noqa: E731
    tuned = fs.tune(model, lambda state, x: {0: 1 - chance(x), 1: chance(x)}, x=(0.0, 1.0), average=True)
    assert tuned.parameters["x"] == pytest.approx(0.3, abs=0.002)
    assert tuned.value == pytest.approx(2.8 / 1.9, rel=1e-5)


def test_a_small_grid_matches_evaluating_each_point(stock):
    tuned = fs.tune(stock.model, up_to, level=[12, 15, 14], most=[4, 5], horizon=6)
    for level, most in itertools.product([12, 15, 14], [4, 5]):
        value = fs.evaluate(stock.model, partial(up_to, level=level, most=most), horizon=6).value
        assert tuned.trials.filter(level=level, most=most)["value"].item() == pytest.approx(value)
    assert tuned.exhaustive and tuned.value == tuned.trials["value"].min()


def test_notes_tell_of_a_range_s_end_and_of_actions_not_allowed(stock):
    notes = " ".join(fs.tune(stock, lambda state, order: order, order=range(4)).notes)
    assert "order=3 is at the end of its range" in notes and "nearest allowed" in notes


@pytest.mark.parametrize(
    ("rule", "ranges", "complaint"),
    [
        (up_to, {}, "at least one parameter"),
        (up_to, {"levle": range(3)}, "cannot be called with a state and levle"),
        (up_to, {"level": []}, "no values"),
        (up_to, {"level": (9, 1)}, "the lower first"),
        (lambda s, k: k // s[0], {"k": [1]}, r"With k=1: .*ZeroDivisionError.* in state \(0, 0\)"),
        (lambda s, k: "lots", {"k": [1]}, "takes 'lots' in state"),
    ],
)
def test_bad_rules_and_ranges(stock, rule, ranges, complaint):
    with pytest.raises(fs.ModelError, match=complaint):
        fs.tune(stock, rule, **ranges)


def test_ordering_8_in_place_of_6(stock):
    cost = fs.override(stock, (6, 5), 8)
    assert (cost.usual, round(cost.once, 2), round(cost.habit, 3)) == (6, 0.89, 0.032)
    same = fs.override(stock, (6, 5), 6)
    assert same.once == same.habit == 0


def test_overrides_in_closed_form():
    model = fs.MDP([[[1], [1]]], [[5, 3]])
    for objective, habit in (({"discount": 0.9}, 20), ({"horizon": 7}, 14), ({"average": True}, 2)):
        cost = fs.override(fs.solve(model, **objective), 0, 1)
        assert (cost.once, cost.habit) == pytest.approx((2, habit), rel=1e-5)
    gain = fs.override(fs.evaluate(model, "uniform", discount=0.9), 0, 0)
    assert (gain.once, gain.habit) == pytest.approx((-1, -10), rel=1e-5)


def test_an_override_must_be_allowed():
    with pytest.raises(fs.ModelError, match="'high' does not allow 'recharge'"):
        fs.override(RecyclingRobot(), "high", "recharge")


def command(line, capsys, code=0):
    with pytest.raises(SystemExit) as stop:
        main(shlex.split(line))
    out, err = capsys.readouterr()
    assert stop.value.code == code, err
    return out + err * bool(code)


def test_the_command_s_json_and_table(capsys, tmp_path):
    table = tmp_path / "rule.csv"
    answer = json.loads(command(f"explain lost-sales --override 6,5=8 --json --out {table}", capsys))
    assert answer["loss_share"] < 0.005 and round(answer["overrides"][0]["once"], 2) == 0.89
    again = json.loads(command(f"evaluate lost-sales --policy {table} --json", capsys))
    assert again["value"] == pytest.approx(answer["value"])


def test_the_command_reads_labels_with_equals_signs(capsys):
    text = command("explain controlled-queue --override '2=Control(rate=8.0, admit=True)'", capsys)
    assert "else if state <= 16" in text and "In state 2, taking Control(rate=8.0, admit=True)" in text


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [("--override 6,5", "STATE=ACTION"), ("--override 99,5=1", "no state"), ("--lines 0", "lines must be")],
)
def test_the_command_refuses(flags, complaint, capsys):
    assert complaint in command(f"explain lost-sales {flags}", capsys, 2)
