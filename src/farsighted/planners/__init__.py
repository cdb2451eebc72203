"""Agents that plan from the state in hand, and never list the others. Each is a policy."""

from farsighted.planners.astar import AStar
from farsighted.planners.expectimax import Expectimax
from farsighted.planners.rtdp import RTDP

__all__ = ["RTDP", "AStar", "Expectimax"]
