"""Prior knowledge as a learner meets it: which actions are advised in each state, and a potential for shaping."""

from typing import Any, NamedTuple

import numpy as np

from farsighted._core.arrays import Floats, Indices, signed, unsigned
from farsighted._core.jit import methods
from farsighted._core.stream import uniform
from farsighted.agents.schedules import Rate, current

FREE = -1  # the learner chooses for itself


@methods
class Unguided(NamedTuple):
    """Compiles to nothing."""

    free: int = FREE

    def steer(self, values: Any, state: int, stream: Any, steps: float, visits: float, epsilon: float) -> int:
        return FREE

    def shaped(self, reward: float, state: int, after: int, discount: float) -> float:
        return reward


@methods
class Guide(NamedTuple):
    """An array is empty where there is no such knowledge."""

    first: Indices
    advised: Any  # for each row
    potential: Floats  # of each state, as a reward
    trust: Rate
    largest: Floats  # one number: the size of the largest reward, by which values are known to have diverged

    def steer(self, values: Any, state: int, stream: Any, steps: float, visits: float, epsilon: float) -> int:
        """As far as advice is trusted, the best advised action; or with probability epsilon, any advised one."""
        if len(self.advised) == 0 or uniform(stream) >= current(self.trust, steps, visits):
            return FREE
        pick, top, ties, any_will_do = FREE, -np.inf, 0, uniform(stream) < epsilon
        for action in range(values.options(state)):
            if self.advised[unsigned(signed(self.first[unsigned(state)]) + action)]:
                value = 0.0 if any_will_do else values.value(state, action)
                ties = 1 if value > top else ties + (value == top)
                if value > top or (value == top and uniform(stream) * ties < 1):
                    pick, top = action, value
        return pick

    def shaped(self, reward: float, state: int, after: int, discount: float) -> float:
        """Plus the change in potential, which leaves every policy's rank as it was (Ng, Harada and Russell 1999)."""
        if len(self.potential):
            reward += discount * self.potential[unsigned(after)] - self.potential[unsigned(state)]
        self.largest[0] = max(self.largest[0], abs(reward))
        return reward
