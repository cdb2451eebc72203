"""Small inputs that other tools get wrong."""

import subprocess
import sys
import tracemalloc
from math import inf

import numpy as np
import pytest
import scipy.sparse as sp

import farsighted as fs

P = np.array([[[0.5, 0.5], [0, 1]], [[1, 0], [0.5, 0.5]]])
R = np.array([[1.0, 0], [0, 2]])
METHODS = ["auto", "value_iteration", "policy_iteration", "linear_program"]
every_method = pytest.mark.parametrize("method", METHODS)


def certain(successors, rewards, **keywords):
    """A model without chance, from (S, A) successors and rewards."""
    return fs.MDP(np.eye(len(successors))[np.array(successors)], rewards, **keywords)


def assert_values(result, expected):
    assert result.converged
    assert result.values == pytest.approx(expected, rel=1e-6, abs=1e-6)
    slack = np.where(np.isinf(expected), 0, 1e-11 * np.abs(expected))  # 0.9 and its like are not floats
    assert (result.lower - slack <= expected).all() and (expected <= result.upper + slack).all()


@every_method
def test_values_are_shifted_after_stopping_on_the_span(method):
    assert_values(fs.solve(fs.MDP(P, R), discount=0.9, method=method), [14.5, 15.5])


@pytest.mark.parametrize("row", [[0.4, 0.5], [0.7, 0.5], [-0.5, 1.5], [np.nan, 1]])
def test_a_bad_row_is_named(row):
    with pytest.raises(fs.ModelError, match="state 1, action 0"):
        fs.MDP([P[0], [row, P[1, 1]]], R)


def test_a_reward_of_nan_is_named():
    with pytest.raises(fs.ModelError, match="state 0, action 1"):
        fs.MDP(P, [[1, np.nan], [0, 2]])


def test_a_state_with_no_action_is_named():
    with pytest.raises(fs.ModelError, match="State 1 has no action"):
        fs.MDP(P, R, allowed=[[True, True], [False, False]])


@pytest.mark.parametrize("successor", [2, -1, 2**31 - 1])
def test_a_successor_out_of_range_is_named(successor):
    matrix = sp.csr_matrix(P.reshape(4, 2))
    matrix.indices[3] = successor
    with pytest.raises(fs.ModelError, match="State 1, action 0"):
        fs.MDP(matrix, R)


def test_a_typo_in_a_table_suggests_the_state(tmp_path):
    path = tmp_path / "pump.csv"
    path.write_text("state,action,next_state,probability,reward\ngood,run,wron,1,1\nworn,fix,good,1,-1\n")
    with pytest.raises(fs.ModelError, match=r"(?s)'wron'.*'worn'"):
        fs.load(path)


def test_rows_off_by_rounding_are_rescaled():
    model = fs.MDP(np.full((3, 1, 3), 0.333333), np.ones(3))
    assert_values(fs.solve(model, discount=0.999), [1000] * 3)


@every_method
def test_no_free_action_is_invented(method):
    model = certain([[1, 1], [1, 1]], [[-1, -1], [-1, 0]], allowed=[[True, True], [True, False]])
    assert_values(fs.solve(model, discount=0.9, method=method), [-10, -10])


@every_method
def test_there_is_no_silent_cap_on_iterations(method):
    assert_values(fs.solve(certain([[0], [1]], [1, 0]), discount=0.9999, method=method), [10_000, 0])


@every_method
def test_the_policy_moves_where_staying_ties(method):
    solution = fs.solve(certain([[0, 1], [1, 1]], [[0, 1], [0, 0]]), discount=1, method=method)
    assert_values(solution, [1, 0])
    assert (solution.policy(0), solution.best_actions(0)) == (1, [0, 1])


@every_method
def test_costs_until_a_chance_exit(method):
    model = fs.MDP([[[0.9, 0.1]], [[0, 1]]], [-10, 0])
    assert_values(fs.solve(model, discount=1, method=method), [-100, 0])


@every_method
def test_an_infinite_sum(method):
    assert_values(fs.solve(fs.MDP(P, R), discount=1, method=method), [inf, inf])


def test_a_forced_cycle_that_cancels_has_no_sum():
    with pytest.raises(fs.ModelError, match=r"'up'|'down'"):
        fs.solve(certain([[1], [0]], [1, -1], states=["up", "down"]), discount=1)


@pytest.mark.parametrize("way_out", [0, 2], ids=["stay", "leave"])
def test_a_cycle_that_cancels_cannot_beat_an_alternative_worth_nothing(way_out):
    model = certain([[1, way_out], [0, 0], [2, 2]], [[-1, 0], [1, 1], [0, 0]])
    assert_values(fs.solve(model, discount=1), [0, 1, 0])


@every_method
def test_average_of_a_periodic_chain(method):
    assert_values(fs.solve(certain([[1], [0]], [1, 0]), average=True, method=method), [0.5, 0.5])


@every_method
def test_average_is_not_tempted_by_one_prize(method):
    model = certain([[1, 2], [1, 1], [2, 2]], [[5000, 0], [1, 1], [2, 2]])
    solution = fs.solve(model, average=True, method=method)
    assert_values(solution, [2, 1, 2])
    assert (solution.policy(0), solution.best_actions(0)) == (1, [1])


TIES = """
import numpy as np, farsighted as fs
moved = np.indices((5, 5)).reshape(2, 25, 1) + np.array([[-1, 0, 1, 0], [0, 1, 0, -1]])[:, None]
aimed = np.eye(25)[np.ravel_multi_index(tuple(moved), (5, 5), mode="clip")]
P = 0.8 * aimed + 0.1 * np.roll(aimed, 1, axis=1) + 0.1 * np.roll(aimed, -1, axis=1)
model = fs.MDP(P, -np.ones(25), terminal=[24])
solutions = [fs.solve(model, discount=0.99, method=method) for method in METHODS]
policies = [solution.policy.to_array().tolist() for solution in solutions]
"""


def test_a_grid_full_of_ties_gets_the_same_policy_on_every_run():
    here = {"METHODS": METHODS}
    exec(TIES, here)
    assert all(s.best_actions(corner) == [1, 2] for s in here["solutions"] for corner in (0, 6, 12, 18))
    script = f"METHODS = {METHODS}{TIES}print(policies)"
    there = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert there.stdout.strip() == str(here["policies"])


def test_a_large_sparse_forest_takes_megabytes():
    def forest(size):
        older, young = np.minimum(np.arange(size) + 1, size - 1), np.zeros(size, int)
        rows = np.repeat(np.arange(2 * size), np.tile([2, 1], size))
        P = sp.csr_matrix((np.tile([0.1, 0.9, 1], size), (rows, np.c_[young, older, young].ravel())))
        return fs.solve(fs.MDP(P, np.c_[young, np.arange(size) > 0]), discount=0.99)

    forest(100_000)  # the compiler's memory is not the solver's
    tracemalloc.start()
    try:
        solution, peak = forest(100_000), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 100e6
    assert solution.values[0] == pytest.approx(0.99 * 0.9 / (1 - 0.99 * 0.1 - 0.99**2 * 0.9))


@pytest.fixture
def gym():
    return pytest.importorskip("gymnasium")


def test_taxi_ends_when_the_table_says_so(gym):
    assert fs.solve(gym.make("Taxi-v4"), discount=0.99).value == pytest.approx(6.327, abs=5e-4)


def test_frozen_lake_lists_a_successor_twice(gym):
    assert fs.solve(gym.make("FrozenLake-v1"), discount=1).value == pytest.approx(14 / 17)


def test_a_fickle_passenger_is_not_in_the_table(gym):
    with pytest.raises(fs.ModelError, match="fickle"):
        fs.solve(gym.make("Taxi-v4", fickle_passenger=True), discount=0.99)
