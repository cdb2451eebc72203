"""The gridworld of Barto and Sutton (1997), figures 5 and 6."""

from farsighted.domains import _checks as check
from farsighted.domains._grids import MOVES, Cell
from farsighted.problem.draws import Draws
from farsighted.problem.problem import Problem


class Gridworld(Problem):
    """Walk on a square grid of (row, column) cells, from a random one, at discount 0.9.

    Any move from A, (0, 1), jumps to the bottom row, and any from B, (0, 3), to the middle one.
    A move off the grid stays put.
    """

    size: int = 5
    a_reward: float = 10.0
    b_reward: float = 5.0
    edge_reward: float = -1.0
    discount = 0.9
    state_names = ("row", "column")

    def __post_init__(self) -> None:
        check.whole(self, "size", low=4, high=3000)
        check.number(self, "a_reward", "b_reward", "edge_reward")

    def start(self, rng: Draws) -> Cell:
        return rng.integers(self.size), rng.integers(self.size)

    def actions(self, s: Cell) -> list[str]:
        return list(MOVES)

    def step(self, s: Cell, move: str, rng: Draws) -> tuple[Cell, float]:
        if s == (0, 1):
            return (self.size - 1, 1), self.a_reward
        if s == (0, 3):
            return (self.size // 2, 3), self.b_reward
        down, right = MOVES[move]
        row, column = s[0] + down, s[1] + right
        if 0 <= row < self.size and 0 <= column < self.size:
            return (row, column), 0.0
        return s, self.edge_reward
