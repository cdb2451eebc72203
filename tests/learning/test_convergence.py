"""Learners share no code with the solver, so each checks the other."""

from statistics import median

import gymnasium as gym
import numpy as np
import pytest
from learning_worlds import Walk, Workshop, random_model, river
from pytest import approx

import farsighted as fs
from farsighted import agents

FADING = agents.Linear(0.5, 0, 250_000)  # an on-policy learner values its own exploring, so that must end
AGENTS = [
    agents.QLearning(), agents.DoubleQLearning(), agents.WatkinsQ(), agents.ExpectedSarsa(epsilon=FADING),
    agents.Sarsa(epsilon=FADING), agents.MonteCarlo(epsilon=FADING), agents.ActorCritic(), agents.DynaQ(planning=2),
    agents.DynaQPlus(agents.Decay(), planning=2, curiosity=1e-5, memory=1e5), agents.PrioritizedSweeping(),
    agents.CertaintyEquivalence(), agents.TD(), agents.MonteCarloPrediction(),
]  # fmt: skip


@pytest.mark.parametrize("objective", [{"discount": 0.8}, {"average": True}], ids=["discounted", "average"])
@pytest.mark.parametrize("agent", AGENTS, ids=lambda agent: type(agent).__name__)
def test_a_learner_reaches_the_exact_answer(agent, objective):
    for model in [*map(random_model, range(3)), fs.from_problem(Workshop())]:
        run = fs.learn(model, agent, steps=300_000, seed=1, **objective)
        exact = fs.evaluate(model, "uniform", **objective) if agent.predicts else fs.solve(model, **objective)
        if "discount" in objective:
            assert run.values == approx(exact.values, rel=0.04)
        elif hasattr(agent, "rate_step"):
            assert run.reward_rate == approx(exact.value, rel=0.04)
        if agent.predicts:
            assert run.gap() < 0.1
        else:
            assert fs.evaluate(model, run.policy, **objective).value == approx(exact.value, rel=0.015)


@pytest.mark.parametrize("agent", [agents.QLearning(), agents.MonteCarlo()], ids=["QLearning", "MonteCarlo"])
def test_the_reward_rate_stays_steady_on_a_larger_table(agent):
    for problem in (fs.domains.ControlledQueue(), fs.domains.AccessControl()):
        run = fs.learn(fs.from_problem(problem), agent, steps=2_000_000, seed=0)
        assert run.reward_rate == approx(run.optimum.value, rel=0.5)
        assert run.gap() < 0.4 * run.optimum.value


def excess(model, steps, seeds=10, compile=None, **objective):
    runs, best = (
        fs.learn(model, steps=steps, seed=range(seeds), compile=compile, **objective),
        fs.solve(model, **objective),
    )
    return median(
        abs(fs.evaluate(best.model, run.policy, **objective).value / best.value - 1) for run in runs
    )


@pytest.mark.parametrize(("steps", "target"), [(100_000, 0.05), (1_000_000, 0.015)])
def test_the_default_on_lost_sales(steps, target):
    assert excess(fs.domains.LostSales(lead_time=2, penalty=9), steps, compile=True) < target


@pytest.mark.parametrize("name", ["Taxi-v4", "FrozenLake8x8-v1", "CliffWalking-v1"])
def test_the_default_on_toy_text(name):
    assert excess(fs.from_gymnasium(gym.make(name)), 200_000, discount=0.99) < 0.01


@pytest.mark.parametrize("objective", [{"discount": 0.99}, {"average": True}], ids=["discounted", "average"])
def test_the_default_is_not_held_by_a_small_reward_nearby(objective):
    assert excess(river(12), 30_000, 3, **objective) < 0.01


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_default_does_not_depend_on_the_unit(unit):
    assert excess(random_model(0, 20, unit=unit), 30_000, 3, discount=0.95) < 0.01


def test_the_default_with_no_discount():
    assert excess(fs.from_problem(fs.domains.Racetrack()), 100_000, 3) < 0.1
    assert excess(fs.from_gymnasium(gym.make("FrozenLake-v1")), 50_000, 3, discount=1) < 0.01


@pytest.mark.parametrize(
    "objective", [{"goal": 6}, {"horizon": 5, "goal": 6}, {"horizon": 3, "discount": 0.5}]
)
@pytest.mark.parametrize("listed", [False, True])
def test_goals_and_horizons(objective, listed):
    problem = fs.from_problem(Walk()) if listed else Walk()
    run, best = fs.learn(problem, steps=9_000, seed=0, **objective), fs.solve(problem, **objective)
    assert run.gap() < 0.1
    assert run.value_of(0) == approx(min(best.q(0).values()), rel=0.1)
    assert ("step" in run.to_frame().columns) == ("horizon" in objective)
    assert run.episodes["steps"].max() <= objective.get("horizon", np.inf)


def test_with_a_horizon_the_policy_depends_on_the_step():
    # Cash 1 now, or spend a step to move to where each step pays 1.8.
    model = fs.MDP([[[1, 0], [0, 1]], [[0, 1], [0, 1]]], [[1, 0], [1.8, 1.8]], start=0)
    run = fs.learn(model, horizon=4, steps=2_000, seed=0)
    assert [run.policy(0, step) for step in range(4)] == [1, 1, 0, 0]
    assert run.q(0) == approx({0: 1 + 3.6, 1: 5.4})


def test_a_predictor_values_the_policy_that_it_is_given():
    policy = {0: {"walk": 0.5, "run": 0.5}} | dict.fromkeys(range(1, 6), "walk")
    run = fs.learn(fs.from_problem(Walk()), agents.TD(policy), goal=6, steps=100_000, seed=0)
    assert run.value_of(2) == approx(4, abs=0.01)
    assert run.value_of(0) == approx((1 + 0.5 * 5 + 0.3 * 3) / 0.8, rel=0.03)


def test_a_predictors_policy_may_leave_out_what_it_never_reaches():
    run = fs.learn(river(), agents.TD({0: 0}), discount=0.5, steps=1_000, seed=0)
    assert run.value_of(0) == approx(0.01, rel=1e-3)
    with pytest.raises(fs.ModelError, match="no action for state 1"):
        fs.learn(river(), agents.TD({0: 1}), discount=0.5, steps=1_000, seed=0)
