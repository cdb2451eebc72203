import re
import tracemalloc
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv
from samples import transitions
from scipy import sparse

import farsighted as fs


class Coin(gym.Env):
    """Numbered from 10 and -1. Action 0 pays 1, and ends the episode half the time, without moving."""

    observation_space, action_space = gym.spaces.Discrete(1, start=10), gym.spaces.Discrete(2, start=-1)

    def __init__(self):
        self.P = {10: {-1: [(1.0, 10, 0, True)], 0: [(0.5, 10, 1, True), (0.5, 10, 1, False)]}}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 10, {}

    def step(self, action):
        return 10, action + 1, action == -1 or self.np_random.random() < 0.5, False, {}


def test_taxi_honours_the_terminated_flag():
    model = fs.from_gymnasium("Taxi-v4", discount=0.99)
    assert model.states == range(500)
    assert fs.solve(model).value == pytest.approx(6.327, abs=5e-4)


def test_frozen_lake_adds_up_and_is_left_undisturbed():
    env = gym.wrappers.RecordEpisodeStatistics(gym.make("FrozenLake-v1", max_episode_steps=2))
    env.reset(seed=1)
    before = env.unwrapped.np_random.bit_generator.state
    best = fs.solve(env, discount=1)
    assert best.value == pytest.approx(14 / 17)
    assert transitions(best.model)[0, 0, 0][0] == pytest.approx(2 / 3)
    assert (env.unwrapped.s, env.unwrapped.np_random.bit_generator.state) == (0, before)


def test_offsets_and_an_episode_that_ends_where_others_go_on():
    best = fs.solve(Coin(), discount=1)
    assert best.states == [10, "end"] and best.policy(10) == 0 and best.value == pytest.approx(2)


class Tolled(FrozenLakeEnv):
    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, reward - (state == 9), *rest


class Custom(gym.Wrapper):
    def step(self, action):
        return self.env.step(0)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gym.make("Taxi-v4", fickle_passenger=True), "does not describe Taxi-v4"),
        (Tolled, "does not describe Tolled: action . in state .* led to state 9"),
        (lambda: gym.wrappers.TimeLimit(gym.wrappers.ClipReward(Coin(), 0, 0.5), 9), "wrapper ClipReward"),
        (lambda: gym.wrappers.StickyAction(Coin(), 0.1), "wrapper StickyAction"),
        (lambda: gym.wrappers.FlattenObservation(Coin()), "wrapper FlattenObservation"),
        (lambda: Custom(Coin()), "wrapper Custom"),
        (lambda: "CartPole-v1", "no model to read"),
        (lambda: "Taxy-v4", "Did you mean"),
    ],
)
def test_an_environment_that_its_table_does_not_describe(make, message):
    with pytest.raises(fs.ModelError, match=message):
        fs.from_gymnasium(make())


@pytest.mark.parametrize(
    ("problem", "advice"),
    [("a.csv", "fs.load"), (np.eye(2), "fs.MDP(P, R)"), (SimpleNamespace(beta=0.9), "fs.from_quantecon")],
)
def test_a_verb_says_what_to_use(problem, advice):
    with pytest.raises(fs.ModelError, match=re.escape(advice)):
        fs.solve(problem, discount=0.9)


@pytest.mark.parametrize(("S", "A"), [(4, 2), (3, 3), (3, 1), (1, 2)])
def test_every_shape_of_mdptoolbox(S, A):
    rng = np.random.default_rng(0)
    P, R = rng.dirichlet(np.ones(S), (A, S)), rng.normal(size=(A, S, S))

    def forms(array):
        boxed = np.empty(A, object)
        boxed[:] = [sparse.csr_matrix(matrix) for matrix in array]
        return [array, array.tolist(), tuple(array), [sparse.coo_array(matrix) for matrix in array], boxed]

    rewards = [(form, R) for form in forms(R)]
    rewards += [(R[0, :, 0], R[:1, :, :1]), (R[0, :, 0].tolist(), R[:1, :, :1]), (R[:, :, 0].T, R[:, :, :1])]
    for given in forms(P):
        for reward, meant in rewards:
            found, meant = transitions(fs.from_mdptoolbox(given, reward)), np.broadcast_to(meant, P.shape)
            for a, s, to in np.ndindex(P.shape):
                assert found[s, a, to] == pytest.approx((P[a, s, to], meant[a, s, to]))


def test_sparse_matrices_stay_sparse():
    P = [sparse.eye_array(100_000, format="csr")] * 2
    fs.from_mdptoolbox([np.eye(2)], [np.eye(2)])  # so that compiling is not measured
    tracemalloc.start()
    model = fs.from_mdptoolbox(P, [2 * P[0], sparse.csr_array(P[0].shape)])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40e6 and list(model.rows.reward[:2]) == [2, 0]
    with pytest.raises(fs.ModelError, match=r"P\[0\] has shape \(2, 3\)"):
        fs.from_mdptoolbox(np.ones((3, 2, 3)) / 3, np.zeros(3))


# Puterman's two-state example, whose values at discount 0.95 are -60/7 and -20.
PRODUCT = [[5, 10], [-1, -np.inf]], [[[0.5, 0.5], [0, 1]], [[0, 1], [np.nan, 0]]], None, None
PAIRS = [5, 10, -1], [[0.5, 0.5], [0, 1], [0, 1]], [0, 0, 1], [0, 1, 0]


@pytest.mark.parametrize(
    ("parts", "kind"), [(PRODUCT, np.array), (PAIRS, np.array), (PAIRS, sparse.csr_matrix)]
)
def test_quantecon(parts, kind):
    R, Q, s_indices, a_indices = parts
    ddp = SimpleNamespace(R=np.array(R), Q=kind(Q), beta=0.95, s_indices=s_indices, a_indices=a_indices)
    model = fs.from_quantecon(ddp)
    assert model.allowed_actions(1) == [0]
    np.testing.assert_allclose(fs.solve(model).values, [-60 / 7, -20], rtol=1e-6)
