"""What a Gymnasium observation space says about a representation's inputs."""

import copy
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv
from gymnasium.vector.utils import iterate

from farsighted._core.errors import ModelError
from farsighted.problem.parts import named_parts
from farsighted.represent.inputs import Inputs

_MOST_CATEGORIES = 10_000  # a larger Discrete is taken as a number


def observation_space(env: Any) -> Any:
    return env.single_observation_space if isinstance(env, VectorEnv) else env.observation_space


def _simple_spaces(space: Any) -> Iterator[Any]:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        for part in [space[key] for key in sorted(space)] if isinstance(space, spaces.Dict) else space.spaces:
            yield from _simple_spaces(part)
    else:
        yield space


def is_continuous(space: Any) -> bool:
    return any(isinstance(part, spaces.Box) and part.dtype.kind == "f" for part in _simple_spaces(space))


def inputs_of(env: Any, features: Callable[[Any], Any] | None) -> Inputs:
    if features is not None:  # a real observation, since a sampled one may be impossible
        first = env.reset(seed=0)[0]
        return Inputs.like(
            [next(iterate(env.observation_space, first)) if isinstance(env, VectorEnv) else first], features
        )
    space, low, high, categories = observation_space(env), [], [], []
    for part in _simple_spaces(space):
        if isinstance(part, spaces.Box):
            sides = part.low, part.high
        elif isinstance(part, spaces.Discrete | spaces.MultiDiscrete):
            sides = part.start, part.start + (part.n if isinstance(part, spaces.Discrete) else part.nvec) - 1
        elif isinstance(part, spaces.MultiBinary):
            sides = np.zeros(part.shape), np.ones(part.shape)
        else:
            raise ModelError(f"{part} is not made of numbers. Give features=, a function that makes some.")
        named = isinstance(part, spaces.Discrete | spaces.MultiDiscrete)
        for least, most in zip(*(np.ravel(side).astype(float).tolist() for side in sides), strict=True):
            low.append(least)
            high.append(most)
            categories.append(
                np.arange(least, most + 1).tolist() if named and most - least < _MOST_CATEGORIES else []
            )
    names = [name for name, _ in named_parts(copy.deepcopy(space).sample())]
    inputs = Inputs(names, low, high, categories)
    inputs.bound(list(zip(low, high, strict=True)))
    return inputs
