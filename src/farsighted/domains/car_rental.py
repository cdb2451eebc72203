"""Jack's car rental, from Sutton and Barto's textbook."""

from functools import cached_property
from typing import NamedTuple

from farsighted.domains import _checks as check
from farsighted.domains._poisson import capped_poisson
from farsighted.problem.draws import Draws
from farsighted.problem.problem import Problem

Cars = tuple[int, int]  # at each site, in the evening


class Day(NamedTuple):
    """A site's day, for one number of cars in the morning. Both lists are by the number in the evening."""

    chances: list[float]
    rentals: list[float]  # their mean


class CarRental(Problem):
    """Each night, move cars from the first site to the second (or back, if negative), at discount 0.9.

    Requests and returns are Poisson, with a mean for each site. A returned car can be rented from the next
    day, and cars beyond a site's capacity are lost. Both sites start half full.
    """

    capacity: int = 20
    max_move: int = 5
    requests: tuple[float, float] = (3, 4)
    returns: tuple[float, float] = (3, 2)
    rental_reward: float = 10.0
    move_cost: float = 2.0
    discount = 0.9
    state_names = ("first_site", "second_site")

    def __post_init__(self) -> None:
        check.whole(self, "capacity", "max_move")
        check.numbers(self, "requests", "returns", low=0, count=2)
        check.number(self, "rental_reward", "move_cost")

    @cached_property
    def days(self) -> list[list[Day]]:
        """By site and morning's cars. Drawing the four counts in `step` would take 30 times the branches."""
        return [[self._day(site, cars) for cars in range(self.capacity + 1)] for site in (0, 1)]

    def _day(self, site: int, cars: int) -> Day:
        chances, rentals = [0.0] * (self.capacity + 1), [0.0] * (self.capacity + 1)
        for rented, chance in enumerate(capped_poisson(self.requests[site], cars)):
            left = cars - rented
            for evening, share in enumerate(capped_poisson(self.returns[site], self.capacity - left), left):
                chances[evening] += chance * share
                rentals[evening] += chance * share * rented
        return Day(chances, [total / (chance or 1) for total, chance in zip(rentals, chances, strict=True)])

    def start(self, rng: Draws) -> Cars:
        return self.capacity // 2, self.capacity // 2

    def actions(self, cars: Cars) -> range:
        return range(-min(cars[1], self.max_move), min(cars[0], self.max_move) + 1)

    def step(self, cars: Cars, moved: int, rng: Draws) -> tuple[Cars, float]:
        first = self.days[0][min(cars[0] - moved, self.capacity)]
        second = self.days[1][min(cars[1] + moved, self.capacity)]
        here = rng.choice(self.capacity + 1, p=first.chances)
        there = rng.choice(self.capacity + 1, p=second.chances)
        rentals = first.rentals[here] + second.rentals[there]
        return (here, there), self.rental_reward * rentals - self.move_cost * abs(moved)
