"""The recycling robot: its best policy, and how risky a search on a low battery must be before it gives that up."""

import numpy as np

import farsighted as fs

robot = fs.domains.RecyclingRobot()
best = fs.solve(robot)
for battery in best.states:
    options = ", ".join(f"{action} {value:.2f}" for action, value in best.q(battery).items())
    print(f"With a {battery} battery, {best.policy(battery)}: {options}")

swept = fs.sweep(robot, stay_low=np.arange(0, 101, 5) / 100)
for chance, battery, old, new, *_ in swept.switches.rows():
    print(
        f"Once a low battery survives a search {chance:.0%} of the time, {new} on {battery}, and do not {old}."
    )
