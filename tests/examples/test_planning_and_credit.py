"""The classic experiments on planning and on credit assignment give their known results."""

import runpy
from math import comb
from pathlib import Path

import numpy as np
import pytest

import farsighted as fs

EXAMPLES = Path(__file__).parents[2] / "examples"
dyna, credit = (runpy.run_path(str(EXAMPLES / name)) for name in ("dyna_maze.py", "credit_assignment.py"))

# The way round the wall takes 16 steps. Later its right end opens, and that way takes 10.
LONG_WAY = """
........G
.........
.........
.########
.........
...S.....
"""
SHORTCUT = LONG_WAY.replace(".########", ".#######.")


@pytest.mark.parametrize(("planning", "published"), [(0, 25), (5, 5), (50, 3)])
def test_dyna_is_near_best_at_about_the_published_episode(planning, published):
    steps = dyna["curve"](planning, seeds=60)
    # The first episode is a random walk, whatever the planning. At the end, exploring adds a little to 14.
    walk = fs.evaluate(fs.domains.Maze(reward="steps"), "uniform").value
    assert steps[0] == pytest.approx(-walk, rel=0.4)
    assert 15 < steps[-10:].mean() < 20
    near_best = int(np.argmax(steps < 28)) + 1  # within twice the shortest path
    assert abs(near_best - published) <= max(1, 0.25 * published)


@pytest.mark.parametrize(("kind", "finds"), [(fs.agents.DynaQ, False), (fs.agents.DynaQPlus, True)])
def test_only_curiosity_finds_a_shortcut_that_opens_later(kind, finds):
    agent, found = kind(step_size=1.0, planning=50, memory=0), []
    for seed in range(10):
        before = fs.learn(fs.domains.Maze(map=LONG_WAY), agent, episodes=100, seed=seed, compile=False)
        after = fs.learn(fs.domains.Maze(map=SHORTCUT), resume=before, steps=3000, compile=False)
        assert before.episodes["steps"].min() in (16, 18)  # it has learned the long way
        found.append(after.episodes["steps"][-10:].min() == 10)
    assert sum(found) >= 9 if finds else sum(found) <= 2  # random moves can stumble through the opening


def test_prioritized_sweeping_needs_fewer_real_steps_than_q_learning():
    maze = fs.from_problem(fs.domains.Maze())

    def steps_to_learn(agent):
        """From the first reward, before which both only wander, to five short episodes in a row."""
        for run in fs.learn(maze, agent, episodes=100, episode_steps=10**6, seed=range(20)):
            steps = run.episodes["steps"].to_numpy()[1:]
            yield steps[: np.flatnonzero(np.convolve(steps < 28, np.ones(5), "valid") == 5)[0] + 5].sum()

    sweeping = np.mean(list(steps_to_learn(fs.agents.PrioritizedSweeping())))
    q_learning = np.mean(list(steps_to_learn(fs.agents.QLearning(step_size=1.0))))
    assert sweeping < 150
    assert q_learning > 10 * sweeping


@pytest.mark.parametrize("trace_decay", [0, 0.8, 1])
def test_value_spreads_back_along_a_chain_as_the_closed_form_says(trace_decay):
    """The value k steps before the reward is the chance that it has moved back k states or more.

    In each episode it moves with probability alpha: by one state, and then by each further one with probability
    lambda. So n moves cover k states if, at the k - 1 places between them, fewer than n moves end.
    """
    alpha = credit["STEP_SIZE"]

    def binomial(trials, successes, chance):
        return comb(trials, successes) * chance**successes * (1 - chance) ** (trials - successes)

    def value(episodes, k):
        return sum(
            binomial(episodes, moves, alpha) * binomial(k - 1, ends, 1 - trace_decay)
            for moves in range(episodes + 1)
            for ends in range(min(moves, k))
        )

    expected = [[value(episodes, k) for k in range(6, 0, -1)] for episodes in range(1, 9)]
    np.testing.assert_allclose(list(credit["spread"](trace_decay)), expected, atol=1e-12)
