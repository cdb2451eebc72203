import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
from markov_logs import log_of, sample

from farsighted.logs import markov
from farsighted.logs.markov import markov_test
from farsighted.logs.martingales import p_value, remaining, table, trend


def rejections(logs, *args, **options):
    return sum(markov_test(sample(seed, *args, **options)).rejected for seed in range(logs))


@pytest.mark.parametrize(
    ("kind", "states", "steps", "options"),
    [
        ("dense", 5, 200, {}),
        ("dense", 10, 1000, {"habit": 0.7}),
        ("sparse", 50, 1000, {"noise": "rare"}),
        ("deterministic", 30, 1000, {"noise": "heavy"}),
        ("drift", 300, 3000, {"actions": 1, "noise": "next"}),
        ("chain", 300, 3000, {"length": 5, "habit": 0.8, "noise": "next"}),
        ("chain", 50, 1000, {"length": 10, "columns": 20}),
        ("sparse", 20, 500, {"length": 1, "columns": 2}),
    ],
)
def test_markov_logs_are_seldom_rejected(kind, states, steps, options):
    # At a true rate of 5%, more than 11 of 60 has a chance of 1 in 25,000.
    assert rejections(60, kind, states, steps, **options) <= 11


@pytest.mark.parametrize("wrong", ["random", "neighbour"])
@pytest.mark.parametrize(("kind", "states"), [("dense", 10), ("sparse", 100), ("chain", 20)])
def test_a_wrongly_logged_state_is_found(kind, states, wrong):
    assert rejections(25, kind, states, 2000, wrong=wrong) >= 21


def test_bets_are_fair_over_every_order_though_outcomes_become_covariates():
    edges, totals = np.array([0, 6]), []
    for order in itertools.permutations([0, 0, 1, 1, 1, 2]):
        y = np.array(order)
        x = np.append(0, y[:-1])
        totals.append([trend(edges, x * 1.0, remaining(edges, [y * 1.0]))[0], table(edges, x, y)])
    won, variance, _ = np.array(totals).T
    assert won.mean(1) == pytest.approx([0, 0], abs=1e-12)
    assert (won**2).mean(1) == pytest.approx(variance.mean(1))


def test_one_rare_win_is_no_rarer_than_its_chance():
    assert p_value(np.array([0.999, 0.001, 0.001]), 1) == pytest.approx(0.001, rel=0.25)
    assert p_value(np.array([196.0, 10_000, 0]), 2) == pytest.approx(0.05, rel=0.01)


def test_it_names_the_previous_action():
    log = sample(0, "dense", 4, 2000)
    result = markov_test(replace(log, reward=log.reward + np.roll(log.action, 1)))
    assert "previous action" in result.add
    assert "the previous action" in str(result)


def test_it_names_the_previous_state_from_next_states_alone():
    path = np.cumsum(np.cumprod(np.random.default_rng(0).choice([1, -1], 1001, p=[0.8, 0.2]))) % 7
    result = markov_test(log_of(path[:-1], np.zeros(1000, int), path[1:], None, np.arange(1000) > 0))
    assert result.add == ("previous state",)


def test_a_next_state_that_the_next_row_contradicts_is_tried():
    log, rng = sample(0, "dense", 20, 2000), np.random.default_rng(1)
    state = np.where(rng.random(2000) < 0.25, rng.integers(20, size=2000), log.state).astype(np.uint32)
    assert markov_test(replace(log, state=state)).p_value < 1e-6


@pytest.mark.parametrize("length", [1, 10])
@pytest.mark.parametrize("kind", ["trend", "bend", "codes"])
def test_it_names_a_column_that_matters(kind, length):
    log, rng = sample(0, "sparse", 10, 2000, length=length, columns=2), np.random.default_rng(1)
    x = rng.integers(5, size=2000) if kind == "codes" else rng.normal(size=2000)
    reward = log.reward + 0.4 * {"trend": x, "bend": np.abs(x), "codes": x % 2}[kind]
    x[::10] = -1 if kind == "codes" else np.nan
    result = markov_test(replace(log, reward=reward, others=log.others | {"weather": x}))
    assert result.add[0] == "weather"
    assert result.p_value == result.p_values["weather"] < 1e-4
    assert "'weather'" in str(result)
    assert "others=" in str(result)
    assert json.loads(json.dumps(result.to_dict()))["add"][0] == "weather"


def test_outcomes_and_idle_columns_are_skipped_with_a_reason():
    log, rng = sample(0, "dense", 6, 2000), np.random.default_rng(1)
    renamed = rng.permutation(6)[log.successor]
    columns = {
        "profit": (log.reward.round(1) * -3, "reward"),
        "about": (log.reward + rng.normal(0, 0.05, 2000), "reward"),
        "rose": ((log.successor > log.state).astype(int), "next state"),
        "mistyped": (np.where(rng.random(2000) < 0.02, 0, renamed), "next state"),
        "price": (log.state * 2.0 + log.action, "does not vary"),
        "empty": (np.full(2000, np.nan), "blank"),
        "none": (np.full(2000, -1), "blank"),
    }
    result = markov_test(replace(log, others={name: values for name, (values, _) in columns.items()}))
    assert list(result.p_values) == ["previous state", "previous action"]
    for name, (_, reason) in columns.items():
        assert reason in result.skipped[name]


def test_rounding_in_rewards_is_no_evidence():
    log = sample(0, "deterministic", 10, 2000, noise="none")
    assert markov_test(replace(log, reward=log.reward * (1 + 1e-15 * np.roll(log.state, 1)))).p_value is None


def test_rows_sorted_by_outcome_are_no_evidence():
    rejected = 0
    for seed in range(60):
        log = sample(seed, "dense", 5, 500, length=1, columns=2)
        order = np.argsort(log.reward)
        steps = (x[order] for x in (log.state, log.action, log.successor, log.reward, log.follows))
        rejected += markov_test(log_of(*steps, {name: x[order] for name, x in log.others.items()})).rejected
    assert rejected <= 11


def test_nothing_to_test_with():
    result = markov_test(sample(0, "dense", 5, 500, length=1))
    assert (result.p_value, result.rejected, result.add) == (None, False, ())
    assert "not tested" in str(result)


@pytest.mark.parametrize("steps", range(1, 13))
def test_tiny_logs(steps):
    for states, length in itertools.product((1, 3), (None, 1, 2)):
        result = markov_test(sample(steps, "dense", states, steps, length=length, columns=7))
        assert result.p_value is None or 0 < result.p_value <= 1


def test_a_long_log_is_sampled_from_end_to_end(monkeypatch):
    monkeypatch.setattr(markov, "_STEPS", 4000)
    log = sample(0, "dense", 4, 20_000)
    late = np.roll(log.state, 1) * (np.arange(20_000) > 10_000)
    assert markov_test(replace(log, reward=log.reward + late)).p_value < 1e-6
