"""What a learning car sees: the buttons and their ages, and each car's place, doors and load.

It never sees a queue, a rider's floor before the button is pressed, the true traffic or the clock. Some inputs
are worked out from the others: times of arrival, and the plan of a search that has to guess the queues.
"""

import math

from farsighted._core.bits import highest, lowest, population
from farsighted._core.jit import inlined, outlined
from farsighted.operations.elevators.routes import arrival, delay, drive, is_free, onward
from farsighted.operations.elevators.search import Plan, search, trial
from farsighted.operations.elevators.simulator import (
    MEMORY,
    MOVING,
    STANDING,
    Simulator,
    beyond,
    is_lit,
    side_of,
)
from farsighted.represent.batches import Batch, put

_SUMMARIES = 24
_REACH = 4  # floors; what is so near is also given by its distance from the car
_SPAN = 2 * _REACH + 1
_MODES = 5  # free or not, going down or up; or parked
_ADVICE = _SUMMARIES  # an input for each action, and five numbers from the plan
_NEAR_CALLS = _ADVICE + 10
_NEAR_CARS = _NEAR_CALLS + 4 * _SPAN
_BY_FLOOR = _NEAR_CARS + 2 * _MODES * _SPAN
# For each floor: its calls, the deciding car, its riders' buttons, the others, theirs, and the car's share.
_CALLS, _SELF, _OWN_STOPS, _CARS, _STOPS, _SHARE, _PER_FLOOR = 0, 6, 12, 13, 28, 29, 30


def input_count(floors: int) -> int:
    return _BY_FLOOR + _PER_FLOOR * floors


def most_active(floors: int, cars: int) -> int:
    return _NEAR_CALLS + 2 + 4 * _SPAN + 9 * floors + 5 * cars


@inlined
def _mode(sim: Simulator, c: int) -> int:
    car = sim.cars[c]
    return 4 if car.phase == STANDING else 2 * is_free(car) + side_of(car.heading)


@inlined
def _regret(sim: Simulator, plan: Plan, c: int) -> float:
    """What the plan would lose by giving the call here to this car; or if it has it, less that by giving it away."""
    car = sim.cars[c]
    side = (
        side_of(car.heading) if is_lit(sim, car.floor, car.heading) else int(not is_lit(sim, car.floor, -1))
    )
    bit = sim.lit[side] & 1 << car.floor
    down, up = (0, bit) if side else (bit, 0)
    mine, least = plan.shares[c, side] & bit, 1e300
    for other in range(len(sim.cars)):
        if other != c and bit & (mine | plan.shares[other, side]):
            least = min(least, trial(sim, plan, other, down, up) - plan.costs[other])
    if least == 1e300:
        return 0.0
    return (least + trial(sim, plan, c, down, up) - plan.costs[c]) * (-1 if mine else 1)


@inlined
def _advise(sim: Simulator, plan: Plan, c: int, fading: float, batch: Batch, at: int) -> int:
    """The view of a search that guesses the queues from the buttons' ages and the recent boardings."""
    state, total = sim.state[0], 0.0
    plan.rates[0], plan.rates[1] = sim.boarded[0] * fading / (state.floors - 1), sim.boarded[1] * fading
    search(sim, plan)
    down, up, scale = plan.shares[c, 0], plan.shares[c, 1], 1 / state.tour**2
    for other in range(len(sim.cars)):
        total += plan.costs[other]
    at = put(batch, at, _ADVICE + drive(sim, c, down, up, sim.cars[c].floor), 1.0 * (down | up != 0))
    regret = 8 * scale * _regret(sim, plan, c)
    numbers = (
        min(total * scale / 2, 8.0), min(plan.costs[c] * scale, 8.0), 1.0 * (down | up == 0),
        regret / (abs(regret) + 1), min(max(regret / 4, -4.0), 4.0),
    )  # fmt: skip
    for i in range(5):
        at = put(batch, at, _ADVICE + 5 + i, numbers[i])
    return at


@outlined
def encode(sim: Simulator, plan: Plan, c: int, batch: Batch, row: int) -> None:
    state, me, at = sim.state[0], sim.cars[c], row * batch.room
    here, pace, lit = me.floor, 2 / state.tour, sim.lit[0] | sim.lit[1]
    fading = math.exp((state.weighed - state.now) / MEMORY) / MEMORY
    at = _advise(sim, plan, c, fading, batch, at)
    age_here = cover_here = age_above = age_below = eldest = exposed_above = exposed_below = 0.0
    for side in range(2):
        rest = sim.lit[side]
        while rest:
            floor, rest, soonest = lowest(rest), rest & rest - 1, 1.5 * state.tour
            for other in range(len(sim.cars)):
                if other != c:
                    soonest = min(soonest, arrival(state, sim.cars[other], floor, 2 * side - 1))
            age, cover = min((state.now - sim.halls[side, floor].pressed) * pace, 8.0), soonest * pace
            first = _BY_FLOOR + _PER_FLOOR * floor + _CALLS + 3 * side
            at = put(batch, put(batch, put(batch, at, first, 1.0), first + 1, age), first + 2, cover)
            if abs(floor - here) <= _REACH:
                first = _NEAR_CALLS + 4 * (floor - here + _REACH) + 2 * side
                at = put(batch, put(batch, at, first, 1.0), first + 1, age)
            eldest = max(eldest, age)
            if floor == here:
                age_here, cover_here = max(age_here, age), max(cover_here, cover)
            elif floor > here:
                age_above, exposed_above = age_above + age, max(exposed_above, cover * (age + cover / 2))
            else:
                age_below, exposed_below = age_below + age, max(exposed_below, cover * (age + cover / 2))
    stops = free_above = free_below = aboard = 0
    for other in range(len(sim.cars)):
        car, mode = sim.cars[other], _mode(sim, other)
        if other != c:
            first, busy = _BY_FLOOR + _PER_FLOOR * car.floor + _CARS + 3 * mode, delay(state, car) * 2 * pace
            at = put(batch, put(batch, at, first, 1.0), first + 1, busy)
            at = put(batch, at, first + 2, 2 * car.load / state.capacity)
            if abs(car.floor - here) <= _REACH:
                first = _NEAR_CARS + 2 * (_MODES * (car.floor - here + _REACH) + mode)
                at = put(batch, put(batch, at, first, 1.0), first + 1, busy)
            stops, aboard = stops | onward(car), aboard + car.load
            free_above += mode >= 2 and car.floor > here
            free_below += mode >= 2 and car.floor <= here
    for column, rest in (
        (_OWN_STOPS, me.calls),
        (_STOPS, stops),
        (_SHARE, plan.shares[c, 0] | plan.shares[c, 1]),
    ):
        while rest:
            at = put(batch, at, _BY_FLOOR + _PER_FLOOR * lowest(rest) + column, 1.0)
            rest &= rest - 1
    at = put(batch, at, _BY_FLOOR + _PER_FLOOR * here + _SELF + _mode(sim, c) + (me.open > 0), 1.0)
    share = fading * state.tour / len(sim.cars) / 3
    summaries = (
        sim.boarded[0] * share, 2 * sim.boarded[1] * share, 2 * me.load / state.capacity,
        2 * aboard / state.capacity / len(sim.cars), 1.0 * (me.load > 0), 1.0 * (me.phase == MOVING),
        1.0 * me.heading, 2 * here / state.floors, 1.0 * (lit >> here & 1), age_here, cover_here,
        age_here * cover_here, 1.0 * (highest(lit) == here), 1.0 * (0 < eldest == age_here), eldest,
        population(lit & beyond(here, 1)) / 2, population(lit & beyond(here, -1)) / 2, age_above / 2, age_below / 2,
        min(exposed_above, 8.0) / 2, min(exposed_below, 8.0) / 2, 1.0 * free_above, 1.0 * free_below,
        1.0 * (me.load >= 0.8 * state.capacity),
    )  # fmt: skip
    for i in range(_SUMMARIES):
        at = put(batch, at, i, summaries[i])
    batch.end[row] = at
