"""Lifetime regret: exact on bandits, and over seeds on RiverSwim.

Usage: python benchmarks/lifetime.py
"""

import statistics

import farsighted as fs
from farsighted.agents import CertaintyEquivalence, Optimistic, PosteriorSampling, QLearning

BANDITS = [fs.domains.Bandit(pulls=20), fs.domains.Bandit(pulls=50), fs.domains.Bandit(arms=3, pulls=20)]
AGENTS = [
    PosteriorSampling(),
    Optimistic(),
    CertaintyEquivalence(),
    CertaintyEquivalence(epsilon=0.1, optimism=0, roaming=0),
    QLearning(epsilon=0.1),
]
MARKS = (1_000, 10_000, 100_000)

for bandit in BANDITS:
    model, most = fs.from_problem(bandit), bandit.clairvoyant()
    print(f"{bandit}: {model.n_states:,} states; a clairvoyant wins {most:.4f}")
    print(f"  {most - fs.solve(model).value:.4f} Bayes-optimal")
    for name in ("gittins", "epsilon_greedy", "thompson", "ucb"):
        print(f"  {most - fs.evaluate(model, getattr(bandit, name)()).value:.4f} {name}")

river = fs.from_problem(fs.domains.RiverSwim())
for agent in AGENTS:
    runs = fs.learn(river, agent, steps=MARKS[-1], seed=range(20))
    curves = [dict(run.curve.select("steps", "regret").rows()) for run in runs]
    means = " | ".join(f"{statistics.mean(curve[mark] for curve in curves):,.0f}" for mark in MARKS)
    print(f"{agent}\n  {means} | worst {max(curve[MARKS[-1]] for curve in curves):,.0f}")
