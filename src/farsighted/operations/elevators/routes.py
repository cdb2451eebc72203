"""How a car gets to its calls, and when, as far as its controller can tell."""

from typing import Any

from farsighted._core.bits import highest, lowest, population
from farsighted._core.jit import inlined
from farsighted.operations.elevators.simulator import (
    DOWN,
    MOVING,
    PASS,
    STANDING,
    STOP,
    UNLOADING,
    UP,
    WAIT,
    Simulator,
    beyond,
)  # fmt: skip


@inlined
def is_free(car: Any) -> bool:
    """Nothing binds it to a direction, once those who get out here have done so."""
    return not car.serving and car.calls & ~((car.phase == UNLOADING) << car.floor) == 0


@inlined
def delay(state: Any, car: Any) -> float:
    """Until its next decision, or until it can leave. Passengers are taken to need the mean time."""
    if car.phase == MOVING:
        return car.due - state.now
    time = max(car.ready - state.now, 0.0)
    if car.phase == STANDING:
        return time
    if car.phase == UNLOADING and car.calls >> car.floor & 1:
        time += state.load_time * car.load / population(car.calls)
    return time + state.load_time * car.serving


@inlined
def onward(car: Any) -> int:
    """The floors at which its riders have yet to stop. Those now getting in are taken to go to the end."""
    calls = car.calls if car.phase == MOVING else car.calls & ~(1 << car.floor)
    return calls | (car.serving and car.heading < 0)


@inlined
def arrival(state: Any, car: Any, floor: int, heading: int) -> float:
    """How soon it could begin to stop for a call, if it took no other."""
    time, at, calls = delay(state, car), car.floor, onward(car)
    if car.phase != MOVING and (floor != at or not is_free(car)):
        time += (1 + car.open) * state.stop_time / 4
    offset = (floor - at) * car.heading
    ahead = offset > 0 or (offset == 0 and car.phase == MOVING)
    if is_free(car):
        if car.phase == MOVING and not ahead:
            time += state.stop_time / 2 + state.turn_time
    elif ahead and heading == car.heading:
        time += population(calls & beyond(floor, -heading)) * (state.stop_time + state.load_time)
    else:
        calls = calls or 1 << state.floors - 1
        last = highest(calls) if car.heading > 0 else lowest(calls)
        time += population(calls) * state.stop_time + car.load * state.load_time + state.turn_time
        time, at = time + abs(last - at) * state.floor_time, last
    return time + abs(floor - at) * state.floor_time


@inlined
def drive(sim: Simulator, c: int, down: int, up: int, home: int) -> int:
    """Take the calls that go the car's way as it passes them, and turn at the farthest of the others."""
    car = sim.cars[c]
    goals = down | up or 1 << home
    if car.phase == MOVING:
        if (up if car.heading > 0 else down) >> car.floor & 1:
            return STOP
        return PASS if car.load or goals & beyond(car.floor, car.heading) else STOP
    if up >> car.floor & 1 or goals & beyond(car.floor, 1):
        return UP
    if down >> car.floor & 1 or goals & beyond(car.floor, -1):
        return DOWN
    return WAIT if sim.state[0].allowed >> WAIT & 1 else UP if sim.lit[1] >> car.floor & 1 else DOWN
