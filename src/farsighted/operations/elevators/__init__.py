"""Elevator dispatching, after Crites and Barto (1996): a simulator, five baselines and a team of Q-learners."""

from farsighted.operations.elevators.baselines import BASELINES
from farsighted.operations.elevators.building import Building
from farsighted.operations.elevators.dispatcher import Dispatcher
from farsighted.operations.elevators.evaluation import MEASURES, Service, evaluate, simulate

__all__ = ["BASELINES", "MEASURES", "Building", "Dispatcher", "Service", "evaluate", "simulate"]
