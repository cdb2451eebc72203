"""What a window of history recovers on the pole with noisy, delayed or missing sensors.

Usage: python benchmarks/sensors.py [SEEDS [STEPS]]
"""

import statistics
import sys

import farsighted as fs

POLE = fs.domains.Pole(reward="step", spread=0.05)
SENSORS = {
    "perfect": {},
    "no velocity or spin": {"missing": ("velocity", "spin")},
    "delay of 5 steps": {"delay": 5},
    "light noise": {"noise": (0.05, 0.25, 0.025, 0.5)},
    "heavy noise": {"noise": (0.1, 0.5, 0.05, 1.0)},
}
LENGTHS = (1, 2, 6)


def lasts(window: fs.Window, seed: int, steps: int) -> float:
    """The mean length of fresh episodes, each cut off at 500 steps."""
    run = fs.learn(window, fs.agents.FittedQ(), steps=steps, episode_steps=500, seed=seed)
    return run.evaluate(horizon=500, discount=1, episodes=10, seed=1_000 + seed).value


def main(seeds: int = 3, steps: int = 20_000) -> None:
    print("| sensors |", " | ".join(f"window of {length}" for length in LENGTHS), "|")
    for name, settings in SENSORS.items():
        cells = []
        for length in LENGTHS:
            window = fs.Window(fs.Sensors(POLE, **settings), length)
            found = [lasts(window, seed, steps) for seed in range(seeds)]
            cells.append(f"{statistics.median(found):.0f} ({min(found):.0f} to {max(found):.0f})")
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
