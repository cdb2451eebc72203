import runpy
from pathlib import Path

import numpy as np
import pytest

import farsighted as fs

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="package")
def odd():
    """A solution whose labels mean something to HTML, to Matplotlib or to a legend."""
    states = ["<script>alert(1)</script>", "$x_1", "$\\no{$", "_under", "a&amp;b"]
    stay = np.repeat(np.eye(5)[:, None], 2, axis=1)
    rewards = [[1, 0], [0, 1], [2, 0], [0, 2], [3, 0]]
    return fs.solve(fs.MDP(stay, rewards, states=states, actions=["<img src=x>", "$a^$"]), discount=0.5)


@pytest.fixture(scope="package")
def log(tmp_path_factory):
    path = tmp_path_factory.mktemp("log") / "pumps.csv"
    runpy.run_path(str(EXAMPLES / "pump_log.py"))["write"](path)
    return path


@pytest.fixture(scope="package")
def balancer():
    return fs.learn(fs.domains.Pole(), fs.agents.AdaptiveCritic(), episodes=30, episode_steps=500, seed=1)


@pytest.fixture(scope="package")
def results(odd, log, balancer):
    """One of each kind."""
    grid, stock = fs.domains.Gridworld(), fs.domains.LostSales(demand=2)
    fitted, best = fs.fit(log, state="condition", action="decision", unit="pump"), fs.solve(stock)
    learners = {"<b>bold</b>": fs.agents.QLearning(), "_$x^$": fs.agents.QLearning(step_size=0.5)}
    return {
        "odd": odd,
        "solution": best,
        "evaluation": fs.evaluate(grid, "uniform"),
        "estimate": fs.evaluate(grid, "uniform", episodes=5, seed=0),
        "run": fs.learn(grid, fs.agents.QLearning(), steps=2000, seed=0),
        "continuous": balancer,
        "fit": fitted,
        "improvement": fitted.improve(average=True),
        "explanation": fs.explain(best, seconds=0.3),
        "sweep": fs.sweep(stock, penalty=[19, 9, 14]),
        "comparison": fs.compare(grid, learners, seeds=4, steps=500),
    }
