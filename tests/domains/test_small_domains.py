import numpy as np
import pytest

import farsighted as fs

UNIFORM = [
    [3.3090, 8.7893, 4.4276, 5.3224, 1.4922],
    [1.5216, 2.9923, 2.2501, 1.9076, 0.5474],
    [0.0508, 0.7382, 0.6731, 0.3582, -0.4031],
    [-0.9736, -0.4355, -0.3549, -0.5856, -1.1831],
    [-1.8577, -1.3452, -1.2293, -1.4229, -1.9752],
]
OPTIMAL = [
    [21.9775, 24.4194, 21.9775, 19.4194, 17.4775],
    [19.7797, 21.9775, 19.7797, 17.8018, 16.0216],
    [17.8018, 19.7797, 17.8018, 16.0216, 14.4194],
    [16.0216, 17.8018, 16.0216, 14.4194, 12.9775],
    [14.4194, 16.0216, 14.4194, 12.9775, 11.6797],
]
ARROWS = [
    "e  nesw w  nesw w",
    "ne n    nw w    w",
    "ne n    nw nw   nw",
    "ne n    nw nw   nw",
    "ne n    nw nw   nw",
]


def table(cell):
    return [[cell((row, column)) for column in range(5)] for row in range(5)]


def test_gridworld_values_of_the_uniform_policy():
    wander = fs.evaluate(fs.domains.Gridworld(), "uniform")
    np.testing.assert_allclose(table(wander.value_of), UNIFORM, rtol=0, atol=5.1e-5)


def test_gridworld_optimal_values_and_arrows():
    best = fs.solve(fs.domains.Gridworld())
    np.testing.assert_allclose(table(best.value_of), OPTIMAL, rtol=0, atol=5.1e-5)
    arrows = table(lambda cell: "".join(move[0] for move in best.best_actions(cell)))
    assert arrows == [line.split() for line in ARROWS]


@pytest.mark.parametrize(("size", "reward", "discount"), [(5, 10, 0.9), (5, 12, 0.99), (8, 50, 0.9)])
def test_a_is_worth_its_reward_once_a_lap(size, reward, discount):
    best = fs.solve(fs.domains.Gridworld(size=size, a_reward=reward), discount=discount, start=(0, 1))
    assert best.value == pytest.approx(reward / (1 - discount**size), rel=2e-7)


def test_gridworld_rewards_are_parameters():
    once = fs.solve(fs.domains.Gridworld(b_reward=7, edge_reward=-2), horizon=1)
    assert once.q((0, 3))["north"] == pytest.approx(7)
    assert once.q((4, 0)) == pytest.approx({"north": 0, "east": 0, "south": -2, "west": -2})


def test_robot_searches_when_high_and_recharges_when_low():
    robot = fs.domains.RecyclingRobot()
    best = fs.solve(robot)
    assert best.model.allowed_actions("high") == ["search", "wait"]
    assert (best.policy("high"), best.policy("low")) == ("search", "recharge")
    np.testing.assert_allclose(best.values, [16.9492, 15.2542], rtol=0, atol=5.1e-5)
    assert best.value == best.value_of("high")
    high, low = best.values
    expected = {
        "search": 0.4 * (2 + 0.9 * low) + 0.6 * (-3 + 0.9 * high),
        "wait": 1 + 0.9 * low,
        "recharge": low,
    }
    assert best.q("low") == pytest.approx(expected)


def test_robot_with_a_reliable_low_battery_keeps_searching():
    best = fs.solve(fs.domains.RecyclingRobot(stay_low=1, search_reward=3))
    assert best.policy("low") == "search"
    assert best.value == pytest.approx(30)
