"""Draw the README's picture: python docs/pictures/make.py"""

from pathlib import Path

from matplotlib.figure import Figure

import farsighted as fs

figure = Figure(figsize=(13.5, 4.4), layout="constrained")
grid, cars, curves = figure.subplots(1, 3)
fs.plot(fs.solve(fs.domains.Gridworld()), ax=grid)
fs.plot(fs.solve(fs.domains.CarRental()), show="policy", ax=cars)
learners = [fs.agents.QLearning(), fs.agents.Sarsa()]
fs.plot(fs.compare(fs.domains.Gridworld(), learners, seeds=30, steps=20_000), show="curve", ax=curves)
cars.set(xlabel="cars at the first site", ylabel="cars at the second site")
figure.savefig(Path(__file__).with_name("overview.png"), dpi=70)
