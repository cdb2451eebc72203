"""Steps that take time, against closed forms and every policy valued by dense linear algebra."""

import dataclasses
import enum
import itertools
import math

import numpy as np
import pytest

import farsighted as fs


class Random(fs.Problem):
    """Every state can follow every other. State 0's first action takes no time."""

    seed: int
    size = 4

    def __post_init__(self):
        rng, shape = np.random.default_rng(self.seed), (self.size, 2, self.size)
        time = rng.uniform(0.05, 4, shape)
        time[0, 0] = 0
        tables = rng.dirichlet(np.ones(self.size), shape[:2]), rng.normal(size=shape), rng.normal(size=shape)
        object.__setattr__(self, "tables", (*tables, time, (rng.random(shape) < 0.5) & (time > 0)))

    def start(self, rng):
        return rng.integers(self.size)

    def actions(self, s):
        return (0, 1)

    def step(self, s, a, rng):
        after = rng.choice(self.size, p=self.tables[0][s, a])
        _, lump, flow, time, exponential = (table[s, a, after] for table in self.tables)
        return after, lump, fs.Delay(rate=1 / time, flow=flow) if exponential else fs.Delay(time, flow=flow)

    def discounted(self, discount):
        """Each action's reward, and its discounted transitions."""
        P, lump, flow, time, exponential = self.tables
        decay = -math.log(discount)
        kept = np.where(exponential, 1 / (1 + decay * time), discount**time)
        return (P * (lump + flow * ((1 - kept) / decay if decay else time))).sum(axis=2), P * kept


def mixed(table, policy):
    return np.einsum("sa,sa...->s...", policy, table)


POLICIES = [np.eye(2)[list(choice)] for choice in itertools.product((0, 1), repeat=4)]
UNIFORM = np.full((4, 2), 0.5)


def holds(result, truth):
    assert (result.lower - 1e-12 <= truth).all() and (truth <= result.upper + 1e-12).all()


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_discounting_in_time(seed, minimize):
    problem, pick = Random(seed), np.min if minimize else np.max
    R, P = problem.discounted(0.9)

    def values(policy):
        return np.linalg.solve(np.eye(4) - mixed(P, policy), mixed(R, policy))

    best, truth = fs.solve(problem, discount=0.9, minimize=minimize), pick([*map(values, POLICIES)], axis=0)
    holds(best, truth)
    assert list(best.q(1).values()) == pytest.approx((R + P @ truth)[1])
    uniform = fs.evaluate(problem, "uniform", discount=0.9, minimize=minimize)
    holds(uniform, values(UNIFORM))
    assert uniform.visits == pytest.approx(np.linalg.solve(np.eye(4) - mixed(P, UNIFORM).T, np.full(4, 0.25)))


@pytest.mark.parametrize("discount", [0.8, 1.0])
def test_a_horizon_counts_steps(discount):
    problem, v = Random(0), np.zeros(4)
    R, P = problem.discounted(discount)
    for _ in range(5):
        q = R + P @ v
        v = q.max(axis=1)
    best = fs.solve(problem, horizon=5, discount=discount)
    holds(best, v)
    assert list(best.q(2).values()) == pytest.approx(q[2])
    holds(fs.evaluate(problem, best, horizon=5, discount=discount), v)


@pytest.mark.parametrize("minimize", [False, True])
@pytest.mark.parametrize("seed", range(10))
def test_reward_per_unit_of_time(seed, minimize):
    problem = Random(seed)
    (R, P), T = problem.discounted(1.0), (problem.tables[0] * problem.tables[3]).sum(axis=2)

    def long_run(policy):
        steps = np.linalg.matrix_power(mixed(P, policy), 2**12)[0]
        time = steps * mixed(T, policy)
        return steps @ mixed(R, policy) / time.sum(), time / time.sum()

    gain, shares = (min if minimize else max)(map(long_run, POLICIES), key=lambda found: found[0])
    best = fs.solve(problem, average=True, minimize=minimize)
    assert best.bounds[0] - 1e-11 <= gain <= best.bounds[1] + 1e-11
    assert best.visits == pytest.approx(shares, abs=1e-9) and best.visits @ best.bias == pytest.approx(
        0, abs=1e-7
    )
    q = R - gain * T + P @ best.bias
    assert np.array([list(best.q(s).values()) for s in range(4)]) == pytest.approx(q, abs=1e-6)
    assert best.best_actions(1) == [best.policy(1)]
    assert fs.evaluate(problem, "uniform", average=True).value == pytest.approx(
        long_run(UNIFORM)[0], abs=1e-6
    )


class Line(fs.Problem):
    """The M/M/1/K queue."""

    room: int = 30
    average = True

    def start(self, rng):
        return 0

    def actions(self, n):
        return ["serve"]

    def step(self, n, action, rng):
        event, delay = fs.race(rng, [900 * (n < self.room), 1000 * (n > 0)], flow=n)
        return n + 1 - 2 * event, 0, delay


def test_the_mean_length_of_a_queue():
    weights = 0.9 ** np.arange(31)
    assert fs.solve(Line()).value == pytest.approx(weights @ np.arange(31) / weights.sum(), rel=1e-7)


def test_time_that_can_stand_still_is_refused():
    class Still(Line):
        def step(self, n, action, rng):
            return 1 - n, 1, 0

    with pytest.raises(fs.ModelError, match="duration 0 can go on for ever in states 0, 1"):
        fs.solve(Still())


def test_only_the_own_format_holds_durations(tmp_path):
    best = fs.solve(Line())
    fs.save(best, tmp_path / "line.fsz")
    assert fs.solve(fs.load(tmp_path / "line.fsz").model).bounds == best.bounds
    with pytest.raises(fs.ModelError, match="steps take time"):
        fs.save(best.model, tmp_path / "line.csv")


class Light(enum.Enum):
    RED = 1
    GREEN = 2


@dataclasses.dataclass(frozen=True)
class Crossing:
    light: Light
    waiting: frozenset


class Junction(fs.Problem):
    discount = 0.9

    def start(self, rng):
        return Crossing(Light.RED, frozenset())

    def actions(self, s):
        return Light

    def step(self, s, light, rng):
        waiting = s.waiting | {rng.choice("ns")} if light is Light.RED else frozenset()
        return Crossing(light, waiting), -len(waiting) - 3 * (light is not s.light)


@pytest.mark.parametrize("name", ["best.fsz", "best.csv"])
def test_enums_and_dataclasses_can_be_saved(tmp_path, name):
    best = fs.solve(Junction())
    fs.save(best, tmp_path / name)
    assert fs.evaluate(Junction(), fs.load_policy(tmp_path / name, Junction())).value == pytest.approx(
        best.value
    )


def test_a_run_with_such_labels_can_be_resumed(tmp_path):
    agent, path = fs.agents.QLearning(), tmp_path / "run.fsz"
    fs.learn(Junction(), agent, steps=150, seed=0, checkpoint=path)
    whole = fs.learn(Junction(), agent, steps=400, seed=0)
    assert np.array_equal(fs.learn(Junction(), steps=250, resume=path).values, whole.values)


@pytest.mark.parametrize(("cap", "value", "capped"), [(20, 10.40, True), (23, 9.11, False)])
def test_a_binding_cap_is_noted(cap, value, capped):
    best = fs.solve(fs.domains.LostSales(lead_time=2, penalty=39, cap=cap))
    assert round(best.value, 2) == value
    assert ("largest action allowed" in str(best)) is capped
