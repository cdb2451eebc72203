"""The default learner for continuous states, and the 1983 pole balancer."""

import math
import random

import gymnasium as gym
import numpy as np
import pytest

import farsighted as fs
from farsighted.agents import AdaptiveCritic, FittedQ


def mean_return(env, policy, episodes):
    total = 0.0
    for episode in range(episodes):
        observation, over = env.reset(seed=episode)[0], False
        while not over:
            observation, reward, terminated, truncated, _ = env.step(policy(observation))
            total, over = total + reward, terminated or truncated
    return total / episodes


def test_the_default_learns_cart_pole_whatever_its_units():
    """A random policy lasts 22 steps, and the best 500."""
    stretch, shift = np.array([1e4, 1e-3, 1, 50]), np.array([1e6, 0, -300, 7])
    space = gym.spaces.Box(-np.inf, np.inf, (4,), np.float64)
    odd = gym.wrappers.TransformObservation(
        gym.make("CartPole-v1"), lambda seen: seen * stretch + shift, space
    )
    run = fs.learn(
        gym.wrappers.TransformReward(odd, lambda reward: reward * 1e-5), discount=0.99, steps=20_000, seed=0
    )
    assert isinstance(run.agent, FittedQ)
    assert mean_return(odd, run.policy, 5) > 300


class Aim(fs.Problem):
    """Pay |x - action| each day, with a fresh x. The best is to take the nearer action, at 1/4 a day."""

    minimize = True

    def start(self, rng):
        return rng.random()

    def actions(self, x):
        return [0, 1]

    def step(self, x, action, rng):
        return rng.random(), abs(x - action)


def test_its_values_are_those_of_the_closed_form():
    run = fs.learn(Aim(), discount=0.5, steps=6_000, seed=0, compile=False)
    for x in (0.1, 0.3, 0.8):
        assert run.q(x) == pytest.approx({0: x + 0.25, 1: 1 - x + 0.25}, abs=0.1)


@pytest.mark.parametrize("objective", [{"average": True}, {"discount": 0.9999, "episode_steps": 10**9}])
def test_it_learns_where_no_episode_ever_ends(objective):
    run = fs.learn(Aim(), steps=8_000, seed=0, compile=False, **objective)
    assert [run.policy(x) for x in (0.05, 0.2, 0.8, 0.95)] == [0, 0, 1, 1]


def test_a_trial_that_cannot_be_bettered_is_left_alone():
    """Nearly every seed balances within 100 trials, so that all of three fail about once in 100,000."""
    for seed in range(3):
        run = fs.learn(
            fs.domains.Pole(), episodes=100, steps=40_000, episode_steps=10**5, seed=seed, compile=False
        )
        if run.steps - run.episodes["steps"].sum() > 10_000:
            break
    else:
        pytest.fail("no seed was still balancing")
    assert fs.evaluate(fs.domains.Pole(), run.policy, horizon=10_000, discount=1, episodes=2).value == 0


def test_the_1983_updates_are_those_of_the_paper():
    """Against its equations in plain Python, with dense traces, on the same actions."""
    pole, rng = fs.domains.Pole(), random.Random(0)
    learner = fs.Learner(AdaptiveCritic(values=fs.agents.Boxes(pole.state_boxes)), [-1, 1], discount=0.99)
    w, v, e, xbar = np.zeros((4, 162))
    state, met = pole.start(None), {}

    def box(state):
        sides = [np.searchsorted(cuts, x, "right") for cuts, x in zip(pole.state_boxes, state, strict=True)]
        return np.ravel_multi_index(sides, (3, 3, 6, 3))

    for _ in range(1_500):
        push, here = rng.choice([-1, 1]), box(state)
        met[here] = state
        e[here] += 0.1 * push / 2
        xbar[here] += 0.2
        after, reward = pole.step(state, push, None)
        failed = pole.terminal(after)
        learner.observe(state, push, reward, after, failed)
        signal = reward + (0 if failed else 0.95 * v[box(after)]) - v[here]
        w += 1000 * signal * e
        v += 0.5 * signal * xbar
        e, xbar = e * 0.9 * (not failed), xbar * 0.8 * (not failed)
        state = pole.start(None) if failed else after
    run, sure = learner.run, [here for here in met if abs(w[here]) > 2]
    assert [run.value_of(met[here]) for here in met] == pytest.approx(v[list(met)], abs=0.005)
    both = [here for here in sure if len(run.q(met[here])) == 2]
    assert len(both) > 20
    assert [run.policy(met[here]) for here in both] == [math.copysign(1, w[here]) for here in both]


def test_the_1983_learner_balances_about_as_often_as_its_program():
    """That succeeds on 61% of seeds: 100 seeds fall outside 40 to 82 about once in 100,000."""
    settings = {"episodes": 100, "steps": 300_000, "episode_steps": 100_000, "compile": True}
    runs = fs.learn(fs.domains.Pole(), AdaptiveCritic(), seed=range(100), **settings)
    assert 40 <= sum(run.episodes["steps"].max() == 100_000 for run in runs) <= 82
