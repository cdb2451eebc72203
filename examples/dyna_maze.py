"""Sutton's Dyna maze: the more an agent plans between real steps, the fewer episodes it needs."""

import numpy as np

import farsighted as fs

SHOWN = (1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 25, 30, 40, 50)


def curve(planning, seeds=100):
    """The steps that each of the first 50 episodes took, as a mean over the seeds."""
    maze = fs.from_problem(fs.domains.Maze())  # a model is the quickest world; the agent only sees its steps
    agent = fs.agents.DynaQ(step_size=0.1, epsilon=0.1, planning=planning)
    runs = fs.learn(maze, agent, episodes=50, episode_steps=10**6, seed=range(seeds))
    return np.mean([run.episodes["steps"] for run in runs], axis=0)


if __name__ == "__main__":
    curves = {planning: curve(planning) for planning in (0, 5, 50)}
    print("Steps per episode, as a mean of 100 runs. The shortest path takes 14.\n")
    print("episode" + "".join(f"{f'planning {planning}':>13}" for planning in curves))
    for episode in SHOWN:
        print(f"{episode:>7}" + "".join(f"{steps[episode - 1]:>13.1f}" for steps in curves.values()))
