import dataclasses

import numpy as np
import pytest
from scipy import stats

import farsighted as fs
from farsighted.domains import AccessControl, CarRental, ControlledQueue, LostSales

# By penalty, for lead times 2, 3 and 4: the optimum, and the best base-stock rule's cost and level.
LOST_SALES = {
    4: [(4.39530, 4.6386, 16), (4.59872, 4.9750, 20), (4.72853, 5.1978, 25)],
    9: [(6.09364, 6.3163, 19), (6.53137, 6.8640, 23), (6.83594, 7.2709, 28)],
    19: [(7.66442, 7.8422, 21), (8.36251, 8.6045, 26), (8.88718, 9.2319, 31)],
    39: [(9.10638, 9.1903, 22), (10.03848, 10.2176, 28), (10.79441, 11.0623, 33)],
}


@pytest.mark.parametrize("lead_time", [2, 3, 4])
@pytest.mark.parametrize("penalty", LOST_SALES)
def test_lost_sales_optima_and_base_stock_rules(lead_time, penalty):
    optimum, cost, level = LOST_SALES[penalty][lead_time - 2]
    model = fs.from_problem(LostSales(lead_time=lead_time, penalty=penalty), compile=True)
    assert fs.solve(model).value == pytest.approx(optimum, abs=6e-6)
    rule = fs.evaluate(model, lambda stock: max(level - sum(stock), 0))
    assert rule.value == pytest.approx(cost, abs=5.1e-5)
    if (lead_time, penalty) == (4, 39):
        assert model.n_states == 82_251


@pytest.mark.parametrize(
    ("lead_time", "penalty", "demand"), [(1, 9, 5), (2, 39, 5), (7, 0.5, 0.3), (3, 99, 900)]
)
def test_the_default_cap_is_the_fractile_and_follows_the_parameters(lead_time, penalty, demand):
    shop = dataclasses.replace(LostSales(), lead_time=lead_time, penalty=penalty, demand=demand)
    assert shop.limit == stats.poisson.ppf(penalty / (penalty + 1), demand * (lead_time + 1))


def test_a_tight_cap_costs_more():
    assert fs.solve(LostSales(penalty=39, cap=20)).value == pytest.approx(10.40, abs=5e-3)


def test_lead_time_one_against_arrays():
    P, R = np.zeros((9, 9, 9)), np.zeros((9, 9))
    allowed = np.add.outer(range(9), range(9)) <= 8
    for stock, order in np.argwhere(allowed):
        for demand, chance in enumerate(stats.poisson.pmf(range(40), 3)):
            P[stock, order, max(stock - demand, 0) + order] += chance
            R[stock, order] += chance * max(2 * (stock - demand), 7 * (demand - stock))
    arrays = fs.solve(fs.MDP(P, R, allowed=allowed), average=True, minimize=True)
    best = fs.solve(LostSales(lead_time=1, penalty=7, cap=8, demand=3, holding=2))
    assert (best.value, best.states[0]) == (pytest.approx(arrays.value), (0,))


def test_the_queue_and_its_thresholds():
    best = fs.solve(ControlledQueue())
    assert best.value == pytest.approx(11.1950696, abs=2e-6)
    controls = [best.policy(jobs) for jobs in range(61)]
    assert [control.rate for control in controls] == [2, 5, 5, 5] + [8] * 57
    assert [control.admit for control in controls] == [True] * 17 + [False] * 44


def test_a_queue_without_control_is_the_textbook_one():
    queue = ControlledQueue(arrival_rate=1, service_rates=[2], service_costs=[3], buffer=2)
    always = fs.evaluate(queue, lambda jobs: (2, jobs < 2))
    assert always.value == pytest.approx(3 + (2 + 2 * 1) / 7 + 8 / 7)  # 0, 1 and 2 jobs as 4 : 2 : 1


def test_car_rental():
    best = fs.solve(fs.from_problem(CarRental(), compile=True))
    states = [(0, 0), (10, 10), (20, 20), (20, 0), (0, 20)]
    values = [421.4141, 574.9483, 636.9896, 554.9477, 567.7685]
    assert [best.value_of(state) for state in states] == pytest.approx(values, abs=1e-4)
    assert [best.policy(state) for state in states] == [0, 0, 0, 5, -4]
    assert (len(best.states), best.value) == (441, best.value_of((10, 10)))


def test_access_control():
    best = fs.solve(AccessControl())
    assert best.value == pytest.approx(2.747642, abs=6e-7)
    accepted = {s for s in best.states if best.policy(s) == "accept"}
    assert accepted == {(n, pay) for pay, least in ((2, 4), (4, 1), (8, 1)) for n in range(least, 11)}
    everyone = fs.evaluate(AccessControl(), lambda s: "accept" if s.free else "reject")
    assert everyone.value == pytest.approx(2.181413, abs=6e-7)
