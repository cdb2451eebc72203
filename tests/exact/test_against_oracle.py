"""Seeded random models, for every objective, against exact rational arithmetic."""

import contextlib
from fractions import Fraction
from math import inf

import numpy as np
import pytest
from oracle import mean
from random_models import Case, cases

import farsighted as fs


def run(case, verb, *args, **settings):
    """The verb's result. It may give up only where rounding alone comes near the tolerance."""
    settings = {"rtol": case.rtol, "atol": case.atol} | settings
    try:
        return verb(case.model, *args, **case.objective, **settings)
    except fs.NotConverged as error:
        oracle, result = case.oracle, error.solution
        values = [abs(v) for v in oracle.evaluate(table(case, result.policy)) if v not in (None, inf, -inf)]
        rewards = [abs(r) for policy in table(case, result.policy) for r in oracle.chain(policy)[1]]
        steps = 1 / (1 - oracle.discount) if oracle.discount < 1 else 100
        rounding = 1e-14 * steps * max(values + rewards)
        assert rounding > settings["atol"] + settings["rtol"] * min(values, default=0), (case, error)
        assert not result.converged
        return result


def solved(case, **settings):
    """The solution, checked; or None, having checked that the model is refused."""
    if case.oracle.optimum is None:
        with contextlib.suppress(fs.ModelError):  # unless time runs out first, and nothing is claimed
            result = run(case, fs.solve, **settings)
            assert "seconds" in settings and (result.lower == -inf).all() and (result.upper == inf).all(), (
                case
            )
        return None
    solution = run(case, fs.solve, **settings)
    check_bounds(case, solution, case.oracle.optimum, **settings)
    earned = case.oracle.evaluate(table(case, solution.policy))
    for (low, high), value in zip(intervals(case, solution), earned, strict=True):
        if high == inf and case.oracle.missed == -inf and low > -inf:
            continue  # no policy attains the value of a profitable cycle on the way to a goal
        assert low == -inf or (value is not None and low <= value <= high), (case, "policy earns", earned)
    return solution


def table(case, policy):
    """A policy as the oracle takes it."""
    steps = range(case.oracle.horizon or 1)
    return [[policy.probabilities(s, step) for s in case.oracle.states] for step in steps]


def intervals(case, result):
    """Each state's bounds, as rewards."""
    sign = case.oracle.sign
    return list(zip(*(sign * np.stack([result.lower, result.upper])[::sign]).tolist(), strict=True))


def check_bounds(case, result, truth, rtol=None, atol=None, **_):
    assert ((result.lower <= result.values) & (result.values <= result.upper)).all(), case
    for (low, high), value in zip(intervals(case, result), truth, strict=True):
        assert low <= value <= high, (case, low, float(value), high)  # a float and a Fraction compare exactly
        if result.converged and abs(value) == inf:
            assert low == high, case
        elif result.converged:
            allowed = (atol or case.atol) + (rtol or case.rtol) * abs(value)
            assert high - low <= allowed * (1 + 1e-9), case
    if (at_start := mean(case.oracle.start, truth)) is not None:
        assert result.bounds[0] <= case.oracle.sign * at_start <= result.bounds[1], case
        assert result.bounds[0] <= result.value <= result.bounds[1], case


def check_q(case, result, stages):
    """Q against `stages`, the true values before and after each step. Gives each state's Q and slack."""
    oracle = case.oracle
    for step, values in enumerate(stages[1:]):
        largest = max(abs(v) for stage in stages for v in [0, *stage] if abs(v) < inf)
        slack = 2 * (case.atol + case.rtol * largest)
        for s in oracle.states:
            found, truth = result.q(s, step), oracle.q(s, values)
            assert found.keys() == truth.keys(), case
            for action, value in truth.items():
                if value is not None:
                    assert oracle.sign * found[action] == pytest.approx(float(value), 1e-12, slack), case
            yield s, step, {a: value for a, value in truth.items() if value is not None}, slack


def check_bias(case, result):
    """Bias, and Q for the actions that keep the gain."""
    oracle = case.oracle
    chain, rewards = oracle.chain(table(case, result.policy)[0])
    gain, bias = chain.gain(rewards), chain.bias(rewards)
    slack = 1e-4 * max(map(abs, [*bias, *gain])) + 1e3 * case.atol
    assert oracle.sign * result.bias == pytest.approx(np.array(bias, float), abs=slack), case
    for s in oracle.states:
        for action, value in oracle.q(s, bias).items():
            if mean(oracle.moves[s][action][0], gain) == gain[s]:
                expected = pytest.approx(float(value - gain[s]), 1e-9, 2 * slack)
                assert oracle.sign * result.q(s)[action] == expected, case


def check_visits(case, result):
    truth = np.array(case.oracle.visits(table(case, result.policy)), float)
    assert result.visits == pytest.approx(truth, rel=1e-6, abs=1e-8), case


@cases(120)
def test_solve(kind, seed):
    case = Case(kind, seed)
    oracle, solution = case.oracle, solved(case)
    if solution is None or not solution.converged:
        return
    check_visits(case, solution)
    if kind == "average":
        check_bias(case, solution)
        for s in set(oracle.states) - oracle.ends:
            assert solution.policy(s) in solution.best_actions(s), case
            for action in solution.best_actions(s):
                loss = oracle.optimum[s] - mean(oracle.moves[s][action][0], oracle.optimum)
                assert loss <= 4 * (case.atol + case.rtol * max(map(abs, oracle.optimum))), case
        return
    stages = oracle.stages() if oracle.horizon else [oracle.optimum] * 2
    for s, step, q, slack in check_q(case, solution, stages):
        best, listed = max(q.values(), default=0), set(solution.best_actions(s, step))
        assert {a for a in q if q[a] == best} <= listed, case
        assert all(q[a] == best or q[a] >= best - 2 * slack - 1e-12 * abs(best) for a in listed & q.keys()), (
            case
        )


@pytest.mark.parametrize("method", ["value_iteration", "policy_iteration", "linear_program"])
@cases(30)
def test_named_methods(kind, seed, method):
    case = Case(kind, seed)
    slow = method == "value_iteration" and (0.9999 <= case.oracle.discount < 1 or np.ptp(case.R) > 1e3)
    solved(case, method=method, **{"seconds": 0.02} if slow else {})


@pytest.mark.parametrize(
    "settings",
    [{"rtol": 0.3, "atol": 0.5}, {"seconds": 1e-9}, {"rtol": 1e-12}],
    ids=["loose", "cut", "tight"],
)
@cases(30)
def test_bounds_hold_at_any_effort(kind, seed, settings):
    solved(Case(kind, seed), **settings)


@pytest.mark.parametrize("mixed", [False, True], ids=["deterministic", "mixed"])
@cases(40)
def test_evaluate(kind, seed, mixed):
    case = Case(kind, seed)
    oracle, chances = case.oracle, case.random_policy(mixed)
    policies = [[dict(enumerate(row)) for row in chances]] * (oracle.horizon or 1)
    truth, given = oracle.evaluate(policies), chances if mixed else chances.argmax(axis=1)
    if None in truth:
        with pytest.raises(fs.ModelError):
            run(case, fs.evaluate, given)
        return
    result = run(case, fs.evaluate, given)
    check_bounds(case, result, truth)
    check_visits(case, result)
    if result.converged and kind == "average":
        check_bias(case, result)
    elif result.converged:
        list(check_q(case, result, oracle.stages(policies) if oracle.horizon else [truth] * 2))


@pytest.mark.parametrize("unit", [1e-30, 1.0, 1e30])
@pytest.mark.parametrize("penalty", [1, 1e15])
def test_default_tolerance_follows_the_unit_and_ignores_one_penalty(unit, penalty):
    P = [[[0.25, 0.75], [0, 1], [1, 0]], [[0.75, 0.25], [0.5, 0.5], [0, 1]]]
    solution = fs.solve(fs.MDP(P, unit * np.array([[1, -1, -penalty], [-1, -2, -2]])), discount=0.999)
    truth = Fraction(unit) / (1 + Fraction(0.999) / 2)
    assert solution.lower[0] <= truth <= solution.upper[0]
    assert (solution.upper - solution.lower).max() <= 3e-7 * unit
