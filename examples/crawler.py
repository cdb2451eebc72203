"""A robot learns to crawl. It is told only how far it has moved, never how to move."""

import farsighted as fs

robot = fs.domains.Crawler()
run = fs.learn(robot, steps=50_000, seed=0)
print(
    f"The learned gait falls {run.gap():.4f} short of the best, which covers {run.optimum.value:.4f} a move."
)

arm, met = robot.start(None), []
while arm not in met:
    met.append(arm)
    arm, _ = robot.step(arm, run.policy(arm), None)
print("One stride:", ", ".join(map(run.policy, met[met.index(arm) :])))
