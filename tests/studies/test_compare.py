"""`fs.compare` gives what `fs.learn` would, and claims no more than its seeds support."""

import json
import math
import os
import random
import signal
import threading
import time
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from scipy import stats

import farsighted as fs
from farsighted.agents import TD, CertaintyEquivalence, Decay, MonteCarloPrediction, QLearning, Sarsa
from farsighted.cli import main
from farsighted.problem.objective import Objective
from farsighted.problem.sampler import Sampler

GRID = fs.domains.Gridworld()
PAIR = [QLearning(), QLearning(epsilon=0.5)]


class Corridor(fs.Problem):
    """Its first action goes nowhere, so a learner that has seen little never arrives."""

    discount = 1
    minimize = True

    def start(self, rng):
        return 0

    def actions(self, s):
        return ("stay", "go")

    def step(self, s, action, rng):
        return s + (action == "go"), 1

    def terminal(self, s):
        return s == 12


class Line(fs.Problem):
    """Action 1 earns 1 more than action 0, wherever it is taken."""

    discount = 0.5
    state_bounds = ((0, 1),)

    def start(self, rng):
        return rng.uniform(0, 1)

    def actions(self, s):
        return (0, 1)

    def step(self, s, action, rng):
        return rng.uniform(0, 1), s + action


@pytest.mark.parametrize(
    ("problem", "agents", "keywords"),
    [
        (GRID, [QLearning(), CertaintyEquivalence(), Sarsa(values="tiles")], {}),
        (GRID, PAIR, {"horizon": 4}),
        (GRID, [TD(), MonteCarloPrediction()], {}),
        (fs.from_problem(fs.domains.AccessControl()), PAIR, {}),
        (gymnasium.make("FrozenLake-v1"), PAIR, {"discount": 0.95, "episode_steps": 30}),
        (gymnasium.make_vec("FrozenLake-v1", 3, "sync"), PAIR, {"discount": 0.95}),
    ],
    ids=["problem", "horizon", "predictors", "model", "environment", "vector"],
)
def test_each_run_is_the_one_that_learn_gives(problem, agents, keywords):
    result = fs.compare(problem, agents, seeds=[3, 8], steps=700, **keywords)
    assert result.checks.tolist() == [100, 200, 500, 700]
    for i, agent in enumerate(agents):
        for j, seed in enumerate([3, 8]):
            assert result.gaps[i, j] == fs.learn(problem, agent, steps=700, seed=seed, **keywords).gap()
        if not agent.predicts:
            early = fs.learn(problem, agent, steps=200, seed=8, **keywords)
            assert result.curves[i, 1, 1] == early.evaluate().value
            assert result.values[i] == pytest.approx(result.optimum.value - result.gaps[i], abs=1e-5)


def test_the_optimum_is_solved_once(monkeypatch):
    from farsighted.verbs import solve

    calls, real = [], solve.solve
    monkeypatch.setattr(solve, "solve", lambda *given, **named: calls.append(1) or real(*given, **named))
    fs.compare(GRID, PAIR, seeds=3, steps=200)
    assert len(calls) == 1


def test_a_grid_multiplies_the_agents_that_have_its_settings():
    grid = {"step_size": np.array([0.1, 0.5]), "epsilon": [Decay(0.5)]}
    result = fs.compare(GRID, [QLearning(initial=2), None, None], grid=grid, seeds=1, steps=100)
    assert result.agents == [QLearning(0.1, Decay(0.5), 2), QLearning(0.5, Decay(0.5), 2), None, None]
    assert result.names[0].startswith("QLearning(step_size=0.1, epsilon=Decay(")
    assert result.names[2:] == ["default", "default #2"]
    named = fs.compare(GRID, {"mine": QLearning()}, grid={"epsilon": [0, 1]}, seeds=1, steps=100)
    assert named.names == ["mine (epsilon=0)", "mine (epsilon=1)"]


def test_infinite_gaps_count_against_an_agent_and_spoil_nothing_else():
    agents = {"dawdler": QLearning(step_size=1e-9, epsilon=0, initial=50), "model": None}
    result = fs.compare(Corridor(), agents, seeds=8, steps=600, episode_steps=30)
    assert result.gaps.tolist() == [[math.inf] * 8, [0] * 8]
    assert result.headline.startswith("model is best")
    assert result.to_frame()["infinite"].to_list() == [8, 0]
    assert "dawdler has an infinite gap in 8 of 8" in result.notes[0]


def test_a_diverged_run_is_the_worst_and_the_study_goes_on():
    # Tsitsiklis and Van Roy's trap: a step from weight w to 2w pushes w ever further.
    model = fs.MDP([[[0, 1]], [[0, 1]]], [1, 0], start=0, discount=0.99)
    wild = QLearning(1.0, values=fs.agents.Features(features=lambda s: [(1 + s) * 100.0]))
    with pytest.raises(fs.Diverged):
        fs.learn(model, wild, steps=5000, seed=0, episode_steps=1)
    result = fs.compare(model, {"wild": wild, "tame": QLearning()}, seeds=2, steps=5000, episode_steps=1)
    assert result.diverged.tolist() == [[True, True], [False, False]]
    assert result.values[0].tolist() == [-math.inf] * 2
    assert result.best == "tame"
    assert "wild diverged in 2 of 2" in result.notes[0]


def test_with_no_optimum_values_are_estimated():
    result = fs.compare(Line(), Sarsa(epsilon=0.5), seeds=2, steps=2000, checks=[], evaluation_steps=4000)
    assert result.optimum is None
    assert np.isnan(result.gaps).all()
    assert result.values == pytest.approx(3, abs=0.2)  # 1.5 a step, for ever, at discount 0.5
    assert "estimated" in result.notes[0]
    assert result.curve_label.startswith("Estimated")


def test_an_environment_that_cannot_be_copied_takes_turns():
    env = gymnasium.make("FrozenLake-v1")
    expected = fs.compare(env, PAIR, seeds=2, steps=500, discount=0.9)
    env.lock = threading.Lock()
    assert np.array_equal(fs.compare(env, PAIR, seeds=2, steps=500, discount=0.9).curves, expected.curves)


def test_a_draw_by_another_thread_is_not_blamed_on_the_problem():
    class Watched(Corridor):
        draws: list

        def start(self, rng):
            listing = not isinstance(rng, Sampler)
            if listing and threading.current_thread() is not threading.main_thread() and self.draws:
                self.draws.pop(), random.random()
            return 0

    fs.compare(once := Watched([1]), QLearning(), seeds=1, steps=100)
    assert once.draws == []
    with pytest.raises(fs.ModelError, match="All draws must come from"):
        fs.compare(Watched([1] * 100), QLearning(), seeds=1, steps=100)


def of_gaps(gaps):
    gaps = np.array(gaps, float)
    names, seeds = list("abcdefgh")[: len(gaps)], list(range(gaps.shape[1]))
    parts = Objective(discount=0.9), "an optimum", np.array([1]), -gaps[:, :, None], gaps, gaps < -math.inf
    return fs.Comparison(names, [None] * len(gaps), seeds, *parts, [])


def test_differences_are_paired():
    luck, lead = np.array([10, 50, 20, 90, 40, 70]), np.array([1, 2, 3, 3, 4, 5])
    result = of_gaps([luck + lead, luck])
    row = result.differences.row(0, named=True)
    assert (row["agent"], row["other"], row["wins"], row["losses"], row["clear"]) == ("b", "a", 6, 0, True)
    assert (row["low"], row["high"]) == pytest.approx(
        stats.ttest_rel(luck + lead, luck).confidence_interval()
    )
    assert result.headline.startswith("b is best")


@pytest.mark.parametrize("draw", ["normal", "exponential", "coin", "infinite"])
def test_equal_agents_are_seldom_told_apart(draw):
    rng, shape = np.random.default_rng(0), (300, 5, 10)
    gaps = {
        "normal": rng.normal(size=shape),
        "exponential": rng.exponential(size=shape),
        "coin": rng.integers(2, size=shape),
        "infinite": np.where(rng.random(shape) < 0.3, math.inf, rng.random(shape)),
    }[draw]
    # With no allowance for the ten pairs, about one study in four would find a difference.
    assert np.mean([of_gaps(study).differences["clear"].any() for study in gaps]) < 0.09


def test_two_seeds_that_agree_prove_nothing():
    assert "not clearly better" in of_gaps([[0, 0], [1, 1]]).headline
    assert "tie" in of_gaps([[0, 1], [0, 1]]).headline


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"agents": []}, "no agent"),
        ({"agents": [QLearning]}, r"Did you mean QLearning\(\)"),
        ({"agents": {"odd": QLearning(epsilon=7)}}, "odd: epsilon"),
        ({"agents": [QLearning(), TD()]}, "only with each other"),
        ({"grid": {"stepsize": [1]}}, "Did you mean 'step_size'"),
        ({"grid": {"epsilon": 0.1}}, "needs a list"),
        ({"grid": {"initial": range(10**12)}}, "at most 1,000 agents"),
        ({"seeds": [1, 1]}, "different whole numbers"),
        ({"seeds": 0}, "seeds must be"),
        ({"seeds": 10**12}, "at most 100,000 runs"),
        ({"checks": [101]}, "none above"),
        ({"executor": 4}, "executor must be"),
        ({"checkpoint": __file__}, "is a file"),
    ],
)
def test_bad_input_is_refused(changes, message):
    with pytest.raises(fs.Error, match=message):
        fs.compare(GRID, **{"agents": PAIR, "steps": 100} | changes)


def reused(folder, problem=GRID, agents=PAIR, **changes):
    """How many runs a study finds in the folder, by how many it does not add."""
    before = {path: path.stat().st_ino for path in folder.iterdir()}
    result = fs.compare(problem, agents, checkpoint=folder, **{"seeds": 2, "steps": 150} | changes)
    return result.gaps.size - sum(before.get(path) != path.stat().st_ino for path in folder.iterdir())


def test_an_interrupted_study_keeps_its_work_and_resumes(tmp_path):
    def interrupt(count):
        if count == 9:
            raise KeyboardInterrupt

    whole = fs.compare(GRID, PAIR, seeds=8, steps=150)
    with pytest.raises(fs.Interrupted) as stop:
        fs.compare(GRID, PAIR, seeds=8, steps=150, checkpoint=tmp_path, progress=interrupt)
    part = stop.value.solution
    assert np.array_equal(part.gaps, whole.gaps[:, part.seeds])
    assert "interrupted" in part.notes[0]
    next(tmp_path.iterdir()).write_text('{"curve": [')
    assert reused(tmp_path, seeds=8) == 8
    assert np.array_equal(
        fs.compare(GRID, PAIR, seeds=8, steps=150, checkpoint=tmp_path).curves, whole.curves
    )


def test_ctrl_c_stops_the_runs_under_way():
    fs.compare(GRID, PAIR, seeds=1, steps=100)
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    began = time.perf_counter()
    with pytest.raises(KeyboardInterrupt):
        fs.compare(GRID, PAIR, steps=10**12, checks=[], compile=False)
    assert time.perf_counter() - began < 5


def test_only_the_same_run_is_reused(tmp_path):
    assert reused(tmp_path) == 0
    assert reused(tmp_path, agents={"renamed": PAIR[1], "new": QLearning(0.3)}, seeds=3) == 2
    for changes in ({"steps": 151}, {"discount": 0.8}, {"episode_steps": 9}, {"checks": [50]}):
        assert reused(tmp_path, **changes) == 0
    assert [reused(tmp_path, prior=fs.Prior(values=lambda s, x=x: x)) for x in (1, 2, 1)] == [0, 0, 4]
    model = fs.from_problem(GRID)
    models = model, model.starting_at(model.states[1]), fs.from_problem(GRID)
    assert [reused(tmp_path, each) for each in models] == [0, 0, 4]
    lakes = [{}, {"max_episode_steps": 5}, {"is_slippery": False}, {}]
    assert [reused(tmp_path, gymnasium.make("FrozenLake-v1", **own), discount=0.9) for own in lakes] == [
        0,
        0,
        0,
        4,
    ]


SOURCE = """
import farsighted as fs
RARE = {"prize": 1}
def bonus(s):
    return RARE["prize"] * (s > 0.999999)
class Mine(fs.Problem):
    size: float = 1
    discount = 0.5
    def start(self, rng): return 0.5
    def actions(self, s): return (0, 1)
    def step(self, s, action, rng): return rng.uniform(0, 1), self.size * bonus(s)
"""


def test_a_change_to_the_code_or_its_data_makes_another_problem(tmp_path):
    """Each change shows only in states that are hardly ever met."""

    def count(source, **parameters):
        exec(source, names := {"__name__": "__main__"})
        problem = replace(names["Mine"](), **parameters)
        return reused(tmp_path, problem, [Sarsa()], seeds=1, evaluation_steps=10)

    assert [count(SOURCE), count("# a comment\n" + SOURCE), count(SOURCE, size=2)] == [0, 1, 0]
    assert count(SOURCE.replace('"prize": 1', '"prize": 2')) == 0
    assert count(SOURCE.replace("s > 0.999999", "s >= 0.999999")) == 0


def command(capsys, *words, code=0):
    with pytest.raises(SystemExit) as stop:
        main(["compare", "gridworld", "--steps", "300", "--seeds", "2", *map(str, words)])
    out, err = capsys.readouterr()
    assert stop.value.code == code, err
    return out or err


def test_the_command_gives_the_same_numbers(capsys, tmp_path):
    words = "--agent", "q-learning(epsilon=linear(1, 0, 200), initial=3)", "--with", "step_size=0.1,0.5"
    shown = json.loads(
        command(capsys, *words, "--json", "--out", tmp_path / "a.csv", "--checkpoint", tmp_path / "runs")
    )
    agents = [QLearning(size, fs.agents.Linear(1, 0, 200), 3) for size in (0.1, 0.5)]
    assert shown["gaps"] == fs.compare(GRID, agents, seeds=2, steps=300).gaps.tolist()
    assert len((tmp_path / "a.csv").read_text().splitlines()) == 3
    assert len(list((tmp_path / "runs").iterdir())) == 4
    assert command(capsys, *words).startswith(shown["headline"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "Name the learners"),
        ("--agent sarsar", "Did you mean 'sarsa'"),
        ("--agent sarsa --agent sarsa", "twice"),
        ("--agent sarsa(epsilon=1", "closing bracket"),
        ("--agent sarsa --with epsilom=1,2", "Did you mean 'epsilon'"),
        ("--agent sarsa --scheduler=", "takes an address"),
    ],
)
def test_the_command_refuses_bad_input(capsys, words, message):
    assert message in command(capsys, *words.split(), code=2)
