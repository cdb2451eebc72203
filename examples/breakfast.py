"""Goals within goals: every level is learned at once, on a budget in which flat Q-learning gets nowhere."""

import farsighted as fs
from farsighted.problem.sampler import Sampler

kitchen = fs.domains.Breakfast()
flat = fs.learn(kitchen, fs.agents.QLearning(step_size=1, epsilon=0, initial=1), steps=15_000, seed=0)
run = fs.learn(kitchen, fs.agents.IntraOptionQLearning(), steps=15_000, seed=0)
print(
    f"Of an optimum of {run.optimum.value:.3f}, flat loses {flat.gap():.3f}, and options {run.gap():.3f}.\n"
)

act, rng = run.controller(), Sampler(0)
state, goals = kitchen.start(rng), None
for step in range(200):
    if (action := act(state)) is None:
        break
    if act.running != goals:
        goals = act.running
        print(f"{step:3}  {' > '.join([*goals, action])}")
    state, _ = kitchen.step(state, action, rng)
