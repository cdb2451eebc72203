"""Search against the exact solver, which shares none of its arithmetic."""

import math
import random
import signal

import numpy as np
import pytest
from search import counts, fewest_moves

import farsighted as fs


class Table(fs.Problem):
    """moves[state][action] lists (chance, next state, cost[, duration]). A state with no entry is an end."""

    moves: dict
    minimize = True

    def start(self, rng):
        return 0

    def terminal(self, s):
        return s not in self.moves

    def actions(self, s):
        return list(self.moves[s])

    def step(self, s, action, rng):
        outcomes = self.moves[s][action]
        return tuple(rng.choice(outcomes, p=[outcome[0] for outcome in outcomes])[1:])


class Line(fs.Problem):
    """No end of states."""

    slip: float = 0.0
    minimize = True
    goal = 7

    def start(self, rng):
        return 0

    def actions(self, s):
        return [-1, 1]

    def step(self, s, action, rng):
        return (s if rng.bernoulli(self.slip) else s + action), 1


def tangle(seed, branches=3, costs=(0, 0, 1, 3), durations=()):
    """Small, and thick with dead ends and free cycles. The state `size` is the goal, and the next a pit."""
    rng = random.Random(seed)
    size = rng.randint(2, 9)

    def outcomes():
        count = rng.randint(1, branches)
        cost, time = rng.choice(costs), [rng.choice(durations)] if durations else []
        places = rng.choices(range(size + 2), [4] * size + [3, 1], k=count)
        return [(1 / count, after, cost, *time) for after in places]

    return Table({s: {a: outcomes() for a in range(rng.randint(1, 3))} for s in range(size)}), size


def optimum(problem, **objective):
    if "goal" in objective and objective["goal"] not in fs.from_problem(problem).states:
        return math.inf
    return fs.solve(problem, rtol=1e-9, **objective).value


def assert_optimal(found, truth):
    assert found.converged, found.notes
    assert found.value == pytest.approx(truth, rel=2e-6, abs=1e-8)
    assert found.bounds[0] - 1e-8 <= truth <= found.bounds[1] + 1e-8
    assert found.bounds[0] == pytest.approx(found.bounds[1], rel=3e-6, abs=1e-8)


@pytest.mark.parametrize("kind", ["goal", "total", "discounted", "horizon"])
def test_rtdp_finds_the_optimum_among_dead_ends_and_free_cycles(kind):
    for seed in range(100):
        problem, goal = tangle(seed)
        objective = {"goal": {"goal": goal}, "total": {"discount": 1}, "discounted": {"discount": 0.9}}.get(
            kind, {"horizon": 5}
        )
        assert_optimal(fs.search(problem, **objective), optimum(problem, **objective))


def test_astar_finds_the_optimum_and_its_plan_costs_that():
    for seed in range(100):
        problem, goal = tangle(seed, branches=1)
        found, truth = fs.search(problem, "astar", goal=goal), optimum(problem, goal=goal)
        assert_optimal(found, truth)
        if truth < math.inf:
            state = cost = 0
            for action in found.plan:
                _, state, price = problem.moves[state][action][0]
                cost += price
            assert (state, cost) == (goal, truth)


def test_expectimax_to_a_depth_is_the_optimum_over_that_horizon():
    for seed in range(30):
        problem, _ = tangle(seed, costs=(-2, 0, 1, 3))
        best = fs.solve(problem, horizon=4, discount=0.9)
        found = fs.search(problem, "expectimax", depth=4, discount=0.9)
        assert found.value == pytest.approx(best.value, abs=1e-9)
        assert found.q(0) == pytest.approx(best.q(0), abs=1e-9)
        assert found.backups <= 4 * len(problem.moves)  # transpositions
        assert_optimal(fs.search(problem, "expectimax", horizon=4, discount=0.9), best.value)


def test_expectimax_deepens_within_its_budget_and_claims_no_bound():
    track = fs.domains.Racetrack()
    little, more = (fs.search(track, "expectimax", backups=n) for n in (100, 2000))
    assert little.depth < more.depth and more.backups == 2000
    assert more.bounds[0] == -math.inf and "not the optimum" in more.notes[-1]
    assert fs.search(Line(), "expectimax", depth=2, heuristic=lambda s: abs(7 - s)).value == 7
    assert fs.search(Table({0: {"a": [(1, 0, 1)]}}), "expectimax", horizon=3000).value == 3000


def test_durations_and_flows_are_discounted_in_time():
    delays = (0.5, 2.0, fs.Delay(rate=2, flow=1), fs.Delay(time=3, flow=0.5))
    for seed in range(20):
        problem, _ = tangle(seed, durations=delays)
        assert_optimal(fs.search(problem, discount=0.8), optimum(problem, discount=0.8))
    waiting = Table({0: {"a": [(1, 0, 1, fs.Delay(rate=2, flow=3))]}})
    decay = -math.log(0.8)
    assert fs.search(waiting, discount=0.8).value == pytest.approx((2 + decay + 3) / decay, rel=1e-6)


def test_rewards_need_a_heuristic_and_free_wandering_does_not_hide_the_goal():
    maze = fs.domains.Maze()
    with pytest.raises(fs.ModelError, match="0 is no upper bound"):
        fs.search(maze)  # the prize is far from the start
    assert_optimal(fs.search(maze, heuristic=1), 0.95**13)
    assert_optimal(fs.search(maze, heuristic=1, discount=1), 1)
    assert len(fs.search(fs.domains.Maze(reward="steps"), "astar").plan) == 14


def test_a_cheap_cycle_beside_a_dear_exit_is_not_mistaken_for_the_answer():
    moves = {0: {"on": [(1, 1, 1e-9)]}, 1: {"back": [(1, 0, 1e-9)], "out": [(1, "end", 1e6)]}}
    assert_optimal(fs.search(Table(moves), goal="end"), 1e6)


def test_a_cycle_that_gains_or_idles_is_refused_by_name():
    gains = Table({0: {"on": [(1, 1, -2)], "out": [(1, "end", 0)]}, 1: {"back": [(1, 0, 1)]}})
    for method in ("rtdp", "astar"):
        with pytest.raises(fs.ModelError, match="gains for ever"):
            fs.search(gains, method, heuristic=-10, discount=1)
    idles = Table({0: {"stay": [(1, 0, 0)], "out": [(1, "end", 1)]}})
    with pytest.raises(fs.ModelError, match="at no cost"):
        fs.search(idles, "astar", discount=1)


@pytest.mark.parametrize("method", ["rtdp", "astar"])
def test_an_overestimate_that_hides_the_best_way_withholds_the_bound(method):
    moves = {0: {"long": [(1, "end", 10)], "short": [(1, 1, 1)]}, 1: {"on": [(1, "end", 1)]}}
    found = fs.search(Table(moves), method, heuristic={0: 0, 1: 50}.get, discount=1)
    assert not found.converged and found.bounds[0] == -math.inf and "not admissible" in found.notes[-1]
    found = fs.search(Table(moves), method, heuristic=5, discount=1)
    assert not found.converged and "not admissible" in found.notes[-1]


def test_an_admissible_heuristic_need_not_be_consistent():
    moves = {s: {"on": [(1, s + 1, 1)], "back": [(1, 0, 1)]} for s in range(6)}
    for method in ("rtdp", "astar"):
        assert_optimal(fs.search(Table(moves), method, heuristic=lambda s: (6 - s) * (s % 2), discount=1), 6)


def test_endless_states_are_no_obstacle_and_a_hopeless_search_stops():
    found = fs.search(Line(slip=0.5), heuristic=lambda s: abs(7 - s))
    assert_optimal(found, 14)
    assert found.policy(-30) == 1 and found.policy(7) is None
    assert found.q(3) == pytest.approx({1: 8, -1: 10}, rel=1e-4)
    for method in ("rtdp", "astar"):
        lost = fs.search(Line(), method, goal=0.5, max_states=200)
        assert not lost.converged and "max_states" in lost.notes[0] and lost.bounds[1] == math.inf


def test_a_model_and_an_environment_can_be_searched():
    gymnasium = pytest.importorskip("gymnasium")
    lake = gymnasium.make("FrozenLake-v1")
    assert_optimal(fs.search(lake, heuristic=1, discount=1), 14 / 17)


@pytest.mark.parametrize("kind", [fs.planners.RTDP, fs.planners.AStar, fs.planners.Expectimax])
def test_an_agent_keeps_to_its_budget_and_improves_with_its_work(kind):
    maze = fs.domains.Maze(reward="steps")
    agent = kind(maze, backups=20)
    for state in list(maze.cells)[:10]:
        before = agent.backups
        agent(state)
        assert agent.backups - before <= 20
    assert not fs.evaluate(maze, agent, episodes=60).proved
    assert fs.evaluate(maze, agent, episodes=2).value == -14


def test_an_agent_with_no_time_still_acts():
    for kind in (fs.planners.RTDP, fs.planners.AStar, fs.planners.Expectimax):
        assert kind(Line(), seconds=0, heuristic=lambda s: abs(7 - s))(3) == 1


def test_ctrl_c_keeps_the_work():
    def heuristic(s):
        if s == 4:
            signal.raise_signal(signal.SIGINT)
        return abs(7 - s)

    with pytest.raises(fs.Interrupted) as stop:
        fs.search(Line(), heuristic=heuristic)
    assert stop.value.solution.bounds == pytest.approx((7, math.inf))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"method": "astar"}, "needs a deterministic problem"),
        ({"method": "astar", "discount": 0.9}, "cannot discount"),
        ({"method": "expectimax"}, "needs a limit"),
        ({"method": "rdtp"}, "Did you mean 'rtdp'"),
        ({"average": True}, "cannot plan for average"),
        ({"heuristic": lambda s: math.nan}, "heuristic gave nan for state 0"),
        ({"heuristic": lambda s: 0 * np.random.random()}, "must come from `rng`"),  # noqa: NPY002
        ({"backups": -1}, "whole number"),
    ],
)
def test_bad_input_is_explained(keywords, message):
    with pytest.raises(fs.ModelError, match=message):
        fs.search(Line(slip=0.5), **keywords)


def test_on_a_racetrack_search_needs_fewer_backups_than_value_iteration():
    track = fs.domains.Racetrack()
    best, (heuristic, _) = fs.solve(track), fewest_moves(track)
    assert all(heuristic(car) <= upper for car, upper in zip(best.states, best.upper, strict=True))
    _, table = counts(track)
    for origin in ("from 0", "from the heuristic"):
        assert table[f"RTDP, {origin}"] < min(
            table[f"value iteration, {origin}"], table[f"in place, {origin}"]
        )
