"""Learners' settings, for `fs.learn`. No learner imports a solver, so each is a check on the other."""

from farsighted.agents.actor_critic import ActorCritic
from farsighted.agents.adaptive_critic import AdaptiveCritic
from farsighted.agents.agent import Agent
from farsighted.agents.certainty import CertaintyEquivalence
from farsighted.agents.dyna import DynaQ, DynaQPlus
from farsighted.agents.evolution import CMAES, GeneticAlgorithm
from farsighted.agents.fitted_q import FittedQ
from farsighted.agents.lifetime import Optimistic, PosteriorSampling
from farsighted.agents.monte_carlo import MonteCarlo
from farsighted.agents.options import IntraOptionQLearning, SmdpQLearning
from farsighted.agents.prediction import TD, MonteCarloPrediction
from farsighted.agents.q_learning import DoubleQLearning, ExpectedSarsa, QLearning
from farsighted.agents.sarsa import Sarsa, WatkinsQ
from farsighted.agents.schedules import Decay, Linear
from farsighted.agents.sweeping import PrioritizedSweeping
from farsighted.represent.settings import Boxes, Features, Network, Tiles

__all__ = [
    "CMAES",
    "TD",
    "ActorCritic",
    "AdaptiveCritic",
    "Agent",
    "Boxes",
    "CertaintyEquivalence",
    "Decay",
    "DoubleQLearning",
    "DynaQ",
    "DynaQPlus",
    "ExpectedSarsa",
    "Features",
    "FittedQ",
    "GeneticAlgorithm",
    "IntraOptionQLearning",
    "Linear",
    "MonteCarlo",
    "MonteCarloPrediction",
    "Network",
    "Optimistic",
    "PosteriorSampling",
    "PrioritizedSweeping",
    "QLearning",
    "Sarsa",
    "SmdpQLearning",
    "Tiles",
    "WatkinsQ",
]  # fmt: skip
