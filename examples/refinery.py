"""An illustrative refinery: a learner moves the set points as the feed drifts, and beats holding them still."""

import farsighted as fs

plant = fs.domains.Refinery()


def hold(state):
    """Go to 360 degrees and 60% of capacity, about the best fixed setting."""
    return tuple((gap > 0) - (gap < 0) for gap in (360 - state.set_point, 60 - state.throughput))


run = fs.learn(plant, fs.agents.Sarsa(values="tiles"), steps=1_000_000, seed=0, compile=True)
for name, policy in {"fixed set points": hold, "learned control": run.policy}.items():
    worth = fs.evaluate(plant, policy, episodes=30, horizon=100, discount=0.95)
    print(f"{name}: {worth.value:.0f} (95% interval {worth.bounds[0]:.0f} to {worth.bounds[1]:.0f})")
