"""The draws, against SciPy's distributions."""

import math

import numpy as np
import pytest
from scipy import stats

from farsighted.problem.branches import Branches
from farsighted.problem.sampler import Sampler

DISCRETE = [
    (lambda rng: rng.integers(6), stats.randint(0, 6)),
    (lambda rng: rng.integers(-2, 3, endpoint=True), stats.randint(-2, 4)),
    (lambda rng: rng.choice(4), stats.randint(0, 4)),
    (lambda rng: rng.choice([5, 6, 9], p=[0.2, 0, 0.8]), stats.rv_discrete(values=([5, 9], [0.2, 0.8]))),
    (lambda rng: rng.bernoulli(0.3), stats.bernoulli(0.3)),
    (lambda rng: rng.binomial(0, 0.5), stats.binom(0, 0.5)),
    (lambda rng: rng.binomial(7, 0.0), stats.binom(7, 0)),
    (lambda rng: rng.binomial(7, 1), stats.binom(7, 1)),
    (lambda rng: rng.binomial(40, 0.06), stats.binom(40, 0.06)),
    (lambda rng: rng.binomial(100_000, 0.7), stats.binom(100_000, 0.7)),
    (lambda rng: rng.poisson(0), stats.poisson(0)),
    (lambda rng: rng.poisson(1e-9), stats.poisson(1e-9)),
    (lambda rng: rng.poisson(5), stats.poisson(5)),
    (lambda rng: rng.poisson(2_000.5), stats.poisson(2_000.5)),
    (lambda rng: rng.geometric(1), stats.randint(1, 2)),
    (lambda rng: rng.geometric(0.05), stats.geom(0.05)),
    (lambda rng: int(rng.binomial(3, 0.4, size=(2, 1)).sum()), stats.binom(6, 0.4)),
    (lambda rng: int(rng.poisson([1.0, 2.5]).sum()), stats.poisson(3.5)),
]


def distribution(draw):
    branches, found = Branches(), {}
    for chance, outcome in branches.walk(draw):
        found[int(outcome)] = found.get(int(outcome), 0) + chance
    return found, branches.moved


@pytest.mark.parametrize(("draw", "law"), DISCRETE)
def test_every_branch_has_its_probability(draw, law):
    found, moved = distribution(draw)
    assert list(found.values()) == pytest.approx(law.pmf(list(found)), rel=1e-9, abs=2e-12)
    assert math.fsum(found.values()) == pytest.approx(1, abs=1e-13) and min(found.values()) > 0
    assert law.cdf(min(found) - 1) + law.sf(max(found)) <= 1.001 * moved + 1e-300 and moved < 2e-12


@pytest.mark.parametrize("cap", [0, 1, 4, 60, 500])
@pytest.mark.parametrize("mean", [3, 90])
def test_at_most_is_the_minimum(mean, cap):
    found, _ = distribution(lambda rng: rng.poisson(mean, at_most=cap))
    expected = [stats.poisson.sf(cap - 1, mean) if k == cap else stats.poisson.pmf(k, mean) for k in found]
    assert max(found) <= cap and list(found.values()) == pytest.approx(expected, abs=1e-12)


def test_a_loop_of_draws_is_cut_off_and_its_mass_reported():
    def flips(rng):
        count = 1
        while not rng.bernoulli(0.2):
            count += 1
        return count

    found, moved = distribution(flips)
    assert list(found.values()) == pytest.approx(stats.geom(0.2).pmf(list(found)), rel=1e-12)
    assert moved == pytest.approx(stats.geom(0.2).sf(max(found))) and moved < 1e-12


CONTINUOUS = [
    (lambda rng: rng.random(), stats.uniform()),
    (lambda rng: rng.uniform(-1, 3), stats.uniform(-1, 4)),
    (lambda rng: rng.normal(2, 3), stats.norm(2, 3)),
    (lambda rng: rng.exponential(4), stats.expon(scale=4)),
    (lambda rng: rng.gamma(0.3, 2), stats.gamma(0.3, scale=2)),
    (lambda rng: rng.gamma(7.5), stats.gamma(7.5)),
]


@pytest.mark.parametrize(("draw", "law"), DISCRETE[:-2] + CONTINUOUS)
def test_samples_follow_the_law(draw, law):
    rng, size = Sampler(0), 20_000
    samples = np.sort([float(draw(rng)) for _ in range(size)])
    below = np.searchsorted(samples, samples, "right") / size
    # Dvoretzky, Kiefer and Wolfowitz: a right sampler fails this once in a million seeds.
    assert np.abs(below - law.cdf(samples)).max() < math.sqrt(math.log(2e6) / (2 * size))


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.integers(3, 3), lambda rng: rng.integers(2.5), lambda rng: rng.choice([]),
        lambda rng: rng.choice(2, p=[0.5, 0.4]), lambda rng: rng.choice(2, p=[1.5, -0.5]),
        lambda rng: rng.choice(3, p=[1]),
        lambda rng: rng.bernoulli(1.1), lambda rng: rng.binomial(-1, 0.5), lambda rng: rng.poisson(math.nan),
        lambda rng: rng.geometric(0), lambda rng: rng.normal(0, -1), lambda rng: rng.gamma(0),
    ],
)  # fmt: skip
def test_bad_parameters_name_the_draw(draw):
    with pytest.raises(ValueError, match=r"rng\.\w+ needs"):
        draw(Sampler(0))
