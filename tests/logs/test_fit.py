"""From a log to a policy and its interval, against known models."""

import numpy as np
import polars as pl
import pytest
import sampled_logs as logs

import farsighted as fs
from farsighted.logs.markov import MarkovTest


def drawn(seed, units=200, **objective):
    rng = np.random.default_rng(seed)
    case = logs.garnet(rng, 6, 3, 3, 0.6, **objective or {"discount": 0.9})
    return case, logs.sampled(case, units, rng)


def table(*rows):
    return pl.DataFrame(rows, ["state", "action", "cost", "next_state"], orient="row")


def test_the_model_is_the_logged_frequencies():
    fit = fs.fit(table(*[("a", "x", 1.0, "a")] * 3, ("a", "x", 5.0, "b"), ("b", "y", 2.0, "a")))
    assert fit.counts.rows() == [("a", "x", "a", 3, 1.0), ("a", "x", "b", 1, 5.0), ("b", "y", "a", 1, 2.0)]
    assert fs.solve(fit.model, average=True).value == pytest.approx((3 + 5 + 2) / 5)
    assert fit.model.objective.minimize and fit.model.allowed_actions("b") == ["y"]


def test_a_pair_that_never_occurs_is_never_recommended():
    """As a free self-loop, waiting while broken would cost nothing."""
    steps = (
        [("ok", "wait", 0.0, "ok")] * 90
        + [("ok", "wait", 0.0, "broken")] * 30
        + [("broken", "fix", 60.0, "ok")] * 30
    )
    fit = fs.fit(table(*steps))
    better = fit.improve(average=True)
    assert (better.policy("broken"), better.policy("ok"), better.policy("never logged")) == (
        "fix",
        "wait",
        None,
    )
    assert better.value == pytest.approx(12, rel=0.4) and better.gain == 0
    assert better.confidence("ok") is None
    with pytest.raises(
        fs.ModelError,
        match="does not cover this policy: it takes 'wait', which was never logged, in state 'broken'",
    ):
        fit.evaluate(lambda state: "wait", average=True)


def test_a_state_where_the_log_stops_is_no_free_ending():
    steps = [("ok", "run", 1.0, "ok")] * 200 + [("ok", "push", 2.0, "ok")] * 20 + [("ok", "push", 2.0, "odd")]
    fit = fs.fit(table(*steps))
    assert (
        fs.solve(fit.model, discount=0.999).policy("ok") == fit.improve(discount=0.999).policy("ok") == "run"
    )


@pytest.mark.parametrize(
    "objective", [{"discount": 0.9}, {"average": True}, {"discount": 0.8, "minimize": True}]
)
def test_with_ample_data_it_finds_nearly_all_of_the_gain(objective):
    case, log = drawn(1, 3_000, **objective)
    better, sign = fs.fit(log).improve(**objective), case.model.objective.sign
    (value, practice), best = (
        logs.truth(case, log, better.policy),
        logs.truth(case, log, fs.solve(case.model).policy)[0],
    )
    assert (value - practice) / (best - practice) > 0.95
    assert (better.value, better.practice) == pytest.approx((value, practice), abs=0.25)
    assert better.gain == pytest.approx(sign * (better.value - better.practice)) and better.gain > 0


def test_intervals_cover_and_are_not_vacuous():
    """At 95%, over 16 misses in 120 has a chance below 1 in 10,000."""
    misses, errors, widths = 0, [], []
    for seed in range(120):
        case, log = drawn(seed, 100)
        better = fs.fit(log).improve(discount=0.9)
        if better.interval is not None:
            gain = np.subtract(*logs.truth(case, log, better.policy))
            misses += not better.interval[0] <= gain <= better.interval[1]
            errors.append(better.gain - gain)
            widths.append(np.diff(better.interval)[0] / 3.92)
    assert misses <= 16 and len(errors) > 100
    assert 0.75 < np.mean(widths) / np.std(errors) < 1.7


def test_where_no_action_matters_it_keeps_to_the_usual_and_claims_nothing():
    """Solving the fitted model, and scoring it there, finds a gain on every such log."""
    claims, flattered, changes = [], [], 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        model = fs.MDP(np.full((10, 3, 10), 0.1), rng.random(10), discount=0.9)
        fit = fs.fit(logs.sampled(logs.Case(model, np.tile([0.7, 0.15, 0.15], (10, 1)), 25, 1.0), 60, rng))
        better = fit.improve(discount=0.9)
        claims.append(better.gain)
        flattered.append(
            fs.solve(fit.model, discount=0.9).value - fs.evaluate(fit.model, fit.practice, discount=0.9).value
        )
        changes += len(better.changes)
    assert abs(np.mean(claims)) < 0.25 < 1 < np.mean(flattered)
    assert changes < 30  # of 300


def test_the_interval_resamples_whole_units():
    """Each unit has its own effect of the action, so there are 40 pieces of evidence, not 8,000."""
    rng, unit = np.random.default_rng(0), np.repeat(np.arange(40), 200)
    action = (rng.random(len(unit)) < 0.7).astype(int)
    log = pl.DataFrame(
        {
            "unit": unit,
            "state": 0,
            "action": action,
            "reward": action * rng.normal(5, 1, 40)[unit] + rng.normal(0, 1, len(unit)),
            "next_state": 0,
        }
    )
    fit = fs.fit(log)
    fit.markov = MarkovTest(None)  # for units that differ are a fault that it may well find
    low, high = fit.improve(average=True).interval
    assert 0.5 < (high - low) / (2 * 2.09 * 0.3 / 20**0.5) < 2.5


def test_a_wrong_state_withholds_the_interval():
    rng = np.random.default_rng(0)
    better = fs.fit(logs.sampled(logs.machine(rng), 300, rng, wrong=0.25)).improve(
        average=True, minimize=True
    )
    assert better.markov.rejected and better.interval is None
    assert better.headline.startswith("The estimate cannot be trusted")
    assert "previous state" in str(better) and "records whatever drove the decisions" in str(better)


def test_the_order_of_the_rows_changes_nothing():
    log = drawn(2)[1]
    one, other = (
        fs.fit(rows).improve(discount=0.9) for rows in (log, log.sample(fraction=1, shuffle=True, seed=1))
    )
    assert (one.gain, one.interval) == (other.gain, other.interval) and one.to_frame().equals(
        other.to_frame()
    )


def test_durations_change_which_action_is_best():
    """A slow job pays 3 in 4 hours, and a quick one 1 in 1. Practice takes three slow for each two quick."""
    rng = np.random.default_rng(0)
    slow = rng.random(4_000) < 0.6
    log = pl.DataFrame(
        {
            "state": "free",
            "action": np.where(slow, "slow", "quick"),
            "reward": 1.0 + 2 * slow,
            "hours": 1.0 + 3 * slow,
            "next_state": "free",
        }
    )
    assert fs.fit(log, others=[]).improve(average=True).policy("free") == "slow"
    better = fs.fit(log, duration="hours").improve(average=True)
    assert (better.policy("free"), better.value) == ("quick", pytest.approx(1))
    assert better.gain == pytest.approx(1 - 2.2 / 2.8, abs=0.015)
    assert np.diff(better.interval)[0] == pytest.approx(
        3.92 * (0.24 / 2_000) ** 0.5 / 2.8**2, rel=0.35
    )  # delta method
    value = fs.fit(log, duration="hours").evaluate({"free": "slow"}, discount=0.9).value
    assert value == pytest.approx(3 / (1 - 0.9**4))


def test_confidence_is_that_of_a_comparison_of_two_means():
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(2, 400))
    costs = (
        (noise - noise.mean(1, keepdims=True)) / noise.std(1, keepdims=True) + [[0], [(2 / 400) ** 0.5]]
    ).ravel()
    better = fs.fit(
        table(*zip(["s"] * 800, np.repeat(["a", "b"], 400).tolist(), costs, ["s"] * 800, strict=True))
    ).improve(discount=0.5)
    assert better.confidence("s") == pytest.approx(0.841 if better.policy("s") == "a" else 0.159, abs=0.005)


@pytest.mark.parametrize("objective", [{"discount": 0.9}, {"average": True}])
def test_another_policy_is_scored_in_both_ways(objective):
    misses, scored = np.zeros(3), 0
    for seed in range(40):
        case, log = drawn(seed, **objective)
        policy = np.arange(6) % 3
        score, (value, practice) = (
            fs.fit(log).evaluate(policy, **objective),
            logs.truth(case, log, policy.__getitem__),
        )
        assert (score.value, score.robust) == pytest.approx((value, value), abs=0.25 * practice)
        if score.interval is not None:
            pairs = (
                (score.interval, value - practice),
                (score.value_interval, value),
                (score.robust_interval, value),
            )
            misses, scored = misses + [not low <= true <= high for (low, high), true in pairs], scored + 1
    assert scored > 30 and misses.max() <= 9


def test_a_policy_solved_on_the_log_gets_no_interval_from_it():
    fit = fs.fit(drawn(3)[1])
    score = fit.evaluate(fs.solve(fit.model, discount=0.9), discount=0.9)
    assert score.interval is score.robust_interval is None and "flatters" in str(score)
    assert fit.evaluate(fit.practice, discount=0.9).gain == pytest.approx(0, abs=1e-6)


def test_episodes_with_their_ends_left_to_be_found():
    rng = np.random.default_rng(0)
    case = logs.maze(rng)
    log = logs.sampled(case, 500, rng)
    better = fs.fit(log).improve(discount=1)
    assert better.gain == pytest.approx(np.subtract(*logs.truth(case, log, better.policy)), rel=0.15)


def test_sepsis_claims_hold_on_a_small_log(shared):
    case = logs.sepsis(shared / "data" / "tables" / "icu_sepsis")
    log = logs.sampled(case, 1_000, np.random.default_rng(0))
    fit = fs.fit(log, terminal=[713, 714])
    better = fit.improve(discount=1)
    assert fs.solve(fit.model, discount=1).value > 0.9  # beyond the true optimum of 0.875
    assert better.value == pytest.approx(logs.truth(case, log, better.policy)[0], abs=0.08)


@pytest.mark.parametrize("label", ["=1+1", "+SUM(A1)", "@x", "-2+3", "007"])
@pytest.mark.parametrize("name", ["policy.csv", "policy.xlsx"])
def test_labels_stay_text_and_read_back(tmp_path, label, name):
    fit = fs.fit(table(*[(label, label, 1.0, "b"), ("b", "go", 1.0, label)] * 20))
    fs.save(fit.improve(discount=0.5), tmp_path / name)
    assert fs.load_policy(tmp_path / name, fit.model)(label) == label
    if name.endswith("csv") and label != "007":
        assert f"\n{label}" not in (tmp_path / name).read_text()


@pytest.mark.parametrize(
    ("change", "objective", "message"),
    [
        (lambda log: log, {}, "No objective"),
        (lambda log: log, {"horizon": 5}, "takes no horizon"),
        (lambda log: log, {"discount": 1}, "no limit"),
        (lambda log: log.drop("reward"), {"discount": 0.9}, "no rewards"),
        (
            lambda log: log.drop("next_state").with_columns(state=pl.int_range(pl.len())),
            {"discount": 0.9},
            "met again",
        ),
    ],
)
def test_what_cannot_be_answered_says_why(change, objective, message):
    with pytest.raises(fs.ModelError, match=message):
        fs.fit(change(drawn(0, 20)[1])).improve(**objective)


@pytest.mark.parametrize("rows", [1, 2, 3, 7])
def test_a_tiny_log_gives_a_policy_and_no_interval(rows):
    better = fs.fit(table(*[("a", "x", 1.0, "a")] * rows)).improve(discount=0.5)
    assert better.policy("a") == "x" and better.interval is None and better.notes


@pytest.mark.parametrize("form", ["dict", "misspelt", "function", "file"])
def test_a_state_that_a_policy_leaves_out_does_not_get_the_first_action(form, tmp_path):
    fit = fs.fit(table(*[(s, a, float(a == "y"), t) for s, t in ("ab", "ba") for a in "xy"] * 20))
    (tmp_path / "policy.csv").write_text("state,action\na,y\n")
    policy = {
        "dict": {"a": "y"},
        "misspelt": {"a": "y", "bb": "y"},
        "function": lambda state: "y" if state == "a" else None,
        "file": tmp_path / "policy.csv",
    }[form]
    with pytest.raises(fs.ModelError, match="it has no action in state 'b'"):
        fit.evaluate(policy, average=True)


def test_a_policy_cannot_take_two_actions_in_one_bin():
    log = table(*[(s, a, 1.0, t) for s, t in ((1, 9), (9, 1)) for a in "xy"] * 20)
    fit = fs.fit(log, bins={"state": [5]})
    assert fit.evaluate({1: "x", 2: "x", 9: "y"}, average=True).value == pytest.approx(1)
    with pytest.raises(fs.ModelError, match="both 'x' and 'y' for the log's state 'under 5'"):
        fit.evaluate({1: "x", 2: "y", 9: "y"}, average=True)
