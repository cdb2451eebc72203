"""Evolution credits whole lifetimes, and TD learning single steps. Each gets the same number of steps."""

import numpy as np

import farsighted as fs
from farsighted.agents import CMAES, Boxes, GeneticAlgorithm, Sarsa

SEEDS = range(5)
POLE = fs.domains.Pole(reward="step", spread=0.05)
MAZE = fs.domains.Maze(slip=0.1)


def balanced(agent, steps):
    """For each seed, the mean steps before the pole falls, up to 500."""
    runs = fs.learn(POLE, agent, steps=steps, episode_steps=500, seed=SEEDS, compile=True)
    return [fs.evaluate(POLE, run.policy, episodes=10, horizon=500, discount=1).value for run in runs]


def earned(agent, steps):
    """For each seed, the exact value of the learned policy, as a percentage of the best."""
    runs = fs.learn(MAZE, agent, steps=steps, seed=SEEDS, compile=True)
    return [100 * (1 - run.gap() / run.optimum.value) for run in runs]


def show(title, score, agents):
    print(f"{title:<28}{'20,000 steps':>18}{'200,000 steps':>18}")
    for name, agent in agents.items():
        results = (score(agent, steps) for steps in (20_000, 200_000))
        cells = (f"{np.mean(own):.0f} ({min(own):.0f} to {max(own):.0f})" for own in results)
        print(f"  {name:<26}" + "".join(f"{cell:>18}" for cell in cells))


if __name__ == "__main__":
    print(f"The mean of {len(SEEDS)} seeds, and their range.\n")
    linear = {"genetic algorithm, linear": GeneticAlgorithm(), "CMA-ES, linear": CMAES()}
    show("Pole: steps balanced", balanced, linear | {"Sarsa(lambda), tiles": Sarsa(values="tiles")})
    cells = Boxes([np.arange(5) + 0.5, np.arange(8) + 0.5])  # one box for each cell: a table for all three
    kinds = {"genetic algorithm": GeneticAlgorithm, "CMA-ES": CMAES, "Sarsa(lambda)": Sarsa}
    show(
        "Maze: % of the best value",
        earned,
        {f"{name}, boxes": kind(values=cells) for name, kind in kinds.items()},
    )
