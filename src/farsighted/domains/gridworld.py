"""The gridworld of Barto and Sutton (1997), figures 5 and 6."""

from itertools import product

import numpy as np

from farsighted._core.errors import ModelError
from farsighted.model.mdp import MDP
from farsighted.problem.objective import Objective

_MOVES = {"north": (-1, 0), "east": (0, 1), "south": (1, 0), "west": (0, -1)}
_LARGEST = 3000  # cells a side: a few gigabytes


class Gridworld(MDP):
    """Walk on a square grid of (row, column) cells, from a random one, at discount 0.9.

    Any move from A, (0, 1), jumps to the bottom row, and any from B, (0, 3), to the middle one.
    A move off the grid stays put.
    """

    def __init__(
        self, *, size: int = 5, a_reward: float = 10.0, b_reward: float = 5.0, edge_reward: float = -1.0
    ) -> None:
        if size not in range(4, _LARGEST + 1):
            raise ModelError(f"size must be a whole number from 4 to {_LARGEST}, not {size!r}.")
        size = int(size)
        cells = np.arange(size * size)[:, None]
        down, right = np.array(list(_MOVES.values())).T
        row, column = cells // size + down, cells % size + right
        inside = (row >= 0) & (row < size) & (column >= 0) & (column < size)
        after, reward = np.where(inside, row * size + column, cells), np.where(inside, 0.0, edge_reward)
        after[1], reward[1] = (size - 1) * size + 1, a_reward
        after[3], reward[3] = size // 2 * size + 3, b_reward
        self._build(
            first=np.arange(0, after.size + 1, len(_MOVES)),
            offsets=np.arange(after.size + 1),
            successor=after.ravel(),
            probability=np.ones(after.size),
            reward=reward.ravel(),
            states=product(range(size), repeat=2),
            actions=_MOVES,
            objective=Objective(discount=0.9),
        )
