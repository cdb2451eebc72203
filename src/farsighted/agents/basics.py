"""What every learner has: its counts, its step size, its way of exploring, and its estimate of the reward rate.

A learner is a named tuple with a `basics` field and three methods, which know nothing of the loop that calls them:

    act(state) -> action, as a position among the state's actions
    observe(state, action, reward, after, discount, time); the discount is 0 if the episode ended there
    close(after): the episode has ended or been cut off
"""

import math
from typing import Any, NamedTuple

import numpy as np

from farsighted._core.arrays import Floats, Indices, signed, unsigned
from farsighted._core.jit import inlined
from farsighted._core.stream import uniform
from farsighted.agents.guide import FREE
from farsighted.agents.schedules import Rate, current
from farsighted.represent.table import TIED

STEPS, REWARD_RATE, ELAPSED, TRIED = range(
    4
)  # in `Basics.numbers`; the rows tried are counted only now and then


class Basics(NamedTuple):
    stream: Any
    first: Indices
    tries: Floats  # of each row, counting the step in hand
    visits: Floats  # to each state
    numbers: Floats
    step_size: Rate
    epsilon: Rate
    temperature: Rate
    bonus: float
    rate_step: float  # 0 unless the objective is average reward
    guide: Any


@inlined
def row_of(basics: Basics, state: int, action: int) -> Any:
    return unsigned(basics.first[unsigned(state)] + action)


@inlined
def count(basics: Basics, state: int, action: int, time: float) -> None:
    basics.tries[row_of(basics, state, action)] += 1
    basics.visits[unsigned(state)] += 1
    basics.numbers[STEPS] += 1
    basics.numbers[ELAPSED] += time


@inlined
def step_size(basics: Basics, state: int, action: int) -> float:
    return current(
        basics.step_size, basics.numbers[STEPS] - 1, basics.tries[row_of(basics, state, action)] - 1
    )


@inlined
def state_step_size(basics: Basics, state: int) -> float:
    return current(basics.step_size, basics.numbers[STEPS] - 1, basics.visits[unsigned(state)] - 1)


@inlined
def td_error(basics: Basics, reward: float, time: float, later: float, now: float) -> float:
    """`later` is already discounted. For average reward, the time taken is charged at the reward rate."""
    return reward - basics.numbers[REWARD_RATE] * time + later - now


@inlined
def follow_rate(basics: Basics, change: float) -> None:
    """Move the reward rate with the values (Wan, Naik and Sutton 2021), in units of the mean step's time."""
    if basics.rate_step > 0 and basics.numbers[ELAPSED] > 0:
        basics.numbers[REWARD_RATE] += (
            basics.rate_step * change * basics.numbers[STEPS] / basics.numbers[ELAPSED]
        )


@inlined
def best(values: Any, state: int) -> float:
    return values.leader(state)[0]


@inlined
def greedy(values: Any, state: int, u: float) -> int:
    """A best action; the uniform number `u` settles ties."""
    top, pick = values.leader(state)
    if pick != TIED:
        return pick
    ties = 0
    for action in range(values.options(state)):
        ties += values.value(state, action) == top
    left = signed(u * ties)
    for action in range(values.options(state)):
        left -= values.value(state, action) == top
        if left < 0:
            return action
    return 0


@inlined
def softmax(values: Any, state: int, temperature: float) -> tuple[float, float]:
    """The largest value, and the sum of exp((value - largest) / temperature)."""
    top, total = best(values, state), 0.0
    for action in range(values.options(state)):
        total += math.exp((values.value(state, action) - top) / temperature)
    return top, total


@inlined
def draw_softmax(values: Any, state: int, temperature: float, u: float) -> int:
    top, total = softmax(values, state, temperature)
    left = u * total
    for action in range(values.options(state) - 1):
        left -= math.exp((values.value(state, action) - top) / temperature)
        if left < 0:
            return action
    return values.options(state) - 1


@inlined
def _hopeful(basics: Basics, values: Any, state: int, u: float) -> int:
    """The best action once each gets a bonus for being little tried (Auer, Cesa-Bianchi and Fischer 2002)."""
    options, top, pick = values.options(state), -np.inf, 0
    scale, offset = basics.bonus * math.sqrt(math.log(basics.visits[state] + 1)), signed(u * options)
    for turn in range(options):
        action = (turn + offset) % options
        tries = basics.tries[row_of(basics, state, action)]
        hope = values.value(state, action) + scale / math.sqrt(tries) if tries else np.inf
        if hope > top:
            top, pick = hope, action
    return pick


@inlined
def _exploration(basics: Basics, state: int) -> tuple[float, float]:
    steps, visits = basics.numbers[STEPS], basics.visits[unsigned(state)]
    return current(basics.epsilon, steps, visits), current(basics.temperature, steps, visits)


@inlined
def choose(basics: Basics, values: Any, state: int) -> int:
    """As advised, if it is; else at random with probability epsilon; otherwise by softmax, by optimism, or greedily."""
    epsilon, temperature = _exploration(basics, state)
    steps, visits = basics.numbers[STEPS], basics.visits[unsigned(state)]
    advised = basics.guide.steer(values, state, basics.stream, steps, visits, epsilon)
    if advised != FREE:
        return advised
    u = uniform(basics.stream)
    if u < epsilon:
        return min(signed(u / epsilon * values.options(state)), values.options(state) - 1)
    u = (u - epsilon) / (1 - epsilon)  # what is left of it is uniform too
    if temperature > 0:
        return draw_softmax(values, state, temperature, u)
    return _hopeful(basics, values, state, u) if basics.bonus > 0 else greedy(values, state, u)


@inlined
def expected(basics: Basics, values: Any, state: int) -> float:
    """The mean value of the action that `choose` takes, leaving any bonus aside."""
    options = values.options(state)
    epsilon, temperature = _exploration(basics, state)
    top, total = softmax(values, state, temperature) if temperature > 0 else (best(values, state), 1.0)
    mean = 0.0 if temperature > 0 else (1 - epsilon) * top
    for action in range(options):
        value = values.value(state, action)
        weight = math.exp((value - top) / temperature) / total if temperature > 0 else 0.0
        mean += (epsilon / options + (1 - epsilon) * weight) * value
    return mean


@inlined
def committed(basics: Basics, values: Any, state: int, promise: Any) -> int:
    """The action that was chosen for `state` during the last update, or else a new choice."""
    kept = promise[0] == state + 1
    promise[0] = 0
    return promise[1] if kept else choose(basics, values, state)


@inlined
def commit(basics: Basics, values: Any, state: int, promise: Any) -> int:
    promise[0], promise[1] = state + 1, choose(basics, values, state)
    return promise[1]
