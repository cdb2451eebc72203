"""Alpha-beta search, with means over chance. It is compiled for checkers, and runs as it is for OpenSpiel.

The search keeps a stack of its own, so that it can stop after any number of nodes and go on later.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

MAX_DEPTH = 20
PLIES = 64  # the longest line, with the captures past its depth
DONE = -1


class Line(NamedTuple):
    """The nodes from the root to the one in hand, by ply. All values are from one fixed side's view."""

    depth: Any  # the moves still to look ahead; 0 or less past the horizon
    side: Any  # 1 where the mover maximises, -1 where it minimises, and 0 for chance
    width: Any
    tried: Any
    chosen: Any  # the best move so far; of equals, the first
    worth: Any
    alpha: Any
    beta: Any
    odds: Any  # of the outcome in hand, at a chance node

    @classmethod
    def of(cls, zeros: Callable[[int, type], Any]) -> "Line":
        return cls(*(zeros(PLIES, kind) for kind in [int] * 5 + [float] * 4))

    def begin(self, depth: int) -> None:
        self.depth[0], self.alpha[0], self.beta[0] = depth, -math.inf, math.inf


class Tree(Protocol):
    def branch_out(self, line: Line, ply: int) -> int:
        """Give the number of moves to search, and set the node's side, and its worth if none of them is made."""

    def descend(self, line: Line, ply: int, move: int) -> None:
        """Set up the next ply's position; and at a chance node, its odds."""


def search(tree: Tree, line: Line, ply: int, nodes: int) -> int:
    """Open up to so many nodes, from the one at `ply`. Gives the ply to go on from, or DONE."""
    depth, side, width, tried, chosen, worth, alpha, beta, odds = line
    for _ in range(nodes):
        width[ply], tried[ply] = tree.branch_out(line, ply), 0
        while True:
            if side[ply] > 0 and worth[ply] > alpha[ply]:
                alpha[ply] = worth[ply]
            elif side[ply] < 0 and worth[ply] < beta[ply]:
                beta[ply] = worth[ply]
            if tried[ply] < width[ply] and alpha[ply] < beta[ply]:
                break
            if ply == 0:
                return DONE
            ply -= 1
            if side[ply] == 0:
                worth[ply] += odds[ply] * worth[ply + 1]
            elif side[ply] * (worth[ply + 1] - worth[ply]) > 0:
                worth[ply], chosen[ply] = worth[ply + 1], tried[ply] - 1
        tree.descend(line, ply, tried[ply])
        tried[ply] += 1
        depth[ply + 1] = depth[ply] - abs(side[ply])
        # A mean needs exact values, where a cut-off would give only a bound.
        alpha[ply + 1], beta[ply + 1] = (alpha[ply], beta[ply]) if side[ply] else (-math.inf, math.inf)
        ply += 1
    return ply
