"""A state taken apart, for whatever needs numbers in place of labels."""

import dataclasses
import enum
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any

import numpy as np

from farsighted.problem.sampler import Sampler
from farsighted.problem.task import Task

_SURVEY_EPISODE = 500  # steps


def as_label(observation: Any) -> Any:
    """Something hashable: arrays and lists become tuples, and a dict a tuple of its values in the order of its keys."""
    if isinstance(observation, dict):
        return tuple(as_label(observation[key]) for key in sorted(observation))
    if isinstance(observation, np.ndarray | np.generic):
        observation = observation.tolist()
    return tuple(map(as_label, observation)) if type(observation) in (tuple, list) else observation


def named_parts(thing: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Floats, and whatever is neither a number nor made of parts; each with its path, such as `stock.0`."""
    inner: Iterable[tuple[Any, Any]]
    if isinstance(thing, np.ndarray):
        thing = thing.ravel().tolist()
    if isinstance(thing, tuple | list):
        inner = zip(getattr(thing, "_fields", range(len(thing))), thing, strict=True)
    elif isinstance(thing, dict):
        inner = sorted(thing.items())
    elif dataclasses.is_dataclass(thing):
        inner = ((field.name, getattr(thing, field.name)) for field in dataclasses.fields(thing))
    else:
        if isinstance(thing, Real | np.bool_):
            thing = float(thing)
        elif isinstance(thing, enum.Enum):
            thing = float(list(type(thing)).index(thing))
        yield name or "state", thing
        return
    for key, part in inner:
        yield from named_parts(part, f"{name}.{key}" if name else str(key))


def flat(thing: Any) -> list[Any]:
    return [part for _, part in named_parts(thing)]


def wander(task: Task) -> Iterator[tuple[Any, list[Any]]]:
    """States with their actions, met by acting at random; none for a start that is an end. The seed is fixed."""
    rng, step = Sampler(0), 0
    state = task.start(rng)
    while True:
        step += 1
        if step % _SURVEY_EPISODE == 0 or task.ended(state):
            yield state, []
            state = task.start(rng)
            continue
        allowed = task.actions(state)
        yield state, allowed
        state = task.step(state, rng.choice(allowed), rng)[0]
