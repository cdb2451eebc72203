"""Simulation against closed forms and the exact solver."""

import math
import random
import signal

import numpy as np
import pytest

import farsighted as fs


class Walk(fs.Problem):
    """On the whole numbers from 0 up, with no cap."""

    up: float = 0.3
    noise: float = 0.0
    minimize = True

    def start(self, rng):
        return 3

    def actions(self, s):
        return ["go", "rest", "leap"]

    def step(self, s, action, rng):
        cost = s + rng.normal(0, self.noise) if self.noise else s
        if action == "go":
            return (s + 1 if rng.bernoulli(self.up) else max(s - 1, 0)), cost
        return s + 5 * (action == "leap"), cost


def walk(step):
    return type("Odd", (Walk,), {"step": lambda self, s, action, rng: step(s, rng)})()


def go(s):
    return "go"


def mixed_model():
    rng = np.random.default_rng(1)
    P = rng.dirichlet(np.ones(5), (5, 2))
    return fs.MDP(P, rng.exponential(1, P.shape), start=0), rng.dirichlet(np.ones(2), 5)


def covered(truth, estimates):
    return np.mean([low <= truth <= high for low, high in (estimate.interval for estimate in estimates)])


@pytest.mark.parametrize(
    "objective", [{"discount": 0.4}, {"goal": 4}, {"horizon": 4}, {"goal": 4, "discount": 0.9}], ids=str
)
def test_intervals_cover_the_exact_value_about_95_times_in_100(objective):
    model, policy = mixed_model()
    truth = fs.evaluate(model, policy, **objective).value
    estimates = [fs.evaluate(model, policy, episodes=25, seed=seed, **objective) for seed in range(200)]
    assert 0.9 <= covered(truth, estimates) <= 0.99  # three standard errors below
    values = [estimate.value for estimate in estimates]
    assert abs(np.mean(values) - truth) < 3.5 * np.std(values) / math.sqrt(200)


def test_intervals_for_an_average_allow_for_autocorrelation_and_a_bad_start():
    sticky = walk(lambda s, rng: (3 - s if rng.bernoulli(0.03) else s, s))
    estimates = [fs.evaluate(sticky, go, average=True, steps=4000, seed=seed) for seed in range(120)]
    assert covered(1.5, estimates) >= 0.89
    assert np.median([high - low for low, high in (estimate.bounds for estimate in estimates)]) < 0.9
    assert {estimate.steps for estimate in estimates} == {4000}


def test_an_average_sees_every_recurrent_class():
    fork = walk(lambda s, rng: (rng.choice([0, 10]) if s == 3 else s, s))
    estimates = [
        fs.evaluate(fork, go, average=True, episodes=30, steps=300, seed=seed) for seed in range(100)
    ]
    assert covered(5, estimates) >= 0.89


def test_an_average_copes_with_a_period_an_end_and_a_drift():
    cycle = walk(lambda s, rng: ((s + 1) % 7, s))
    assert covered(3, [fs.evaluate(cycle, go, average=True, steps=1000, seed=s) for s in range(40)]) >= 0.85
    ends = fs.MDP([[[0.9, 0.1]], [[0, 1]]], [[5], [0]], terminal=[1], start=0)
    assert fs.evaluate(ends, "uniform", average=True, steps=5000).value == 0
    drifts = fs.evaluate(Walk(up=0.7), go, average=True, steps=20_000)
    assert drifts.bounds == (-math.inf, math.inf) and not drifts.converged and "drifting" in drifts.notes[-1]


@pytest.mark.parametrize(
    ("duration", "length", "kept"),
    [
        (fs.Delay(time=2, flow=3), (1 - 0.8**2) / -math.log(0.8), 0.8**2),
        (fs.Delay(rate=0.5, flow=3), 1 / (0.5 - math.log(0.8)), 0.5 / (0.5 - math.log(0.8))),
    ],
)
def test_durations_and_flows(duration, length, kept):
    problem = walk(lambda s, rng: (s, 1, duration))
    for form in (problem, fs.from_problem(problem)):
        discounted = fs.evaluate(form, go, discount=0.8, episodes=50).value
        assert discounted == pytest.approx((1 + 3 * length) / (1 - kept), rel=1e-5)
        assert fs.evaluate(form, go, average=True, steps=1000).value == pytest.approx(1 / 2 + 3)


def test_cutting_a_discounted_episode_short_leaves_no_bias():
    late = walk(lambda s, rng: (s + 1, 2.0**22 * (s == 25)))  # where the weight is down to 2**-22
    low, high = fs.evaluate(late, go, discount=0.5, episodes=3000).bounds
    assert 0.8 < low < 1 < high < 1.2


def test_every_form_of_policy_gives_the_same():
    model, _ = mixed_model()
    best = fs.solve(model, discount=0.5)
    table = {s: best.policy(s) for s in model.states}
    forms = [best, best.policy, table, table.get, best.policy.to_array(), np.eye(2)[best.policy.to_array()]]
    assert len({fs.evaluate(model, form, discount=0.5, episodes=20).value for form in forms}) == 1
    plan = fs.solve(model, horizon=3)
    for form in (plan, lambda s, step: plan.policy(s, step), plan.policy.to_array()):
        assert fs.evaluate(model, form, horizon=3, episodes=3000).value == pytest.approx(plan.value, rel=0.04)
    truth = fs.evaluate(model, "uniform", horizon=3).value
    assert fs.evaluate(model, "uniform", horizon=3, episodes=3000).value == pytest.approx(truth, rel=0.04)


def test_state_and_action_values():
    model, policy = mixed_model()
    exact, found = fs.evaluate(model, policy, goal=4), fs.evaluate(model, policy, goal=4, episodes=6000)
    assert found.values == pytest.approx(exact.values, rel=0.08)
    assert found.value_of(0) == pytest.approx(found.value)
    assert found.q(1, episodes=4000) == pytest.approx(exact.q(1), rel=0.08)
    with pytest.raises(fs.Error, match="no values"):
        _ = fs.evaluate(model, policy, average=True, steps=100).values


def test_the_seed_fixes_the_result():
    values = [fs.evaluate(Walk(), "uniform", horizon=9, episodes=500, seed=s).value for s in (1, 1, 2)]
    assert values[0] == values[1] != values[2]


def test_it_simulates_by_itself_when_a_draw_is_continuous():
    found = fs.evaluate(Walk(noise=1), lambda s: "rest", horizon=2)
    assert not found.proved and found.method == "simulation" and "continuous draw" in found.notes[0]
    assert found.value == pytest.approx(6, abs=0.05)


def test_it_proves_a_policy_that_reaches_few_of_endless_states():
    for policy in (lambda s: "go" if s < 4 else "rest", {s: "go" if s < 4 else "rest" for s in range(99)}):
        found = fs.evaluate(Walk(), policy, average=True, max_states=100)
        assert found.proved and found.value == pytest.approx(4) and len(found.states) == 5
    assert not fs.evaluate(Walk(), go, horizon=2, max_states=100).proved


def test_an_episode_that_does_not_end_is_never_a_quiet_number(monkeypatch):
    assert fs.evaluate(Walk(), lambda s: "rest", goal=0, episodes=5).bounds == (math.inf, math.inf)
    assert fs.evaluate(Walk(), lambda s: "rest", discount=1, episodes=5).value == math.inf
    assert fs.evaluate(Walk(up=0), go, discount=1, episodes=5).value == 3 + 2 + 1  # then free for ever
    pit = fs.MDP([[[0, 0.5, 0.5]], [[0, 1, 0]], [[0, 0, 1]]], [1, 0, 0], terminal=[1, 2], start=0)
    assert fs.evaluate(pit, "uniform", goal=1, episodes=50).value == -math.inf
    monkeypatch.setattr("farsighted.verbs.simulation.LONGEST", 5000)
    with pytest.raises(fs.Error, match="had not ended after 5,000 steps"):
        fs.evaluate(Walk(up=1), go, goal=0, episodes=5)


def test_a_rare_way_out_is_not_taken_for_a_trap():
    slow = walk(lambda s, rng: (0 if rng.bernoulli(0.001) else s, 1))
    assert fs.evaluate(slow, go, goal=0, episodes=100).value == pytest.approx(1000, rel=0.3)


@pytest.mark.parametrize("objective", [{"horizon": 5}, {"average": True}], ids=str)
def test_ctrl_c_keeps_the_work_so_far(objective):
    calls = iter(range(10**9))

    def policy(s):
        if next(calls) == 60_000:
            signal.raise_signal(signal.SIGINT)
        return "rest"

    with pytest.raises(fs.Interrupted) as stop:
        fs.evaluate(Walk(), policy, steps=10**9, **objective)
    found = stop.value.solution
    assert found.value == 3 * objective.get("horizon", 1) and not found.converged


def test_no_time_gives_no_claim():
    found = fs.evaluate(Walk(), go, horizon=5, episodes=10**9, seconds=0)
    assert found.bounds == (-math.inf, math.inf) and not found.converged


@pytest.mark.parametrize(
    ("problem", "policy", "message"),
    [
        (Walk(), lambda s: "fly", "takes 'fly' in state 3, whose actions are 'go', 'rest', 'leap'"),
        (Walk(), {}, "no action for state 3"),
        (Walk(), lambda s: {"go": 0.5}, "sum to 1"),
        (Walk(), lambda s: 1 / 0, "raised ZeroDivisionError"),
        (Walk(), lambda s: random.choice(["go", "rest"]), "must come from `rng`"),
        (walk(lambda s, rng: (s, np.random.random())), go, "must come from `rng`"),  # noqa: NPY002
        (walk(lambda s, rng: (s, math.nan)), go, "in state 3 with action 'go': the reward is nan"),
        (walk(lambda s, rng: ([s], 0)), go, "must be hashable"),
    ],
)
def test_faults_are_explained(problem, policy, message):
    with pytest.raises(fs.ModelError, match=message):
        fs.evaluate(problem, policy, horizon=3, episodes=2)


def test_an_environment_with_no_table_runs_past_its_time_limit():
    gymnasium = pytest.importorskip("gymnasium")

    class Steady(gymnasium.Env):
        observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(2, start=10)

        def reset(self, *, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 0, action - 10, False, False, {}

    env = gymnasium.wrappers.TimeLimit(Steady(), 5)
    for policy in (lambda s: 11, np.array([1]), np.array([[0.0, 1.0]])):
        assert fs.evaluate(env, policy, discount=0.9, episodes=20).value == pytest.approx(10, rel=1e-5)
    assert fs.evaluate(env, "uniform", average=True, steps=5000).value == pytest.approx(0.5, abs=0.03)
    with pytest.raises(fs.ModelError, match="takes 1 in state 0"):
        fs.evaluate(env, lambda s: 1, discount=0.9)
    pole = gymnasium.make("CartPole-v1")
    first, again = (fs.evaluate(pole, "uniform", discount=1, episodes=300) for _ in range(2))
    assert first.value == again.value == pytest.approx(22.2, abs=2.5)
    assert fs.evaluate(gymnasium.make("Pendulum-v1"), lambda s: [0.0], horizon=5, episodes=3).value < 0
