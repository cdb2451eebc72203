import copy
import math
import warnings
from typing import NamedTuple

import numpy as np
import pytest

import farsighted as fs

gymnasium = pytest.importorskip("gymnasium")
check_env = pytest.importorskip("gymnasium.utils.env_checker").check_env


class Shop(fs.Problem):
    minimize = True
    horizon = 4

    def start(self, rng):
        return rng.integers(3)

    def actions(self, stock):
        return range(5 - stock)

    def step(self, stock, order, rng):
        demand = rng.poisson(2)
        return max(stock + order - demand, 0), order + 3 * max(demand - stock - order, 0)


class Ball(NamedTuple):
    height: float
    mode: str


class Drift(fs.Problem):
    def start(self, rng):
        return Ball(rng.uniform(1, 2), "up")

    def actions(self, s):
        return ["up", "down"] if s.height < 2 else ["down"]

    def step(self, s, mode, rng):
        height = s.height + rng.normal(1 if mode == "up" else -1)
        return Ball(height, mode) if height > 0 else None, -1

    def terminal(self, s):
        return s is None


class Count(fs.Problem):
    def start(self, rng):
        return 0

    def actions(self, s):
        return [1]

    def step(self, s, action, rng):
        return s + action, 1


class Wait(Count):
    discount = 0.5

    def step(self, s, action, rng):
        return s + 1, 1, fs.Delay(rate=2, flow=3) if s else 0.5

    def terminal(self, s):
        return s == 3


def coin():
    P = [[[0.7, 0.3], [0, 1]], [[0, 1], [0, 1]]]
    R = [[[1, 5], [0, 2]], [[0, 0], [0, 0]]]
    return fs.MDP(P, R, states=["on", "off"], actions=["toss", "stop"], terminal=["off"], discount=0.9)


def check_mean(env, act, exact, episodes=2000):
    returns = []
    env.reset(seed=0)
    for _ in range(episodes):
        (_, info), total, time, step, over = env.reset(), 0.0, 0.0, 0, False
        while not over:
            action = env.actions.index(act(info["state"], step)) if info["action_mask"].any() else 0
            _, reward, over, truncated, info = env.step(action)
            total, time, step = total + env.objective.factor**time * reward, time + info["duration"], step + 1
            assert not truncated and not info["illegal"]
        returns.append(total)
    assert abs(np.mean(returns) - exact) < 5 * np.std(returns) / math.sqrt(episodes)


@pytest.mark.parametrize(
    "make",
    [Shop, Drift, Wait, coin, fs.domains.Gridworld, lambda: fs.games.TicTacToe().against("uniform", "O")],
)
@pytest.mark.parametrize("box", [False, True])
def test_gymnasiums_checker_has_no_complaint(make, box):
    env = fs.to_gymnasium(make(), box=box, max_episode_steps=50)
    assert isinstance(env.observation_space, gymnasium.spaces.Box) == (box or make is Drift)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env)


@pytest.mark.parametrize("finite", [False, True])
@pytest.mark.parametrize("make", [Shop, Wait])
def test_returns_agree_with_the_exact_model(make, finite):
    best = fs.solve(make())
    env = fs.to_gymnasium(best.model if finite else make())
    check_mean(env, best.policy, -best.value if make is Shop else best.value)


def test_durations_agree_with_the_closed_form():
    kept, flow = 2 / (2 + math.log(2)), 3 / (2 + math.log(2))
    exact = 1 + 0.5**0.5 * (1 + flow) * (1 + kept)
    check_mean(fs.to_gymnasium(Wait(), box=True), lambda state, step: 1, exact)


def test_a_models_own_rewards_and_start():
    env = fs.to_gymnasium(coin())
    check_mean(env, lambda state, step: "toss", 0.5 * (0.7 + 0.3 * 5) / (1 - 0.9 * 0.7))
    assert {(env.reset(), env.step(0)[1])[1] for _ in range(200)} == {0, 1, 5}


def test_a_seed_or_a_copy_repeats_the_run():
    env = fs.to_gymnasium(Shop(), horizon=30)

    def rewards(env):
        return [env.step(0)[1] for _ in range(20)]

    env.reset(seed=3)
    twin, first = copy.deepcopy(env), rewards(env)
    env.reset(seed=3)
    assert rewards(env) == first == rewards(twin) and len(set(first)) > 2


def test_a_horizon_is_observed_and_terminates_but_a_time_limit_truncates():
    env = fs.to_gymnasium(Shop())
    env.reset(seed=0)
    for step in range(1, 5):
        observation, _, terminated, truncated, info = env.step(0)
        assert divmod(observation, env.model.n_states) == (step, env.model.states.index(info["state"]))
        assert (terminated, truncated) == (step == 4, False)
    env = fs.to_gymnasium(Shop(), max_episode_steps=2)
    env.reset()
    assert [env.step(0)[2:4] for _ in range(2)] == [(False, False), (False, True)]


def test_endless_states_become_a_box_and_a_goal_terminates():
    env = fs.to_gymnasium(Count(), goal=2, horizon=9, max_states=100)
    assert env.model is None and env.reset()[0].tolist() == [0, 0]
    steps = [env.step(0) for _ in range(3)]
    assert [(o.tolist(), r, over) for o, r, over, _, _ in steps] == [
        ([1, 1], 1, False),
        ([2, 2], 1, True),
        ([2, 2], 0, True),
    ]


def test_features_and_actions_may_be_given():
    env = fs.to_gymnasium(Count(), features=lambda s: [s, s * s], actions=[7, 1])
    assert env.reset()[1]["action_mask"].tolist() == [0, 1]
    assert [env.step(1)[0].tolist() for _ in range(2)] == [[1, 1], [2, 4]]
    env = fs.to_gymnasium(Shop(), actions=[0])
    with pytest.warns(UserWarning, match="Some actions cannot be taken"):
        env.reset()


def test_an_illegal_action_becomes_the_first_legal_one():
    model = fs.from_problem(Shop()).starting_at(2)
    env = fs.to_gymnasium(model)
    assert env.reset(seed=0)[1]["action_mask"].tolist() == [1, 1, 1, 0, 0]
    wrong = env.step(4)
    env.reset(seed=0)
    assert wrong[:4] == env.step(0)[:4] and wrong[4]["illegal"] and wrong[4]["action"] == 0
    env = fs.to_gymnasium(model, strict=True)
    env.reset()
    with pytest.raises(fs.Error, match="not allowed in state 2"):
        env.step(4)


def test_it_runs_in_a_vector():
    envs = gymnasium.vector.SyncVectorEnv([lambda: fs.to_gymnasium(Drift())] * 2)
    envs.reset(seed=0)
    for _ in range(30):
        assert envs.step(envs.action_space.sample())[4]["action_mask"].shape == (2, 2)


def test_mistakes_are_named():
    env = fs.to_gymnasium(Shop())
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
    env.reset()
    for action in (5, -1, 0.5, "up"):
        with pytest.raises(fs.Error, match="must be a whole number in Discrete"):
            env.step(action)
    for problem, options, message in [
        (Shop, {}, "needs an fs.Problem"),
        (Shop(), {"max_episode_steps": 0}, "max_episode_steps must be"),
        (Shop(), {"goal": 17}, "no state 17"),
        (Count(), {"features": lambda s: [0] * s}, "same count of numbers"),
    ]:
        with pytest.raises(fs.ModelError, match=message):
            fs.to_gymnasium(problem, **options)
