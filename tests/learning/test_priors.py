"""Prior knowledge speeds learning, can be outgrown, and leaves the problem as it was."""

import runpy
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import farsighted as fs
from farsighted.agents import TD, Boxes, CertaintyEquivalence, QLearning
from farsighted.domains.mountain_car import Motion

MAZE = fs.domains.Maze(reward="steps")
MODEL, STOCK = fs.from_problem(MAZE), fs.from_problem(fs.domains.LostSales())
CELLS = Boxes([np.arange(5) + 0.5, np.arange(8) + 0.5])


def distance(cell):
    return -cell[0] - abs(8 - cell[1])


def base_stock(stock):
    return max(19 - sum(stock), 0)


def mean_gap(problem, agent, **settings):
    return np.mean([run.gap() for run in fs.learn(problem, agent, seed=range(3), **settings)])


def same(one, other):
    assert one.episodes.equals(other.episodes)
    assert one.to_frame().equals(other.to_frame())


@pytest.mark.parametrize("agent", [None, QLearning()])
@pytest.mark.parametrize(
    "prior",
    [fs.Prior(rule=base_stock), fs.Prior(advice=lambda s: range(base_stock(s) - 1, base_stock(s) + 1))],
)
def test_good_knowledge_gives_a_good_policy_early(agent, prior):
    assert mean_gap(STOCK, agent, steps=1_000, prior=prior) < 0.6
    assert mean_gap(STOCK, agent, steps=1_000) > 1.2


@pytest.mark.parametrize("agent", [None, QLearning()])
def test_a_bad_rule_is_outgrown(agent):
    never_order = fs.Prior(rule=lambda stock: 0)  # which loses 39 a period
    assert mean_gap(STOCK, agent, steps=100_000, prior=never_order) < 0.4


def test_a_rule_that_is_always_trusted_is_always_followed():
    run = fs.learn(MODEL, QLearning(), episodes=50, seed=0, prior=fs.Prior(rule=fs.solve(MODEL), trust=1))
    assert set(run.episodes["steps"]) == {14}
    assert run.gap() == run.regret() == 0


@pytest.mark.parametrize("agent", [QLearning(), QLearning(values=CELLS)], ids=["table", "boxes"])
def test_a_potential_shortens_the_search(agent):
    plain, shaped = (
        fs.learn(MAZE, agent, episodes=20, seed=0, prior=prior, compile=False)
        for prior in (fs.Prior(), fs.Prior(potential=distance))
    )
    assert shaped.steps < plain.steps / 2


def test_the_nearest_demonstration_is_one_with_the_same_categories():
    shown = [((12.5, "day"), "heat"), ((25.0, "day"), "off"), ((14.0, "night"), "off")]
    prior, actions = fs.Prior(demonstrations=shown), ["off", "heat"]
    assert prior.advised((14.1, "day"), actions) == [False, True]
    assert prior.advised((21.0, "day"), actions) == prior.advised((12.5, "night"), actions) == [True, False]
    assert prior.advised((12.5, "dusk"), actions) == [False, False]
    with pytest.raises(fs.ModelError, match=r"not shaped like state 12\.5"):
        prior.advised(12.5, actions)
    assert fs.Prior(demonstrations=[((1, 2), "off")]).advised((1, 2, 3), actions) == [False, False]  # a queue


def test_demonstrations_get_the_car_out_of_the_valley():
    car, state, shown = fs.domains.MountainCar(), Motion(-0.5), []
    while not car.terminal(state):
        shown.append((state, 1 if state.velocity >= 0 else -1))
        state, _ = car.step(*shown[-1], None)
    plain, taught = (
        fs.learn(car, QLearning(values="boxes"), steps=3_000, seed=0, prior=prior, compile=False)
        for prior in (None, fs.Prior(demonstrations=shown))
    )
    assert len(plain.episodes) <= 3
    assert len(taught.episodes) >= 10


@pytest.mark.parametrize(
    ("problem", "guess", "objective"),
    [
        (MODEL, distance, {"discount": 0.5}),
        (STOCK, lambda stock: abs(15 - sum(stock)), {}),  # an average cost
    ],
)
def test_shaping_is_the_same_as_starting_from_the_potential(problem, guess, objective):
    """Wiewiora (2003). Both explore at random, so that rounding cannot break a tie in different ways."""
    shaped, started = (
        fs.learn(problem, QLearning(0.25, 1.0), steps=3_000, seed=0, prior=prior, **objective)
        for prior in (fs.Prior(potential=guess), fs.Prior(values=guess))
    )
    for state in problem.states:
        assert shaped.q(state) == pytest.approx(started.q(state), abs=1e-9)


@pytest.mark.parametrize("agent", [QLearning(1.0, 0.5), QLearning(1.0, 0.5, values=CELLS), None])
def test_values_are_reported_without_the_shaping(agent):
    prior = fs.Prior(potential=lambda cell: 3 * cell[0] - cell[1] + 7)
    run = fs.learn(MAZE, agent, steps=20_000, seed=0, prior=prior, compile=False)
    assert run.q((2, 0)) == pytest.approx(fs.solve(MODEL).q((2, 0)), abs=1e-4)


def test_a_result_carries_over_to_a_related_problem():
    smaller = fs.solve(fs.domains.LostSales(cap=20))
    larger = fs.from_problem(fs.domains.LostSales(cap=23))
    cold = mean_gap(larger, QLearning(), steps=2_000)
    for kind in ("rule", "advice", "values"):
        assert mean_gap(larger, QLearning(), steps=2_000, prior=fs.Prior(**{kind: smaller})) < cold / 3
    assert (
        fs.Prior(potential=smaller).number("potential", (20, 0)) == smaller.bias[smaller.states.find((20, 0))]
    )
    assert fs.Prior(rule=fs.solve(larger)).advised((0, 0), [0]) == [False]


@pytest.mark.parametrize("kind", ["rule", "advice", "values"])
@pytest.mark.parametrize("source", ["solution", "run"])
def test_the_prior_stands_in_states_never_met(kind, source):
    known = fs.solve(MODEL) if source == "solution" else fs.learn(MODEL, steps=5_000, seed=0)
    for problem in (MAZE, MODEL):
        run = fs.learn(problem, QLearning(), steps=3, seed=0, prior=fs.Prior(**{kind: known}), compile=False)
        assert fs.evaluate(MODEL, run.policy).value == pytest.approx(-14)
        assert run.gap() == 0


def test_initial_values_by_action_are_costs_when_minimising():
    prior = fs.Prior(values={(5, 5): {3: 2.0, 4: 1.0}})
    run = fs.learn(STOCK, QLearning(initial=9), steps=1, seed=0, prior=prior)
    assert [run.q((5, 5))[order] for order in (2, 3, 4)] == [9, 2, 1]
    assert run.policy((5, 5)) == 4


def test_a_run_is_the_same_compiled_or_not_and_broken_or_not(tmp_path):
    prior = fs.Prior(values=lambda cell: -1.5, potential=distance, advice=lambda cell: ["east", "north"])
    maze, path = fs.domains.Maze(reward="steps", slip=0.1), tmp_path / "run.fsz"
    whole = fs.learn(maze, QLearning(), steps=2_000, seed=0, prior=prior, compile=True)
    same(fs.learn(maze, QLearning(), steps=2_000, seed=0, prior=prior, compile=False), whole)
    begun = fs.learn(maze, QLearning(), steps=30, seed=0, prior=prior, compile=False, checkpoint=path)
    same(fs.learn(maze, steps=1_970, resume=path, prior=prior, compile=True), whole)
    same(fs.learn(maze, steps=1_970, resume=begun, compile=False), whole)
    assert fs.load(path).to_frame().equals(begun.to_frame())
    with pytest.raises(fs.ModelError, match="give it again"):
        fs.learn(maze, resume=path)


def test_gymnasium_and_an_own_loop_heed_a_rule():
    lake = gymnasium.make("FrozenLake-v1", is_slippery=False)
    prior = fs.Prior(rule={0: 1, 4: 1, 8: 2, 9: 1, 13: 2, 14: 2}, trust=1)
    run = fs.learn(lake, QLearning(), episodes=5, seed=0, prior=prior, discount=0.9)
    assert run.episodes.rows() == [(6, 1.0)] * 5
    learner = fs.Learner(QLearning(), range(4), seed=0, prior=prior, discount=0.9)
    assert [learner.act(state) for state in (0, 8, 9)] == [1, 2, 1]


def test_a_state_never_shown_follows_the_nearest_in_units_of_spread():
    prior = fs.Prior(demonstrations=[((0, 0.0), "a"), ((0, 0.0), "b"), ((0, 0.0), "b"), ((100, 0.1), "c")])
    assert prior.advised((0, 0.0), list("abc")) == [False, True, False]
    assert prior.advised((40, 0.1), list("abc")) == [False, False, True]
    assert fs.Prior(demonstrations={(0, 1): "a"}).demonstrations == [((0, 1), "a")]


@pytest.mark.parametrize(
    ("agent", "knowledge", "words"),
    [
        (None, {"values": 3}, "must be a function"),
        (None, {"demonstrations": []}, "at least one"),
        (None, {"demonstrations": ["ab"]}, "pairs"),
        (None, {"rule": {}, "trust": 2}, "trust must be"),
        (None, {"potential": distance, "trust": 1}, "none is given"),
        (None, {"rule": lambda cell: "up"}, "names 'up' in state"),
        (None, {"advice": lambda cell: "east"}, "must list actions"),
        (None, {"potential": lambda cell: np.nan}, "no finite number"),
        (None, {"potential": lambda cell: 1 / 0}, "raised ZeroDivisionError"),
        (None, {"values": lambda cell: {"up": 1}}, "names 'up'"),
        (CertaintyEquivalence(), {"values": distance}, "no initial ones"),
        (TD("uniform"), {"rule": {}}, "no rule or advice"),
        (QLearning(values=CELLS), {"values": lambda cell: {"east": 1}}, "need a table"),
    ],
)
def test_bad_knowledge_is_refused(agent, knowledge, words):
    with pytest.raises(fs.ModelError, match=words):
        fs.learn(MAZE, agent, steps=10, prior=fs.Prior(**knowledge), compile=False)


def test_a_subgoal_reward_changes_the_best_policy_and_a_potential_does_not():
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "shaping.py"))
    plain, bribed, shaped = (fs.solve(example["Courier"](extra=e)) for e in ("none", "subgoal", "potential"))
    assert plain.value == pytest.approx(10 * 0.95**6)
    assert (bribed.policy(0), bribed.value) == ("drop", pytest.approx(2 / (1 - 0.95**2)))
    for state in range(-1, 6):
        assert shaped.policy(state) == plain.policy(state)
        assert plain.value_of(state) - shaped.value_of(state) == pytest.approx(
            example["potential"](state), abs=1e-6
        )
