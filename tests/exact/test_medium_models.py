"""Models large enough for the solver's fast paths, against SciPy's direct solve of the returned policy."""

import functools

import numpy as np
import pytest
import scipy.sparse as sp
from families import FAMILIES
from scipy.sparse.linalg import splu

import farsighted as fs

SIZES = {"dense": 200, "uneven": 2_000, "clusters": 2_000, "cube": 6_000, "server": 2_000, "line": 20_000}
ATOL = 1e-6
ROUNDING = 2e-8  # of the direct solve


@functools.cache
def build(name):
    parts = FAMILIES[name](SIZES.get(name, 15_000), seed=1)
    return parts, fs.MDP(parts.P, parts.R, allowed=parts.allowed)


def direct(parts, weights, objective):
    """The values of (S, A) probabilities; for average reward, the gains; then what a backup needs."""
    P, R, _, _ = parts
    size = len(R)
    mix = sp.csr_matrix((weights.ravel(), np.arange(R.size), np.arange(0, R.size + 1, R.shape[1])))
    mix.eliminate_zeros()
    discount = objective.get("discount", 1)
    system, rewards = sp.eye(size) - discount * (mix @ P), mix @ R.ravel()
    if objective.get("average"):  # the first state's relative value is 0, and its place holds the gain
        system = sp.hstack([np.ones((size, 1)), system[:, 1:]])
    elif discount == 1:
        system += sp.diags(1.0 * (np.arange(size) == size - 1))
    factors = splu(system.tocsc())
    values = factors.solve(rewards)
    values += factors.solve(rewards - system @ values)
    if objective.get("average"):
        return np.full(size, values[0]), np.append(0, values[1:]), values[0]
    return values, values, 0


def backup(parts, values, objective):
    q = parts.R + objective.get("discount", 1) * (parts.P @ values).reshape(parts.R.shape)
    sign = -1 if objective.get("minimize") else 1
    return sign * np.where(True if parts.allowed is None else parts.allowed, sign * q, -np.inf).max(axis=1)


def assert_holds(result, values):
    assert (result.lower - ROUNDING <= values).all() and (values <= result.upper + ROUNDING).all()
    assert not result.converged or (result.upper - result.lower).max() <= ATOL


def assert_optimal(name, objective=None, **settings):
    parts, model = build(name)
    objective = objective or parts.objective
    solution = fs.solve(model, atol=ATOL, rtol=0, **objective, **settings)
    values, relative, gain = direct(parts, np.eye(model.n_actions)[solution.policy.to_array()], objective)
    assert solution.converged
    assert_holds(solution, values)
    # No action may promise more than the bounds leave room for.
    if gain:
        assert np.abs(backup(parts, relative, objective) - relative - gain).max() <= 1e3 * ATOL
    else:
        assert_holds(solution, backup(parts, values, objective))
    return solution


@pytest.mark.parametrize("name", FAMILIES)
def test_auto(name):
    assert_optimal(name)


@pytest.mark.parametrize("method", ["value_iteration", "policy_iteration"])
@pytest.mark.parametrize("name", ["shuffled", "uneven", "dense", "ageing", "roads", "server"])
def test_named_method(name, method):
    assert_optimal(name, method=method)


@pytest.mark.parametrize(
    ("name", "objective"),
    [
        ("maze", {"discount": 0.9, "minimize": True}),
        ("cube", {"discount": 0.99, "minimize": True}),
        ("roads", {"discount": 0.999}),
        ("ageing", {"discount": 1}),
        ("clusters", {"average": True}),
        ("dense", {"average": True, "minimize": True}),
    ],
)
def test_another_objective(name, objective):
    assert_optimal(name, objective)


def test_a_goal_gives_the_shortest_paths():
    _, model = build("roads")
    solution = fs.solve(model, goal=model.n_states - 1, atol=ATOL, rtol=0)
    assert solution.values == pytest.approx(assert_optimal("roads").values, abs=2 * ATOL)


@pytest.mark.parametrize("name", ["shuffled", "uneven", "maze"])
def test_horizon(name):
    parts, model = build(name)
    values = np.zeros(model.n_states)
    for _ in range(40):
        values = backup(parts, values, {})
    solution = fs.solve(model, horizon=40, atol=ATOL, rtol=0)
    assert_holds(solution, values)
    assert_holds(fs.evaluate(model, solution.policy, horizon=40, atol=ATOL, rtol=0), values)


@pytest.mark.parametrize("name", ["uneven", "line", "maze", "clusters", "ageing", "server"])
def test_evaluate_a_mixed_policy(name):
    parts, model = build(name)
    weights = np.random.default_rng(0).random(parts.R.shape) * (parts.allowed is None or parts.allowed)
    weights /= weights.sum(axis=1, keepdims=True)
    result = fs.evaluate(model, weights, atol=ATOL, rtol=0, **parts.objective)
    assert result.converged
    assert_holds(result, direct(parts, weights, parts.objective)[0])


@pytest.mark.parametrize("name", ["cube", "maze", "roads", "server"])
def test_a_solve_cut_short_has_valid_bounds(name):
    parts, model = build(name)
    best = assert_optimal(name)
    for seconds in (1e-6, 3e-3, 2e-2):
        cut = fs.solve(model, atol=ATOL, rtol=0, seconds=seconds, **parts.objective)
        assert (cut.lower <= best.upper).all() and (best.lower <= cut.upper).all()
        assert seconds > 1e-6 or not cut.converged
