"""Share the calls among the cars by local search, judging each car's share by driving its route in thought."""

from typing import Any, NamedTuple

import numpy as np

from farsighted._core.arrays import signed
from farsighted._core.bits import highest, lowest
from farsighted._core.jit import inlined, outlined
from farsighted.operations.elevators.routes import arrival, delay, is_free, onward
from farsighted.operations.elevators.simulator import MOVING, Simulator, beyond


class Plan(NamedTuple):
    shares: Any  # by car and side: the calls that it is to take
    costs: Any  # of each car's share
    rates: Any  # by side: how fast a queue is taken to grow
    sees_queues: bool
    waits: float  # the weight of the squared waits,
    work: float  # and of the square of each car's time to empty

    @classmethod
    def of(cls, cars: int, sees_queues: bool = False, waits: float = 1.0, work: float = 0.2) -> "Plan":
        return cls(np.zeros((cars, 2), np.int64), np.zeros(cars), np.zeros(2), sees_queues, waits, work)


@outlined
def _route(state: Any, car: Any, halls: Any, plan: Plan, down: int, up: int) -> float:
    """What it costs for the car to take these calls in passing order."""
    time, at, heading, calls = delay(state, car), car.floor, car.heading, onward(car)
    load, moving, waits = 0.0 if is_free(car) else car.load + 0.0, car.phase == MOVING, 0.0
    if not moving:
        time += (1 + car.open) * state.stop_time / 4
        if is_free(car):
            heading = 1 if (down | up) & beyond(at, 1) or up >> at & 1 else -1
        else:
            at, time = at + heading, time + state.floor_time
    while calls | down | up:
        ahead = beyond(at, heading) | 1 << at
        along, against = (up & ahead, down & ahead) if heading > 0 else (down & ahead, up & ahead)
        stops = along | calls & ahead
        if stops:
            floor, way = lowest(stops) if heading > 0 else highest(stops), heading
        elif against:
            floor, way = highest(against) if heading > 0 else lowest(against), -heading
        else:
            time += state.turn_time + moving * state.stop_time / 2
            heading, moving = -heading, False
            continue
        time += abs(floor - at) * state.floor_time + state.stop_time / 2 + (way != heading) * state.turn_time
        at, heading, moving, bit = floor, way, False, 1 << floor
        calls &= ~bit
        if not calls:
            time, load = time + load * state.load_time, 0.0
        if (up if heading > 0 else down) & bit:
            side = int(heading > 0)
            hall = halls[side, floor]
            if plan.sees_queues:
                count, wait = hall.count + 0.0, state.now + time - hall.total / hall.count
                waits += (count + 0.5) * wait**2  # the half is for those who come meanwhile
            else:
                wait = state.now + time - hall.pressed
                count = 1 + plan.rates[side] * wait
                waits += (count + 2) / 3 * wait**2
            left = min(max(load + count - state.capacity, 0), count)  # they wait for another tour
            waits += left * state.tour * (state.tour + 2 * (wait - time))
            time, load = time + count * state.load_time, load + count
            if heading > 0:
                up, calls = up & ~bit, calls | 1 << (floor + 2 * state.floors) // 3
                time += (min(count, state.floors / 2) - 1) * state.stop_time
            else:
                down, calls = down & ~bit, calls | 1
        time += state.stop_time / 2
    return plan.waits * waits + plan.work * time**2


@inlined
def trial(sim: Simulator, plan: Plan, c: int, down: int, up: int) -> float:
    """The cost of a car's share, with these calls added to it or taken from it."""
    return _route(
        sim.state[0], sim.cars[c], sim.halls, plan, plan.shares[c, 0] ^ down, plan.shares[c, 1] ^ up
    )


@inlined
def _exchange(sim: Simulator, plan: Plan, one: int, other: int, down: int, up: int) -> bool:
    """Let these calls change hands between two cars, if that is cheaper."""
    costs = plan.costs
    limit, mine = (costs[one] + costs[other]) * (1 - 1e-9), trial(sim, plan, one, down, up)
    if mine >= limit:
        return False
    theirs = trial(sim, plan, other, down, up)
    if mine + theirs >= limit:
        return False
    costs[one], costs[other] = mine, theirs
    for c in (one, other):
        plan.shares[c, 0] ^= down
        plan.shares[c, 1] ^= up
    return True


@outlined
def search(sim: Simulator, plan: Plan) -> None:
    """Begin from the last plan, with each new call given to the nearest car. Exchange calls until that is no help."""
    state, cars, shares = sim.state[0], len(sim.cars), plan.shares
    for side in range(2):
        new = sim.lit[side]
        for c in range(cars):
            shares[c, side] &= sim.lit[side]
            new &= ~shares[c, side]
        while new:
            floor, new, nearest, soonest = lowest(new), new & new - 1, 0, 1e300
            for c in range(cars):
                time = arrival(state, sim.cars[c], floor, 2 * side - 1)
                if time < soonest:
                    nearest, soonest = c, time
            shares[nearest, side] |= 1 << floor
    for c in range(cars):
        plan.costs[c] = trial(sim, plan, c, signed(0), signed(0))
    improved = True
    while improved:
        improved = False
        for one in range(cars):
            for other in range(one):
                for side in range(2):
                    rest = shares[one, side] | shares[other, side]
                    while rest:
                        bit, rest = rest & -rest, rest & rest - 1
                        # A call changes hands alone, with the next one above, or with all above.
                        for move in (bit, bit | rest & -rest, bit | rest):
                            down, up = (0, move) if side else (move, 0)
                            improved |= _exchange(sim, plan, one, other, down, up)
                            if move == bit | rest:
                                break
