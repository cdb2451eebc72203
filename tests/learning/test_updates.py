"""Each learner's update, worked out with small numbers; and its ways of exploring."""

import math
from collections import Counter

import pytest
from pytest import approx

import farsighted as fs
from farsighted.agents import (
    TD,
    ActorCritic,
    CertaintyEquivalence,
    Decay,
    DoubleQLearning,
    DynaQ,
    DynaQPlus,
    ExpectedSarsa,
    Linear,
    MonteCarlo,
    MonteCarloPrediction,
    PrioritizedSweeping,
    QLearning,
    Sarsa,
    WatkinsQ,
)  # fmt: skip

WIN = ("b", "x", 8, None, True)
STEP = ("a", "x", 1, "b")


def taught(agent, *steps, actions="xy", seed=0, **objective):
    learner = fs.Learner(agent, actions, seed=seed, **objective or {"discount": 0.5})
    for step in steps:
        learner.observe(*step)
    return learner


def test_q_learning():
    run = taught(QLearning(0.5), WIN, STEP).run
    assert run.q("b") == {"x": 4, "y": 0}
    assert run.q("a") == {"x": 0.5 * (1 + 0.5 * 4), "y": 0}


def test_costs_are_reported_as_costs():
    run = taught(QLearning(0.5, initial=10), WIN, STEP, discount=0.5, minimize=True).run
    assert run.q("b") == {"x": 9, "y": 10}
    assert run.q("a")["x"] == (10 + 1 + 0.5 * 9) / 2


def test_expected_sarsa():
    run = taught(ExpectedSarsa(0.5, epsilon=0.5), WIN, STEP).run
    assert run.q("a")["x"] == 0.5 * (1 + 0.5 * (0.75 * 4 + 0.25 * 0))


def test_double_q_learning_values_with_the_other_table():
    # The win puts 4 in one table. If that table learns next, the other says 0; if not, the other's pick is a toss-up.
    found = Counter(taught(DoubleQLearning(0.5), WIN, STEP, seed=seed).run.q("a")["x"] for seed in range(200))
    assert found.keys() == {0.5 * 1 / 2, 0.5 * (1 + 0.5 * 4) / 2}
    assert found[0.75] == approx(50, abs=25)


def test_sarsa_looks_ahead_to_the_action_that_it_then_takes():
    seen = set()
    for seed in range(20):
        learner = taught(Sarsa(0.5, epsilon=1), WIN, STEP, seed=seed)
        seen.add((learner.run.q("a")["x"], learner.act("b")))
    assert seen == {(1.5, "x"), (0.5, "y")}


@pytest.mark.parametrize("kind", [Sarsa, WatkinsQ])
def test_a_trace_passes_the_error_back(kind):
    run = taught(kind(0.5, trace_decay=0.5), STEP, WIN, actions="x").run
    assert run.q("a")["x"] == 0.5 * 1 + 0.5 * (0.5 * 0.5) * 8


def test_watkins_cuts_the_trace_when_it_explores():
    seen = set()
    for seed in range(20):
        learner = taught(WatkinsQ(0.5, epsilon=1, trace_decay=1), WIN, STEP, seed=seed)
        action = learner.act("b")
        learner.observe("b", action, 12, None, terminated=True)
        seen.add((action, learner.run.q("a")["x"]))
    assert seen == {("x", 1.5 + 0.5 * 0.5 * (12 - 4)), ("y", 1.5)}


@pytest.mark.parametrize("agent", [Sarsa(0.5, trace_decay=1), TD(trace_decay=1), MonteCarlo(), ActorCritic()])
@pytest.mark.parametrize("told", [True, False])
def test_credit_does_not_leak_into_an_episode_that_was_cut_off(agent, told):
    run = taught(agent, ("a", "x", 0, "c", False, told), WIN, actions="x").run
    assert run.value_of("a") == 0 < run.value_of("b")


@pytest.mark.parametrize(("first_visit", "expected"), [(True, 3.5), (False, (3.5 + 5) / 2)])
@pytest.mark.parametrize("kind", [MonteCarlo, MonteCarloPrediction])
def test_monte_carlo_averages_the_returns(kind, first_visit, expected):
    agent = kind(step_size=Decay(power=1), first_visit=first_visit)
    run = taught(agent, ("a", "x", 1, "a"), STEP, WIN, actions="x").run
    assert (run.value_of("a"), run.value_of("b")) == (expected, 8)


def test_td_lambda():
    run = taught(TD(step_size=0.5, trace_decay=0.5), STEP, WIN).run
    assert (run.value_of("a"), run.value_of("b")) == (0.5 + 0.5 * 0.25 * 8, 4)
    with pytest.raises(fs.Error, match="only predicts"):
        run.policy("a")


def test_actor_critic():
    learner = taught(ActorCritic(0.5, actor_step=math.log(3)), WIN)
    assert learner.run.q("b") == {"x": 4 + 4, "y": 4}  # the critic's value, plus the action's mean error
    assert shares(learner, "b")["x"] == approx(0.75, abs=0.03)  # the two preferences are now log 3 apart


def test_dyna_recalls_the_step():
    assert taught(DynaQ(0.5, planning=2), WIN).run.q("b")["x"] == 4 + 2 + 1


def test_dyna_plus_adds_a_bonus_for_the_time_since_a_try():
    run = taught(
        DynaQPlus(1.0, planning=50, curiosity=0.25), WIN, *[("c", "x", 0, None, True)] * 4, actions="x"
    ).run
    assert run.q("b")["x"] == 8 + 0.25 * math.sqrt(4)


def test_prioritized_sweeping_works_back_from_the_change():
    steps = ("z", "x", 0, "a"), STEP, WIN
    run = taught(PrioritizedSweeping(), *steps).run
    assert [run.value_of(state) for state in "zab"] == [2.5, 5, 8]
    assert taught(PrioritizedSweeping(planning=1), *steps).run.value_of("z") == 0.5


def test_certainty_equivalence_solves_the_counts():
    run = taught(CertaintyEquivalence(), STEP, WIN, ("a", "x", 3, "a"), actions="x").run
    assert run.value_of("a") == approx((2 + 0.25 * 8) / (1 - 0.25))


def test_average_reward_moves_the_rate_with_the_values():
    run = taught(QLearning(0.5, rate_step=0.25), ("a", "x", 8, "b"), ("b", "x", 3, "a"), average=True).run
    assert run.q("b")["x"] == 0.5 * (3 - 1 + 4)
    assert run.reward_rate == 0.25 * 4 + 0.25 * 3


@pytest.mark.parametrize(
    ("duration", "expected"),
    [
        (2, 1 + 0.25 * 8),
        (fs.Delay(time=1, flow=3), 1 + 3 * 0.5 / math.log(2) + 0.5 * 8),
        (fs.Delay(rate=math.log(2), flow=3), 1 + 1.5 / math.log(2) + 0.5 * 8),
    ],
)
def test_a_duration_is_discounted(duration, expected):
    learner = taught(QLearning(1.0), WIN)
    learner.observe(*STEP, duration=duration)
    assert learner.run.q("a")["x"] == approx(expected)


def test_the_target_uses_only_legal_actions():
    actions = {"a": "xy", "b": "x"}.get
    run = taught(
        QLearning(1.0), ("b", "x", -10, None, True), ("a", "x", 0, "b"), actions=actions, discount=0.9
    ).run
    assert run.q("a")["x"] == -9


def shares(learner, state, draws=5_000):
    counts = Counter(learner.act(state) for _ in range(draws))
    return {action: count / draws for action, count in counts.items()}


def test_epsilon_greedy_shares_ties():
    learner = taught(QLearning(1.0, epsilon=0.3), WIN, ("b", "z", 8, None, True), actions="xyz")
    assert shares(learner, "b") == approx({"x": 0.45, "y": 0.1, "z": 0.45}, abs=0.03)


def test_softmax():
    learner = taught(QLearning(1.0, epsilon=0, temperature=8 / math.log(3)), WIN, actions="xyz")
    assert shares(learner, "b") == approx({"x": 0.6, "y": 0.2, "z": 0.2}, abs=0.03)


@pytest.mark.parametrize(("bonus", "expected"), [(11.9, "x"), (12.0, "y")])
def test_a_bonus_favours_the_little_tried(bonus, expected):
    learner = taught(QLearning(1.0, epsilon=0, bonus=bonus), *[WIN] * 4)
    assert learner.act("b") == "y"
    learner.observe("b", "y", 0, None, True)
    # They tie where bonus * sqrt(log 6) * (1 - 1/2) is 8, at 11.95.
    assert learner.act("b") == expected


@pytest.mark.parametrize(
    ("schedule", "sizes"),
    [
        (Linear(0.5, 0.1, 2), [0.3, 0.1, 0.1]),
        (Decay(0.5, power=1), [0.5, 0.25, 0.5 / 3]),
        (Decay(0.5, power=2, scale=2, end=0.2), [0.5, 0.5 / 2.25, 0.2]),
        (Decay(0.5, power=1, per="step"), [0.25, 0.5 / 3, 0.125]),
    ],
)
def test_a_schedule_of_step_sizes(schedule, sizes):
    run = taught(QLearning(schedule), ("c", "x", 0, None, True), *[WIN] * 3).run
    assert run.q("b")["x"] == approx(8 * (1 - math.prod(1 - size for size in sizes)))


def test_a_schedule_of_epsilon():
    learner = taught(QLearning(1.0, epsilon=Linear(1, 0, 2)), WIN)
    assert shares(learner, "b")["y"] == approx(0.25, abs=0.03)
    learner.observe(*WIN)
    assert shares(learner, "b", 200) == {"x": 1}


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (("a", "z", 0, "b"), "has no action 'z'"),
        (("a", "x", math.nan, "b"), "nan"),
        (("a", "x", 0, {1}), "state"),
    ],
)
def test_a_bad_step_is_refused_and_changes_nothing(step, message):
    learner = taught(QLearning(0.5), WIN)
    with pytest.raises(fs.ModelError, match=message):
        learner.observe(*step)
    assert (learner.run.steps, learner.run.q("b")["x"]) == (1, 4)


@pytest.mark.parametrize(
    ("agent", "actions", "message"),
    [
        (QLearning, "x", r"Did you mean QLearning\(\)"),
        (QLearning(2), "x", "step_size must be a number from 0 to 1"),
        (QLearning(epsilon=Decay(per="episode")), "x", "per='visit' or 'step'"),
        (Sarsa(trace_decay=-1), "x", "trace_decay must be"),
        (None, 4, r"range\(4\)"),
    ],
)
def test_bad_settings_are_refused(agent, actions, message):
    with pytest.raises(fs.ModelError, match=message):
        fs.Learner(agent, actions, discount=0.9)
