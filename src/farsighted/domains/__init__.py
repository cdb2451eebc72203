"""Ready-made problems. Each has keyword parameters and a default objective."""

from farsighted.domains.gridworld import Gridworld
from farsighted.domains.recycling_robot import RecyclingRobot

__all__ = ["Gridworld", "RecyclingRobot"]
