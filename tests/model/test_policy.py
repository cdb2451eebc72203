"""The forms in which a policy may be given, and the ones that are refused."""

import numpy as np
import pytest

import farsighted as fs

PAY = [[1, 2, 4], [8, 16, 32], [0, 0, 0]]


def shop(states=("low", "high", "shut")):
    """Every action leads to the next state. "wait" is not allowed in the second, and the third ends it."""
    P = np.eye(3)[[[1] * 3, [2] * 3, [2] * 3]]
    allowed = [[1, 1, 1], [0, 1, 1], [1, 1, 1]]
    names = {"states": states, "actions": ["wait", "buy", "sell"], "terminal": ["shut"]}
    return fs.MDP(P, PAY, allowed=allowed, start=states[0], discount=0.5, **names)


@pytest.mark.parametrize(
    "given",
    [
        {"low": "sell", "high": "buy"},
        {"low": {"sell": 1.0, "buy": 0.0}, "high": "buy", "shut": "wait"},
        lambda state: {"low": "sell", "high": "buy"}[state],  # it is not asked about the terminal state
        [2, 1, 0],
        np.array([2, 1, -1]),
        np.array([[0, 0, 1], [0, 1, 0], [0, 0, 0]]),
    ],
)
def test_deterministic_forms(given):
    result = fs.evaluate(shop(), given)
    assert result.value == pytest.approx(4 + 16 / 2)
    assert [result.policy(state) for state in result.states] == ["sell", "buy", None]
    assert np.asarray(result.policy).tolist() == [2, 1, -1]


@pytest.mark.parametrize(
    "given",
    [
        {"low": {"wait": 0.75, "sell": 0.25}, "high": "sell"},
        lambda state: "sell" if state == "high" else {"wait": 0.75, "sell": 0.25},
        [[0.75, 0, 0.25], [0, 0, 0.999999], [1, 0, 0]],
    ],
)
def test_mixed_forms(given):
    result = fs.evaluate(shop(), given)
    assert result.value == pytest.approx(1.75 + 32 / 2)
    assert (result.policy("low"), result.policy("high")) == ({"wait": 0.75, "sell": 0.25}, "sell")
    assert result.policy.to_array().tolist() == [[0.75, 0, 0.25], [0, 0, 1], [0, 0, 0]]


def test_a_results_policy_carries_over_to_another_model_by_label():
    policy = fs.solve(shop(), minimize=True).policy
    assert fs.evaluate(policy.model, policy).value == pytest.approx(1 + 16 / 2)
    assert fs.evaluate(shop(), policy).value == pytest.approx(1 + 16 / 2)
    with pytest.raises(fs.ModelError, match="'wait' in state 'low'"):
        fs.evaluate(shop(("high", "low", "shut")), policy)


@pytest.mark.parametrize("given", [lambda state, step: ["buy", "sell"][step], [[1, 1, 1], [2, 2, 2]]])
def test_a_policy_may_depend_on_the_step(given):
    result = fs.evaluate(shop(), given, horizon=2)
    assert result.value == pytest.approx(2 + 32 / 2)
    assert [result.policy("high", step=step) for step in (0, 1)] == ["buy", "sell"]
    with pytest.raises(fs.ModelError, match="from 0 to 1"):
        result.policy("high", step=2)
    with pytest.raises(fs.ModelError, match="horizon=2"):
        fs.evaluate(shop(), result.policy, horizon=3)


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"low": "buy", "high": "wait"}, "'wait' in state 'high', whose actions are 'buy', 'sell'"),
        ({"low": "steal", "high": "buy"}, "'steal' in state 'low'"),
        ({"low": "buy", "hihg": "buy"}, "Did you mean 'high'"),
        ({"low": "buy"}, "'high'"),
        ({"low": {"buy": 0.5}, "high": "buy"}, "state 'low' sum to 0.5"),
        ({"low": {"buy": 1.5, "sell": -0.5}, "high": "buy"}, "-0.5 in state 'low'"),
        (lambda state: 1 / 0, "ZeroDivisionError.* in state 'low'"),
        ([0, 0, 0], "'wait' in state 'high'"),
        ([0, 3, 0], "3 for state 'high'"),
        ([0, 1.5, 0], "1.5 for state 'high'"),
        ([0, 1], r"shape \(2,\)"),
        (["buy", "buy", "buy"], "by label"),
        (np.full((3, 3), np.nan), "nan in state 'low'"),
    ],
)
def test_a_bad_policy_is_refused_by_name(given, complaint):
    with pytest.raises(fs.ModelError, match=complaint):
        fs.evaluate(shop(), given)


def test_long_run_shares_survive_a_solver_that_cancels_its_own_start(monkeypatch):
    from farsighted.model import visits

    ring = np.roll(np.eye(600), 1, axis=1) * 0.5 + 0.5 * np.random.default_rng(0).dirichlet(np.ones(600))
    solution = fs.solve(fs.MDP(ring[:, None, :], np.arange(600.0), start=0), average=True)
    truth, original, drifts = np.linalg.matrix_power(ring, 64)[0], visits.bicgstab, [1.5, 1 - 1e-12]

    def drifting(system, b, **options):
        singular = abs(b.sum()) < 1e-9 and drifts
        return original(system, b, **options)[0] - (drifts.pop() * truth if singular else 0), 0

    monkeypatch.setattr(visits, "bicgstab", drifting)
    assert solution.visits == pytest.approx(truth, rel=1e-8)
