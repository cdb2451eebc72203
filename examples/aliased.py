"""Three cells that look alike, where a coin does better than any fixed rule, and a little memory better still."""

import farsighted as fs


class Corridor(fs.Problem):
    """Sutton and Barto's short corridor: each step costs 1, and in the middle cell left and right are swapped."""

    discount = 0.95

    def start(self, rng):
        return 0

    def terminal(self, cell):
        return cell == 3

    def actions(self, cell):
        return ["left", "right"]

    def step(self, cell, action, rng):
        onward = (action == "right") != (cell == 1)
        return cell + 1 if onward else max(cell - 1, 0), -1

    def observe(self, action, cell, rng):
        return "wall"


memoryless = fs.Window(Corridor(), blank="wall")  # the first step looks like all the others
sure, mixed = memoryless.best_deterministic(), memoryless.best_stochastic()
print(f"{sure.value:7.3f}  the best deterministic memoryless policy (proved: {sure.proved})")
print(f"{mixed.value:7.3f}  going right with probability {mixed.policy['wall']['right']:.3f}")

run = fs.learn(memoryless, fs.agents.MonteCarlo(temperature=1.0), steps=20_000, seed=0)
print(f"{run.evaluate().value:7.3f}  Monte Carlo's greedy policy")
right = run.probabilities("wall")["right"]
print(
    f"{run.evaluate(stochastic=True).value:7.3f}  its softmax policy, which goes right with probability {right:.3f}"
)

for length in (2, 3):
    window = fs.Window(Corridor(), length, blank="wall")
    learned, best = fs.learn(window, steps=20_000, seed=0).evaluate(), window.best_deterministic()
    print(f"{learned.value:7.3f}  learned with a window of {length}, where the best is {best.value:.3f}")
