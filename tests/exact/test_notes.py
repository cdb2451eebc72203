"""What `solve` says about a problem's model."""

import math

import pytest

import farsighted as fs
from farsighted.model.labels import Labels
from farsighted.verbs import notes


class Shop(fs.Problem):
    cap: int = 20
    average = True
    minimize = True

    def start(self, rng):
        return 0, 0

    def actions(self, s):
        return range(self.cap - sum(s) + 1)

    def step(self, s, order, rng):
        left = s[0] - rng.poisson(5)
        return (max(left, 0) + s[1], order), max(left, -39 * left)


class Ladder(fs.Problem):
    top: int = 6
    risk: float = 0.0
    minimize = True

    def start(self, rng):
        return 0, 0

    def actions(self, s):
        return (0, 1, 2)

    def step(self, s, climb, rng):
        return (min(s[0] + climb, 6), s[1] or int(rng.bernoulli(self.risk))), 1

    def goal(self, s):
        return s == (self.top, 0)


def test_a_binding_cap_and_a_folded_tail_are_noted(monkeypatch):
    best = fs.solve(Shop())
    assert round(best.value, 2) == 10.40 and best.proved and 0 < best.folded < 1e-11
    tail, cap = best.notes
    assert "for the model so built" in tail and "largest action allowed: 93% of the time" in cap
    assert str(best).splitlines() == [repr(best), f"Note: {tail}", f"Note: {cap}"]
    assert fs.evaluate(best.model, best).notes == [tail]
    assert len(fs.solve(best.model, horizon=30).notes) == 2
    monkeypatch.setattr(notes, "_FEW_STATES", 0)
    assert "largest action allowed: 9" in fs.solve(best.model).notes[1]


def test_a_cap_that_is_high_enough_is_not():
    assert len(fs.solve(Shop(cap=23)).notes) == 1


def test_a_goal_may_be_a_method():
    best = fs.solve(Ladder())
    assert best.value == pytest.approx(3) and best.notes == [] and best.folded == 0


def test_a_goal_out_of_reach():
    with pytest.raises(fs.ModelError, match="no state that can be reached"):
        fs.solve(Ladder(top=7))
    risky = fs.solve(Ladder(risk=0.1))
    assert risky.value == math.inf and "No policy is sure to reach the goal" in risky.notes[0]


def test_a_class_is_not_a_problem():
    with pytest.raises(fs.ModelError, match=r"Pass an instance: Shop\(\)"):
        fs.solve(Shop)


def test_max_states():
    with pytest.raises(fs.Error, match="max_states"):
        fs.solve(Shop(), max_states=10)


@pytest.mark.parametrize("objective", [{"goal": 99}, {"average": True}, {"discount": 0.5}, {"horizon": 2}])
def test_solving_never_runs_through_the_labels(objective):
    class Lazy(Labels):
        def __iter__(self):
            raise AssertionError

    P = [[[t == min(s + 1, 99) for t in range(100)]] for s in range(100)]
    assert str(fs.solve(fs.MDP(P, [1] * 100, states=Lazy(range(100), "state"), start=0), **objective))
