"""Other people's models, against the reference values that come with them."""

import csv
from fractions import Fraction
from math import inf

import numpy as np
import polars as pl
import pytest

import farsighted as fs

N_QUERIES = 34


def references(folder):
    with open(folder / "reference.csv", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("number", range(N_QUERIES))
def test_drn_query(shared, number):
    queries = references(shared / "data" / "drn")
    assert len(queries) == N_QUERIES
    query = queries[number]
    model = fs.load(shared / "data" / "drn" / query["file"], reward=query["reward_model"])
    try:
        result = fs.solve(model, goal=query["goal_label"], missed=inf, minimize=query["direction"] == "min")
    except fs.NotConverged as error:
        assert query["file"].startswith("haddad-monmege-100")
        assert error.bounds[0] <= Fraction(query["exact"]) <= error.bounds[1]
        return
    truth, (low, high) = float(query["value"]), result.bounds
    assert result.value == pytest.approx(truth, rel=2e-7, abs=2e-7)
    # The reference is for the source model, whose probabilities the file rounds to ten digits.
    assert low <= truth * (1 + 1e-10) and truth * (1 - 1e-10) <= high


@pytest.fixture(scope="module")
def tables(shared):
    return shared / "data" / "tables"


@pytest.fixture(scope="module")
def reference(tables):
    """The reference text for a file, the end of a setting and a quantity."""
    rows = references(tables)

    def look_up(file, setting, quantity):
        (found,) = (
            row["value"]
            for row in rows
            if (row["file"], row["quantity"]) == (file, quantity) and row["setting"].endswith(setting)
        )
        return found

    return look_up


def assert_holds(low, high, text):
    """The references have twelve digits."""
    truth = float(text)
    assert low - 1e-11 * abs(truth) <= truth <= high + 1e-11 * abs(truth)
    assert (low, high) == pytest.approx((truth, truth), rel=1e-6)


def assert_matches(solution, reference, file, setting):
    first = solution.states.index(0)
    assert_holds(solution.lower[first], solution.upper[first], reference(file, setting, "V[0]"))
    assert_holds(*solution.bounds, reference(file, setting, "mean V"))
    for state, action in enumerate(reference(file, setting, "policy").split()):
        assert int(action) in solution.best_actions(state)


@pytest.mark.parametrize("discount", [0.9, 0.99])
@pytest.mark.parametrize("name", ["riverswim", "machine_replacement", "simple"])
def test_craam(tables, reference, name, discount):
    file = f"craam_{name}.csv"
    assert_matches(fs.solve(fs.load(tables / file), discount=discount), reference, file, f"={discount}")


def test_one_of_many_riverswims(tables, reference):
    file = "riverswim_outcomes.csv.gz"
    model = fs.from_table(
        pl.read_csv(tables / file, infer_schema_length=None).filter(idoutcome=0).drop("idoutcome")
    )
    assert_matches(fs.solve(model, discount=0.9), reference, file, "idoutcome=0; discount=0.9")


@pytest.mark.parametrize("method", ["auto", "policy_iteration", "linear_program"])
@pytest.mark.parametrize("discount", [0.9999, 0.99])
def test_rusts_bus(tables, reference, discount, method):
    file, setting = "rust_bus/group4_mdp.csv", f"={discount}; plain max"
    solution = fs.solve(fs.load(tables / file), discount=discount, start=0, method=method)
    assert_holds(*solution.bounds, reference(file, setting, "V[0]"))
    first = reference(file, setting, "first state that replaces")
    replacing = [state for state in range(90) if solution.policy(state) == 1]
    assert replacing == ([] if first == "never" else list(range(int(first), 90)))


@pytest.fixture(scope="module")
def sepsis_arrays(tables):
    def read(name):
        return pl.read_csv(tables / "icu_sepsis" / name, has_header=False, infer_schema=False).cast(float)

    P = read("transitionFunction.csv.gz").to_numpy(order="c").reshape(716, 25, 716)
    R = np.broadcast_to(read("rewardFunction.csv").to_numpy(), P.shape)
    start = read("initialStateDistribution.csv").to_numpy()[0]
    return P, R, start, read("expertPolicy.csv.gz").to_numpy()


@pytest.fixture(scope="module")
def sepsis(sepsis_arrays):
    return fs.MDP(*sepsis_arrays[:2], start=sepsis_arrays[2], discount=1)


@pytest.mark.parametrize("name", ["optimal", "expert", "random"])
def test_sepsis_return_and_episode_length(sepsis_arrays, sepsis, reference, name):
    policy = {"expert": sepsis_arrays[3], "random": np.full((716, 25), 1 / 25)}.get(name)
    result = fs.solve(sepsis) if policy is None else fs.evaluate(sepsis, policy)
    assert_holds(*result.bounds, reference("icu_sepsis/", "=1, start distribution", f"{name} return"))
    length = reference("icu_sepsis/", "", f"{name} episode length")
    assert result.visits[:713].sum() == pytest.approx(float(length), rel=1e-5)


def test_sepsis_worst_policy(sepsis, reference):
    assert_holds(*fs.solve(sepsis, minimize=True).bounds, reference("icu_sepsis/", "", "worst-policy return"))


def test_sepsis_discounted(sepsis, reference):
    expected = reference("icu_sepsis/", "=0.99, start distribution", "optimal return")
    assert_holds(*fs.solve(sepsis, discount=0.99).bounds, expected)


def test_sepsis_admissible_actions_only(tables, sepsis_arrays, reference):
    allowed = np.zeros((716, 25), bool)
    lines = (tables / "icu_sepsis" / "admissibleActions.txt").read_text().splitlines()[1:]
    for state, line in enumerate(lines):
        allowed[state, list(map(int, line.split()))] = True
    sepsis = fs.MDP(*sepsis_arrays[:2], start=sepsis_arrays[2], allowed=allowed, terminal=[713, 714, 715])
    expected = reference("icu_sepsis/", "", "optimal return, admissible actions only")
    assert_holds(*fs.solve(sepsis, discount=1).bounds, expected)
