"""Learners' settings, for `fs.learn`. No learner imports a solver, so each is a check on the other."""

from farsighted.agents.actor_critic import ActorCritic
from farsighted.agents.agent import Agent
from farsighted.agents.certainty import CertaintyEquivalence
from farsighted.agents.dyna import DynaQ, DynaQPlus
from farsighted.agents.monte_carlo import MonteCarlo
from farsighted.agents.prediction import TD, MonteCarloPrediction
from farsighted.agents.q_learning import DoubleQLearning, ExpectedSarsa, QLearning
from farsighted.agents.sarsa import Sarsa, WatkinsQ
from farsighted.agents.schedules import Decay, Linear
from farsighted.agents.sweeping import PrioritizedSweeping

__all__ = [
    "TD", "ActorCritic", "Agent", "CertaintyEquivalence", "Decay", "DoubleQLearning", "DynaQ", "DynaQPlus",
    "ExpectedSarsa", "Linear", "MonteCarlo", "MonteCarloPrediction", "PrioritizedSweeping", "QLearning", "Sarsa",
    "WatkinsQ",
]  # fmt: skip
