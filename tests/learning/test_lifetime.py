"""Bandits, Gittins indices, and the learners that aim at reward over a lifetime."""

import functools
import math
from fractions import Fraction

import numpy as np
import pytest

import farsighted as fs
from farsighted.agents import Optimistic, PosteriorSampling, QLearning
from farsighted.agents.estimate import Estimate
from farsighted.domains import Bandit, RiverSwim

GITTINS = [
    [0.7029, 0.8001, 0.8452, 0.8723, 0.8905],
    [0.5001, 0.6346, 0.7072, 0.7539, 0.7869],
    [0.3796, 0.5163, 0.6010, 0.6579, 0.6996],
    [0.3021, 0.4342, 0.5184, 0.5809, 0.6276],
    [0.2488, 0.3720, 0.4561, 0.5179, 0.5676],
]
LEARNERS = pytest.mark.parametrize(
    "agent", [PosteriorSampling(), Optimistic()], ids=["sampling", "optimistic"]
)


def test_the_gittins_table():
    counts = np.arange(1, 6)
    np.testing.assert_allclose(fs.gittins_index(counts, counts[:, None], 0.9), GITTINS, atol=5e-5)


def test_an_index_with_little_future():
    assert fs.gittins_index(2, 3, 0) == fs.gittins_index(2, 3, 1, pulls=1) == pytest.approx(0.4)
    assert fs.gittins_index(1, 1, 1, pulls=2) == pytest.approx((1 / 2 + 1 / 3) / (1 + 1 / 2))


@pytest.mark.parametrize("given", [(0, 1, 0.9), ("a", 1, 0.9), (1, 1, 1), (1, 1, 0.9999), (1, 1, 0.9, 0)])
def test_a_bad_index_is_refused(given):
    with pytest.raises(fs.ModelError):
        fs.gittins_index(*given)


def test_bayes_optimal_play_matches_exact_fractions():
    @functools.cache
    def best(beliefs, left):
        def pull(arm):
            a, b = beliefs[arm]
            won, lost = ((*beliefs[:arm], after, *beliefs[arm + 1 :]) for after in ((a + 1, b), (a, b + 1)))
            return Fraction(a, a + b) * (1 + best(won, left - 1)) + Fraction(b, a + b) * best(lost, left - 1)

        return max(map(pull, range(len(beliefs)))) if left else 0

    value = fs.solve(Bandit(arms=3, pulls=5, alpha=(1, 2, 3), beta=2)).value
    assert value == pytest.approx(float(best(((1, 2), (2, 2), (3, 2)), 5)))


def test_the_index_rule_is_optimal_under_a_discount():
    bandit = Bandit(pulls=16, alpha=(1, 4), beta=(1, 3.8))  # 0.5 ** 16 is as good as for ever
    model = fs.from_problem(bandit)
    rules = bandit.gittins(0.5), bandit.epsilon_greedy(0)
    index, greedy = (
        fs.solve(model, discount=0.5).value - fs.evaluate(model, r, discount=0.5).value for r in rules
    )
    assert abs(index) < 1e-6 and greedy > 1e-3


def test_integrals_over_beliefs():
    assert Bandit(arms=4, pulls=10).clairvoyant() == pytest.approx(10 * 4 / 5, rel=1e-12)
    arcsine = Bandit(pulls=1, alpha=0.5, beta=0.5).clairvoyant()
    assert arcsine == pytest.approx(1 / 2 + 2 / math.pi**2, rel=1e-10)
    assert Bandit(pulls=300).thompson()((200, 0, 99, 0)) == pytest.approx(
        {0: 201 / 301, 1: 100 / 301}, rel=1e-10
    )


def test_the_rules_by_their_definitions():
    bandit = Bandit()
    assert bandit.epsilon_greedy(0.2)((1, 0, 0, 1)) == pytest.approx({0: 0.9, 1: 0.1})
    assert bandit.ucb()((0, 0, 0, 0)) == {0: 0.5, 1: 0.5}
    assert bandit.ucb()((4, 0, 0, 1)) == {0: 1}  # 1.897 against 1.794
    assert bandit.ucb()((5, 0, 0, 1)) == {1: 1}  # 1.847 against 1.893


def test_exact_regret_is_that_of_thompson_sampling_on_real_arms():
    bandit, rng, lives = Bandit(pulls=8), np.random.default_rng(0), np.arange(100_000)
    chances, counts, regret = rng.random((len(lives), 2)), np.ones((2, len(lives), 2)), 0
    for _ in range(bandit.pulls):
        arm = rng.beta(*counts).argmax(axis=1)
        counts[(rng.random(len(lives)) > chances[lives, arm]).astype(int), lives, arm] += 1
        regret += chances.max(axis=1) - chances[lives, arm]
    exact = bandit.clairvoyant() - fs.evaluate(bandit, bandit.thompson()).value
    assert exact == pytest.approx(regret.mean(), abs=5 * regret.std() / len(lives) ** 0.5)


def regrets(agent, river):
    """The mean over seeds, after 10,000 and 20,000 steps."""
    runs = fs.learn(fs.from_problem(river), agent, steps=20_000, seed=range(3))
    return np.mean([run.curve.filter(run.curve["steps"] % 10_000 == 0)["regret"] for run in runs], axis=0)


@LEARNERS
@pytest.mark.parametrize("unit", [1, 1_000])
def test_regret_flattens_on_the_river(agent, unit):
    half, whole = regrets(agent, RiverSwim(small_reward=0.005 * unit, large_reward=unit)) / unit
    assert whole < 1_500 and whole - half < 300


def test_regret_grows_linearly_for_epsilon_greedy():
    half, whole = regrets(QLearning(epsilon=0.1), RiverSwim())
    assert half > 3_000 and whole - half > 2_000


@LEARNERS
def test_they_learn_other_objectives_and_resume_exactly(agent, tmp_path):
    robot = fs.domains.RecyclingRobot()
    for objective in ({}, {"horizon": 4}, {"minimize": True}):
        assert fs.learn(robot, agent, steps=3_000, seed=0, **objective).gap() < 0.05
    fs.learn(robot, agent, steps=333, seed=1, checkpoint=tmp_path / "run.fsz")
    resumed, whole = (
        fs.learn(robot, steps=667, resume=tmp_path / "run.fsz"),
        fs.learn(robot, agent, steps=1_000, seed=1),
    )
    assert resumed.curve.equals(whole.curve)


def test_drawn_models_have_the_dirichlet_moments():
    learner = fs.Learner(PosteriorSampling(), "x", discount=0.5, seed=0)
    for after in "aaaaaabb":
        learner.observe("a", "x", 0, after, truncated=True)
    model, rng = Estimate(learner.run.session.setup, 0), np.random.default_rng(0)
    to_b = [model.drawn(rng, 2.0, 1.0).later(np.array([0.0, 2.0]))[0] for _ in range(2_000)]
    assert np.mean(to_b) == pytest.approx(0.3, abs=0.015)  # Beta(2 + 1, 6 + 1)
    assert np.var(to_b) == pytest.approx(0.3 * 0.7 / 11, rel=0.25)


@pytest.mark.parametrize("agent", [PosteriorSampling(prior_tries=-1), Optimistic(reward_scale="big")])
def test_bad_settings_are_named(agent):
    with pytest.raises(fs.ModelError, match=r"prior_tries|reward_scale"):
        fs.learn(RiverSwim(), agent, steps=1)
