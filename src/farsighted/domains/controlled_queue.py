"""A queue in continuous time, with control of admission and of the rate of service."""

from typing import NamedTuple

from farsighted._core.errors import ModelError
from farsighted.domains import _checks as check
from farsighted.problem.delay import Delay, race
from farsighted.problem.draws import Draws
from farsighted.problem.problem import Problem


class Control(NamedTuple):
    rate: float  # of service
    admit: bool


class ControlledQueue(Problem):
    """At each arrival and departure, choose how fast to serve and whether to admit the next job.

    The state is the number of jobs. Per unit of time, each job costs `holding`, and each of `service_rates`
    costs its entry in `service_costs`, even when idle. Each job turned away costs `rejection`.
    """

    arrival_rate: float = 5.0
    service_rates: tuple[float, ...] = (2, 5, 8)
    service_costs: tuple[float, ...] = (0, 6, 18)
    holding: float = 1.0
    rejection: float = 8.0
    buffer: int = 60
    average = True
    minimize = True

    def __post_init__(self) -> None:
        check.number(self, "arrival_rate", "holding", "rejection")
        if self.arrival_rate <= 0:
            raise ModelError(f"arrival_rate must be above 0, not {self.arrival_rate!r}.")
        check.numbers(self, "service_rates", low=0)
        if len(set(self.service_rates)) < len(self.service_rates):
            raise ModelError(f"service_rates must be all different, not {self.service_rates!r}.")
        check.numbers(self, "service_costs", count=len(self.service_rates))
        check.whole(self, "buffer")

    def start(self, rng: Draws) -> int:
        return 0

    def actions(self, jobs: int) -> list[Control]:
        doors = [True, False] if jobs < self.buffer else [False]
        return [Control(rate, admit) for rate in self.service_rates for admit in doors]

    def step(self, jobs: int, control: Control, rng: Draws) -> tuple[int, float, Delay]:
        cost = self.holding * jobs + self.service_costs[self.service_rates.index(control.rate)]
        if not control.admit:  # as a flow, each rejection is discounted from when it happens
            cost += self.rejection * self.arrival_rate
        rates = {"arrival": self.arrival_rate, "departure": control.rate if jobs else 0.0}
        event, delay = race(rng, rates, flow=cost)
        if event == "departure":
            return jobs - 1, 0.0, delay
        return jobs + 1 if control.admit else jobs, 0.0, delay
