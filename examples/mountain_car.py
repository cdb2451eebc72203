"""Things must get worse before they get better: a weak car learns to back away from the summit first."""

import farsighted as fs

agent = fs.agents.Sarsa(epsilon=0, trace_decay=0.9, values="tiles")
run = fs.learn(fs.domains.MountainCar(), agent, episodes=500, seed=0, compile=True)
for begin, end in [(0, 1), (1, 10), (10, 100), (400, 500)]:
    print(f"episodes {begin + 1} to {end}: {run.episodes['steps'][begin:end].mean():.0f} steps to the summit")
