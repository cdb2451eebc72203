"""Conditioned reinforcement: a reward comes only at the end of a chain, and its value spreads back.

A state that predicts reward comes to reinforce the step into it, as the reward itself does. Without traces, value
moves back one state in each episode. With them, every state gets some credit from the first episode on.
"""

import farsighted as fs

STEP_SIZE = 0.5


class Chain(fs.Problem):
    length: int = 6
    discount = 1

    def start(self, rng):
        return 0

    def terminal(self, s):
        return s == self.length

    def actions(self, s):
        return ["on"]

    def step(self, s, action, rng):
        return s + 1, float(self.terminal(s + 1))


def spread(trace_decay, episodes=8):
    """The value of each state of the chain, after each episode."""
    chain, run = Chain(), None
    agent = fs.agents.TD(step_size=STEP_SIZE, trace_decay=trace_decay)
    for _ in range(episodes):
        run = fs.learn(chain, agent, episodes=1, seed=0, resume=run)
        yield [run.value_of(state) for state in range(chain.length)]


if __name__ == "__main__":
    for title, trace_decay in (("Without traces", 0.0), ("With traces", 0.8)):
        print(f"{title} (lambda = {trace_decay:g}): each state's value. The reward follows the last.")
        print("episode" + "".join(f"{state:>7}" for state in range(Chain().length)))
        for episode, values in enumerate(spread(trace_decay), 1):
            print(f"{episode:>7}" + "".join(f"{value:>7.3f}" if value else f"{'.':>7}" for value in values))
        print()
