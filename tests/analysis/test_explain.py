"""The printed rule is read back by an interpreter of its own, and must be the policy that was priced."""

import dataclasses
import itertools
import re
import time
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

import farsighted as fs
from farsighted.analysis import simplify, walks
from farsighted.analysis.fields import state_fields
from farsighted.formats.naming import text_of


class Pump(NamedTuple):
    age: int
    load: float
    wet: bool


@dataclasses.dataclass(frozen=True)
class Site:
    kind: str
    stock: int


LABELS = {
    "ints": list(range(24)),
    "tuples": list(itertools.product(range(4), range(-1, 2), range(2))),
    "named": [Pump(*p) for p in itertools.product(range(4), (0.1, 0.25, 1 / 3), (False, True))],
    "dataclasses": [Site(*p) for p in itertools.product(("a", "b", "c"), range(8))],
    "text": [f"s{i}" for i in range(24)],
}
ACTIONS = {"numbers": [4, 0, 1, 2, 7], "fractions": [0.5, 1.0, 1.5, 2.0, 2.5], "words": list("vwxyz")}
OBJECTIVES = [
    {"discount": 0.9},
    {"average": True, "minimize": True},
    {"horizon": 4},
    {"goal": 0, "minimize": True},
]


def random_model(states, actions, seed):
    rng, shape = np.random.default_rng(seed), (len(states), len(actions))
    chances = rng.random((*shape, shape[0])) ** 8
    allowed = rng.random(shape) < 0.7
    allowed[np.arange(shape[0]), rng.integers(shape[1], size=shape[0])] = True
    chances /= chances.sum(axis=2, keepdims=True)
    return fs.MDP(chances, 1 + rng.random(shape), allowed=allowed, states=states, actions=actions)


def read(lines, state, allowed, names=None):
    """What a person would do who followed the lines."""
    if names is None:
        names = dataclasses.asdict(state) if isinstance(state, Site) else {"state": state}
        names = state._asdict() if hasattr(state, "_asdict") else names
    for line in lines:
        condition, action = re.fullmatch(r"(?:always|else|(?:else )?if (.*?)): (.*)", line).groups()
        if condition and not eval(condition, {}, names):
            continue
        if action.endswith(" (or the nearest allowed)"):
            wanted = eval(action.removesuffix(" (or the nearest allowed)"), {}, names)
            return min(allowed, key=lambda a: (abs(a - wanted), a))
        by_text = {text_of(a): a for a in allowed}
        if action.endswith(" (or the first allowed)"):
            return by_text.get(action.removesuffix(" (or the first allowed)"), allowed[0])
        for text in action.split(" if allowed, otherwise "):
            if text in by_text:
                return by_text[text]
        return eval(action, {}, names)
    raise AssertionError("No line applies.")


def assert_as_printed(found, names=lambda state: None):
    model = found.policy.model
    acting = [s for s, ends in zip(model.states, found.base.ends, strict=True) if not ends]
    own = {s: dict(zip(model.state_names, s, strict=True)) for s in acting if model.state_names}
    table = {s: read(found.lines, s, model.allowed_actions(s), names(s) or own.get(s)) for s in acting}
    assert table == {s: found.policy(s) for s in acting}
    assert fs.evaluate(model, table, **vars(found.objective)).value == pytest.approx(found.value, rel=1e-6)


@pytest.fixture(scope="module")
def stock():
    return fs.solve(fs.domains.LostSales(lead_time=2, penalty=9))


def test_lost_sales_has_a_short_rule(stock):
    fs.explain(stock, lines=1)  # so that compiling is not timed
    began = time.process_time()
    found = fs.explain(fs.domains.LostSales(lead_time=2, penalty=9))
    assert time.process_time() - began < 5
    assert len(found.lines) <= 4 and found.within_tolerance
    assert 6.09364 < found.value < 6.09364 * 1.005
    assert found.loss == pytest.approx(found.value - 6.09364, abs=1e-5)
    assert found.loss_share == pytest.approx(found.loss / 6.09364, rel=1e-5)
    assert fs.evaluate(fs.domains.LostSales(), found.policy).value == pytest.approx(found.value)
    assert_as_printed(found)


def test_one_line_is_as_good_as_the_best_base_stock_and_says_that_it_misses(stock):
    found = fs.explain(stock, lines=1)
    assert len(found.lines) == 1 and found.value < 6.31635 and not found.within_tolerance
    assert any("No rule of at most 1 line" in note for note in found.notes)


def test_a_tighter_tolerance_takes_more_lines(stock):
    loose, tight = fs.explain(stock, tolerance=0.05), fs.explain(stock, tolerance=0.0005)
    assert len(loose.lines) == 1 < len(tight.lines) and tight.loss_share <= 0.0005


def test_the_queue_s_thresholds():
    found = fs.explain(fs.domains.ControlledQueue())
    assert [line.split(":")[0] for line in found.lines] == [
        "if state <= 0", "else if state <= 3", "else if state <= 16", "else",
    ]  # fmt: skip
    assert [found.policy(n) for n in (0, 3, 16, 17)] == [(2, True), (5, True), (8, True), (8, False)]
    assert found.loss == 0 and found.value == pytest.approx(11.1950696)
    assert_as_printed(found)


@pytest.mark.parametrize(
    "settings",
    [
        {"rejection": 5},
        {"arrival_rate": 7},
        {"holding": 2.5},
        {"service_rates": (1, 3, 6, 9), "service_costs": (0, 2, 8, 20)},
    ],
)
def test_other_queues_lose_nothing(settings):
    solution = fs.solve(fs.domains.ControlledQueue(**settings))
    found, met = fs.explain(solution), np.flatnonzero(solution.visits > 1e-6).tolist()
    assert found.loss == 0
    assert [found.policy(solution.states[i]) for i in met] == [
        solution.policy(solution.states[i]) for i in met
    ]


@pytest.mark.parametrize("actions", ACTIONS)
@pytest.mark.parametrize("states", LABELS)
def test_the_printed_rule_is_the_priced_policy(states, actions):
    seed = 3 * list(LABELS).index(states) + list(ACTIONS).index(actions)
    objective = OBJECTIVES[seed % 4]
    objective = objective | {"goal": [LABELS[states][0]]} if "goal" in objective else objective
    solution = fs.solve(random_model(LABELS[states], ACTIONS[actions], seed), **objective)
    found = fs.explain(solution, lines=5)
    assert_as_printed(found)
    assert found.loss == pytest.approx(abs(found.value - solution.value), abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_two_lines_are_the_best_of_all_thresholds(seed):
    solution = fs.solve(random_model(list(range(8)), list("xyz"), seed), discount=0.9)
    model, values = solution.model, []
    for limit, low, high in itertools.product(range(7), "xyz", "xyz"):
        lines = [f"if state <= {limit}: {low} (or the first allowed)", f"else: {high} (or the first allowed)"]
        table = {s: read(lines, s, model.allowed_actions(s)) for s in range(8)}
        values.append(fs.evaluate(model, table, discount=0.9).value)
    found = fs.explain(solution, lines=2, tolerance=0)
    assert min(found.losses.values()) == pytest.approx(solution.value - max(values), abs=1e-5)


def test_a_rule_that_would_wander_for_ever_is_mended():
    found = fs.explain(fs.domains.Maze())
    assert found.value == pytest.approx(0.95**13)
    assert_as_printed(found)


def position(state):
    return sum(state)


@pytest.mark.parametrize(
    "features", [{"position": sum}, [position], position, lambda s: {"position": sum(s)}]
)
def test_the_user_s_features(stock, features):
    found = fs.explain(stock, features)
    assert found.value == pytest.approx(6.11909, abs=1e-5)  # up to 19, at most 6
    assert_as_printed(found, lambda state: {"position": sum(state)})


def test_a_run_is_measured_against_its_own_policy():
    run = fs.learn(fs.domains.RecyclingRobot(), fs.agents.QLearning(), steps=2_000, seed=1)
    found = fs.explain(run)
    assert found.base.value == pytest.approx(run.evaluate().value) and found.loss == 0


def test_a_log_s_bins_are_asked_about_in_order():
    rng, size = np.random.default_rng(0), 4_000
    age, site, fix = rng.uniform(0, 10, size), rng.choice(["north", "south"], size), rng.random(size) < 0.5
    log = {"age": age, "site": site, "act": np.where(fix, "fix", "run"), "gain": np.where(fix, 4, 10 - age)}
    log |= {"unit": np.arange(size) // 20}
    fitted = fs.fit(
        pl.DataFrame(log),
        state=["age", "site"],
        action="act",
        reward="gain",
        unit="unit",
        bins={"age": [2, 4, 6, 8]},
    )
    found = fs.explain(fitted.improve(discount=0.5))
    assert found.lines == ["if age < 6: run", "else: fix"]
    assert any("fitted to the log" in note for note in found.notes)


def test_the_busiest_states_are_those_of_a_birth_and_death_chain():
    rates = [5, 5, 5] + [8] * 14
    shares = np.cumprod([1] + [5 / rate for rate in rates])
    shares /= shares.sum()
    frame = fs.explain(fs.domains.ControlledQueue()).busiest
    assert frame["share"].to_list() == pytest.approx(shares[frame["state"].to_numpy()])
    assert frame["cumulative"][-2] < 0.9 <= frame["cumulative"][-1]


@pytest.mark.parametrize("objective", [{"average": True}, {"discount": 0.8}, {"horizon": 5}])
def test_a_walk_agrees_with_the_exact_shares(objective, monkeypatch):
    solution = fs.solve(fs.domains.ControlledQueue(), **objective)
    policy = solution.policy.at(0)
    exact = walks.shares(policy, solution.objective)
    monkeypatch.setattr(walks, "_EXACT", 0)
    walked = walks.shares(policy, solution.objective, 1_000_000)
    assert exact.exact and not walked.exact
    assert walked.of_time == pytest.approx(exact.of_time, abs=0.01)


def test_with_no_time_one_rule_is_still_priced(stock):
    found = fs.explain(stock, seconds=1e-9)
    assert any("Time ran out" in note for note in found.notes)
    assert_as_printed(found)


def test_the_shortcuts_for_a_large_model_find_the_same_rule(stock, monkeypatch):
    monkeypatch.setattr(simplify, "_WORK", 0)
    monkeypatch.setattr(walks, "_EXACT", 0)
    monkeypatch.setattr("farsighted.analysis.trees._STATES", 120)
    found = fs.explain(stock)
    assert len(found.lines) == 2 and found.within_tolerance and not found.busiest_exact


def test_ctrl_c_keeps_the_best_rule_so_far(stock, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(simplify.Simplifier, "_polished", interrupt)
    with pytest.raises(fs.Interrupted) as stop:
        fs.explain(stock)
    assert "interrupted" in stop.value.solution.notes[-1]
    assert_as_printed(stop.value.solution)


def test_fields_of_states_that_differ_in_shape():
    states = [Site("a", 1), Site("b", 2), "end"]
    fields = state_fields(fs.MDP(np.eye(3)[:, None], np.zeros(3), states=states))
    assert fields["kind"].tolist() == ["a", "b", ""]
    np.testing.assert_array_equal(fields["stock"], [1, 2, np.nan])


def test_a_value_of_0_has_no_share():
    found = fs.explain(fs.MDP([[[1], [1]]], [[-1, 0]], discount=0.5))
    assert (found.lines, found.loss, found.loss_share) == (["always: 1"], 0, None)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"tolerance": -1}, "tolerance must be"),
        ({"lines": 0}, "lines must be"),
        ({"features": ["stock"]}, "features must be"),
        (
            {"features": {"cover": lambda s: 1 / s[0]}},
            r"'cover' raised ZeroDivisionError.* in state \(0, 0\)",
        ),
        ({"discount": 0.5}, "keeps its own objective"),
    ],
)
def test_bad_settings(stock, settings, complaint):
    with pytest.raises(fs.ModelError, match=complaint):
        fs.explain(stock, **settings)


def test_an_infinite_value_is_refused():
    with pytest.raises(fs.ModelError, match="value at the start is inf"):
        fs.explain(fs.MDP([[[1], [1]]], [[1, 2]], discount=1))
