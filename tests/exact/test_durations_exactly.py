"""Steps that take time, against closed forms, hand uniformisation and exact arithmetic."""

import itertools
import math
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pytest
from oracle import Chain, exact

import farsighted as fs


def timed(table, **parts):
    """A model from [state][action] = (lump, [(probability, successor, wait, flow), ...])."""
    rows = [row for actions in table for row in actions]
    probability, successor, wait, flow = zip(
        *(entry for _, entries in rows for entry in entries), strict=True
    )
    return fs.MDP.from_rows(
        first=np.cumsum([0, *map(len, table)]),
        offsets=np.cumsum([0, *(len(entries) for _, entries in rows)]),
        reward=[lump for lump, _ in rows],
        successor=successor,
        probability=probability,
        wait=wait,
        flow=flow,
        **parts,
    )


def holds(result, value):
    return result.bounds[0] <= value <= result.bounds[1]


class Queue(fs.Problem):
    """Each action is a service rate, and whether to admit the next arrival."""

    room: int = 60
    average = True
    minimize = True

    def start(self, rng):
        return 0

    def actions(self, jobs):
        return [(rate, admit) for rate in (2, 5, 8) for admit in (False, True)[: 1 + (jobs < self.room)]]

    def step(self, jobs, action, rng):
        rate, admit = action
        event, delay = fs.race(rng, [5, rate * (jobs > 0)], flow=jobs + {2: 0, 5: 6, 8: 18}[rate])
        # A lump would come at the start of the wait, so a rejection's cost flows at the arrival rate.
        delay = delay._replace(flow=delay.flow + 5 * 8 * (not admit))
        return jobs - 1 if event else jobs + admit, 0, delay


class Uniformised(Queue):
    def step(self, jobs, action, rng):
        rate, admit = action
        move = rng.choice([int(admit), -(jobs > 0), 0], p=[5 / 13, rate / 13, (8 - rate) / 13])
        return jobs + move, jobs + {2: 0, 5: 6, 8: 18}[rate] + 5 * 8 * (not admit)


class Staged(Queue):
    """The same queue, in which the rate and the admission are chosen in two steps that take no time."""

    def start(self, rng):
        return (0,)

    def actions(self, s):
        return [(2, 5, 8), (False, True)[: 1 + (s[0] < self.room)], ("wait",)][len(s) - 1]

    def step(self, s, action, rng):
        if len(s) < 3:
            return (*s, action), 0, 0
        jobs, cost, delay = Queue.step(self, s[0], s[1:], rng)
        return (jobs,), cost, delay


def test_the_controlled_queue():
    best = fs.solve(Queue())
    assert best.value == pytest.approx(11.1950696, abs=2e-6)
    assert [best.policy(jobs)[0] for jobs in range(6)] == [2, 5, 5, 5, 8, 8]
    assert best.policy(16)[1] and not best.policy(17)[1]
    assert best.best_actions(2) == [(5, True)]
    assert fs.evaluate(Queue(), best).value == pytest.approx(best.value)


def test_the_average_agrees_with_hand_uniformisation():
    best, by_hand = fs.solve(Queue(room=20)), fs.solve(Uniformised(room=20))
    assert best.value == pytest.approx(by_hand.value)
    assert best.visits == pytest.approx(by_hand.visits, abs=1e-9)
    assert best.bias == pytest.approx(by_hand.bias / 13, abs=1e-5)


def test_discounting_agrees_with_hand_uniformisation():
    best = fs.solve(Queue(room=20), discount=math.exp(-0.1))
    by_hand = fs.solve(Uniformised(room=20), discount=13 / 13.1)
    assert best.values == pytest.approx(by_hand.values / 13.1)
    assert [best.policy(jobs) for jobs in range(21)] == [by_hand.policy(jobs) for jobs in range(21)]


@pytest.mark.parametrize("objective", [{}, {"discount": 0.9}])
def test_instant_decisions_change_nothing(objective):
    best, staged = fs.solve(Queue(room=20), **objective), fs.solve(Staged(room=20), **objective)
    assert staged.value == pytest.approx(best.value)
    assert staged.q((3, 8)) == pytest.approx({a: best.q(3)[8, a] for a in (False, True)}, abs=1e-4)
    assert staged.best_actions((3,)) == [best.policy(3)[0]]


def test_a_queue_with_no_choices():
    """M/M/1/K: the share of time with n jobs is in proportion to the load to the power n."""
    shares = 0.625 ** np.arange(8) / (0.625 ** np.arange(8)).sum()
    result = fs.evaluate(Queue(room=7), lambda jobs: (8, jobs < 7))
    assert result.visits == pytest.approx(shares)
    assert result.value == pytest.approx(18 + shares @ np.arange(8) + 40 * shares[7])


def test_a_renewal_process():
    """Up for 10 on average, earning 3 a unit; then down for exactly 2, at a cost of 5."""
    model = timed([[(0, [(1, 1, -0.1, 3)])], [(-5, [(1, 0, 2, 0)])]], start=0)
    steady = fs.solve(model, average=True)
    assert steady.value == pytest.approx(25 / 12) and steady.visits == pytest.approx([10 / 12, 2 / 12])
    decay = -math.log(0.9)
    up = 0.1 / (0.1 + decay)
    assert fs.solve(model, discount=0.9).value == pytest.approx(
        (3 / (0.1 + decay) - 5 * up) / (1 - up * 0.81)
    )
    assert fs.solve(model, horizon=3).value == pytest.approx(55)
    assert fs.solve(model, goal=1).value == pytest.approx(30)
    assert fs.solve(model, discount=1).value == math.inf


def test_actions_that_differ_only_in_time_are_a_choice():
    model = timed([[(1, [(1, 0, 1, 0)]), (1, [(1, 0, 2, 0)])]], start=0)
    with pytest.raises(fs.Error, match="state 0"):
        fs.evaluate(model, {}, average=True)


def test_a_goal_that_is_not_a_state_is_named_whole():
    with pytest.raises(fs.ModelError, match=r"no state \(70, 2\)"):
        fs.solve(Staged(room=3), goal=(70, 2))


def test_a_flow_that_repays_its_lump_is_free():
    assert fs.solve(timed([[(-0.3, [(1, 0, 3, 0.1)])]]), discount=1).value == 0


def test_waits_far_too_long_or_short_for_the_discount():
    model = timed([[(1, [(1, 1, 1e6, 0)])], [(0, [(1, 1, 1e-9, 1)])]], start=0)
    assert fs.solve(model, discount=0.5).values == pytest.approx([1, 1 / math.log(2)])
    assert fs.solve(model, discount=0).values.tolist() == [1, 0]


def test_time_that_can_stand_still():
    switch = [[(0, [(1, 1 - s, 0, 0)]), (-1, [(1, s, 1, 0)])] for s in (0, 1)]
    model = timed(switch, states=["on", "off"])
    with pytest.raises(fs.ModelError, match="can go on for ever in states 'on', 'off'"):
        fs.solve(model, average=True)
    assert fs.evaluate(model, [0, 1], average=True).value == pytest.approx(-1)
    assert "stand still for ever in states 'on', 'off'" in fs.solve(model, discount=0.9).notes[0]


@pytest.mark.parametrize(("wait", "flow"), [(math.nan, 0), (-math.inf, 0), (1, math.inf)])
def test_bad_timing(wait, flow):
    with pytest.raises(fs.ModelError, match="must be finite"):
        timed([[(0, [(1, 0, wait, flow)])]])


def test_an_impossible_outcome_is_dropped_with_its_timing():
    model = timed([[(0, [(0, 0, 5, 6), (1, 0, 7, 8)])]])
    assert (model.timing.wait.tolist(), model.timing.flow.tolist()) == ([7], [8])
    assert fs.MDP([[[1]]], [0]).timing is None


def random_table(rng):
    size, instants = rng.integers(1, 6), rng.choice([0, 0.4])

    def row(state):
        chances = rng.dirichlet(np.ones(rng.integers(1, 4)))
        instant = rng.random() < instants and state < size - 1
        targets = rng.integers(size, size=len(chances))
        waits = rng.choice([-1, 1], len(chances)) * 10 ** rng.uniform(-2, 2, len(chances))
        if instant:  # it may move up, so time cannot stand still
            targets[0], waits = rng.integers(state + 1, size), 0 * waits
        elif rng.random() < 0.35:  # several recurrent classes
            targets[:] = state
        return rng.normal(), list(
            zip(chances, targets.tolist(), waits, rng.normal(size=len(waits)), strict=True)
        )

    return [[row(state) for _ in range(rng.integers(1, 3))] for state in range(size)]


def exact_row(row, discount):
    """The discounted chance of each successor, the reward and the duration; logarithms are to 60 digits."""
    lump, entries = row
    chances, reward, time = {}, Fraction(lump), 0
    for i, chance in exact(enumerate(entry[0] for entry in entries)).items():
        _, after, wait, flow = entries[i]
        kept, length = 1, Fraction(wait) if wait >= 0 else -1 / Fraction(wait)
        if discount < 1 and wait:
            with localcontext(prec=60):
                decay = -Decimal(discount).ln()
                kept = (
                    Fraction((-decay * Decimal(wait)).exp())
                    if wait > 0
                    else 1 / (1 + Fraction(decay) * length)
                )
            length = (1 - kept) / Fraction(decay)
        chances[after] = chances.get(after, 0) + chance * kept
        reward, time = reward + chance * Fraction(flow) * length, time + chance * length
    return chances, reward, time


def mixed(rows, weights):
    chances = {
        t: sum(w * rows[a][0].get(t, 0) for a, w in weights.items()) for a in weights for t in rows[a][0]
    }
    return chances, *(sum(w * rows[a][i] for a, w in weights.items()) for i in (1, 2))


def gain(chain, rewards, times):
    paid, spent = chain.rates(rewards), chain.rates(times)
    return chain.solve([0] * len(times), {anchor: paid[anchor] / spent[anchor] for anchor in paid})


def backup(row, values):
    return row[1] + sum(chance * values[t] for t, chance in row[0].items())


@pytest.mark.parametrize("seed", [*range(100), 398])
@pytest.mark.parametrize("kind", ["discounted", "average", "horizon"])
def test_against_exact_arithmetic(kind, seed):
    rng = np.random.default_rng(seed)
    table, sign = random_table(rng), int(rng.choice([-1, 1]))
    discount = (
        1 if kind == "average" else float(rng.choice([1e-3, 0.5, 0.9, 0.9999, *[1] * (kind == "horizon")]))
    )
    objective = {"average": True} if kind == "average" else {"discount": discount}
    objective |= {"horizon": 3 if kind == "horizon" else None, "minimize": sign < 0}
    model, states = timed(table, start=0), range(len(table))
    rows = [[exact_row(row, discount) for row in actions] for actions in table]

    def best_of(numbers):
        return sign * max(sign * number for number in numbers)

    def stages(options):
        values = [[0] * len(table)]
        for _ in range(3):
            values.insert(0, [best_of(backup(row, values[0]) for row in own) for own in options])
        return values

    def worth(chosen):
        chances, rewards, times = zip(*chosen, strict=True)
        if kind == "horizon":
            return stages([[row] for row in chosen])[0]
        return gain(Chain(chances), rewards, times) if kind == "average" else Chain(chances).solve(rewards)

    def check(result, truth):
        assert all(result.lower[s] <= truth[s] <= result.upper[s] for s in states), table

    best = fs.solve(model, **objective)
    shares = [rng.dirichlet(np.ones(len(actions))) for actions in table]
    mixture = fs.evaluate(model, lambda s: dict(enumerate(shares[s])), **objective)
    check(mixture, worth([mixed(rows[s], exact(enumerate(shares[s]))) for s in states]))
    if kind == "horizon":
        optimum, later = stages(rows)[:2]
        check(fs.evaluate(model, best, **objective), optimum)
    else:
        optimum = later = list(map(best_of, zip(*map(worth, itertools.product(*rows)), strict=True)))
        check(best, worth(chosen := [rows[s][best.policy(s)] for s in states]))
        chances, rewards, times = zip(*chosen, strict=True)
        chain, meetings = Chain(chances), np.eye(len(table), dtype=int).tolist()
        if kind == "average":
            visits = [gain(chain, np.multiply(met, times), times)[0] for met in meetings]
            relative = chain.until_anchor(
                [r - g * t for r, g, t in zip(rewards, optimum, times, strict=True)]
            )
            later = np.subtract(relative, gain(chain, np.multiply(relative, times), times))
            assert best.bias == pytest.approx(later.astype(float), rel=1e-4, abs=1e-4), table
        else:
            visits = [chain.solve(met)[0] for met in meetings]
        assert best.visits == pytest.approx(np.array(visits, float), rel=1e-6, abs=1e-9), table
    check(best, optimum)
    for s in states:
        for action, row in enumerate(rows[s]):
            if kind != "average" or backup((row[0], 0), optimum) == optimum[s]:
                truth = backup(row, later) - (kind == "average") * optimum[s] * row[2]
                assert best.q(s)[action] == pytest.approx(float(truth), rel=1e-4, abs=1e-4), table
