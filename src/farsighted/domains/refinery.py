"""Set-point control of a refinery unit. It is an illustration: the formulas and constants are invented."""

import math
from typing import NamedTuple

from farsighted.domains import _checks as check
from farsighted.problem.draws import Draws
from farsighted.problem.problem import Problem

MOVES = tuple((heat, flow) for heat in (-1, 0, 1) for flow in (-1, 0, 1))
COOLEST, HOTTEST = 340.0, 390.0  # degrees Celsius
SLOWEST, FASTEST = 50.0, 100.0  # percent of capacity
NOTCH = 5.0  # of either set point
MAX_IMPURITY = 0.4


class Plant(NamedTuple):
    feed: float  # from 0, the lightest, to 1, the heaviest
    temperature: float
    set_point: float  # of the temperature
    throughput: float


class Refinery(Problem):
    """Move the temperature's set point and the throughput, each down (-1), not at all (0) or up (1).

    The reward is the product's worth, less the cost of heat and a penalty for being off specification. A heavier
    feed needs more heat and more time, the feed drifts, and the temperature lags behind its set point.
    """

    drift: float = 0.06
    reversion: float = 0.02
    lag: float = 0.6
    price: float = 10.0
    energy_cost: float = 3.0
    penalty: float = 20.0
    discount = 0.95

    def __post_init__(self) -> None:
        check.number(self, "drift", "reversion", "lag", low=0, high=1)
        check.number(self, "price", "energy_cost", "penalty", low=0)

    @property
    def state_bounds(self) -> tuple[tuple[float, float], ...]:
        """The range of each part of the state."""
        return (0.0, 1.0), (COOLEST, HOTTEST), (COOLEST, HOTTEST), (SLOWEST, FASTEST)

    def start(self, rng: Draws) -> Plant:
        return Plant(rng.uniform(0.0, 1.0), 365.0, 365.0, 75.0)

    def actions(self, plant: Plant) -> tuple[tuple[int, int], ...]:
        return MOVES

    def step(self, plant: Plant, move: tuple[int, int], rng: Draws) -> tuple[Plant, float]:
        set_point = min(max(plant.set_point + NOTCH * move[0], COOLEST), HOTTEST)
        throughput = min(max(plant.throughput + NOTCH * move[1], SLOWEST), FASTEST)
        temperature = set_point + self.lag * (plant.temperature - set_point)
        feed = rng.normal(plant.feed + self.reversion * (0.5 - plant.feed), self.drift)
        after = Plant(min(max(feed, 0.0), 1.0), temperature, set_point, throughput)
        return after, self.profit(plant.feed, temperature, throughput)

    def profit(self, feed: float, temperature: float, throughput: float) -> float:
        """What a step earns in these conditions."""
        flow = throughput / 100
        # Too little heat leaves feed unconverted and impure. Too much cracks the product to gas.
        excess = temperature - (325 + 40 * feed + 25 * flow)
        converted = (0.9 - 0.2 * feed) * math.exp(-((excess / 25) ** 2))
        impurity = feed * flow - excess / 200
        heat = (temperature - 300) / 100
        off_spec = max(impurity - MAX_IMPURITY, 0.0)
        return flow * (self.price * converted - self.energy_cost * heat - self.penalty * off_spec)
