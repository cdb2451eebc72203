"""A problem as a Gymnasium environment."""

import functools
import warnings
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from farsighted._core.errors import Error, ModelError
from farsighted.formats.gym_spaces import Measured, Numbered
from farsighted.model.labels import Labels
from farsighted.model.mdp import MDP
from farsighted.problem.sampler import Sampler
from farsighted.problem.task import Task, elapse


class _OwnDraws(Sampler):
    """Nothing is drawn ahead, so the environment's generator is all that there is to seed or copy."""

    def __init__(self, env: "Environment") -> None:
        self._env, self._next = env, self._draw

    def _draw(self) -> float:
        return self._env.np_random.random()


class Environment(gymnasium.Env[Any, Any]):
    """Action i is `actions[i]`. `model` is the finite model, if the observations number its states."""

    def __init__(
        self,
        task: Task,
        observe: Numbered | Measured,
        actions: Labels,
        model: MDP | None,
        strict: bool,
        max_episode_steps: int | None,
    ) -> None:
        self._task, self._observe, self._strict, self._limit = task, observe, strict, max_episode_steps
        self.actions, self.model, self.objective = actions, model, task.objective
        self.observation_space = observe.space()
        self.action_space = gymnasium.spaces.Discrete(max(len(actions), 1))
        again = functools.partial(Environment, task, observe, actions, model, strict, max_episode_steps)
        self.spec = EnvSpec(f"farsighted/{type(task.problem).__name__}-v0", again)
        self._rng = _OwnDraws(self)
        self._state: Any = None
        self._allowed: list[int] = []  # none once the episode has ended
        self._steps = -1

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self._steps = 0
        self._enter(self._task.start(self._rng))
        return self._seen()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._steps < 0:
            raise gymnasium.error.ResetNeeded("Call reset before step.")
        if action not in self.action_space:
            raise Error(f"The action must be a whole number in {self.action_space}, not {action!r}.")
        number, reward, duration, illegal = int(action), 0.0, 0.0, False
        if self._allowed:
            if illegal := number not in self._allowed:
                if self._strict:
                    raise Error(
                        f"Action {number}, {self.actions[number]!r}, is not allowed in state {self._state!r:.300}."
                    )
                number = self._allowed[0]
            reward, duration = self._take(self.actions[number])
        observation, info = self._seen()
        info |= {"action": number, "illegal": illegal, "duration": duration}
        terminated = not self._allowed
        truncated = not terminated and self._limit is not None and self._steps >= self._limit
        return observation, reward, terminated, truncated, info

    def action_masks(self) -> Any:
        """1 for each action that is allowed now."""
        mask = np.zeros(max(len(self.actions), 1), np.int8)
        mask[self._allowed] = 1
        return mask

    def _take(self, action: Any) -> tuple[float, float]:
        task, duration = self._task, 1.0
        after, reward, timing = task.step(self._state, action, self._rng)
        task.check_state(after, self._state, action)
        if timing is not None:
            wait, flow = timing
            duration = wait if wait >= 0 else self._rng.exponential(-1 / wait)
            reward += flow * elapse(duration, task.objective.factor)[1]
        self._steps += 1
        self._enter(after)
        return task.objective.sign * reward + 0.0, duration

    def _enter(self, state: Any) -> None:
        task = self._task
        self._state, self._allowed = state, []
        if task.ended(state) or self._steps == task.objective.horizon:
            return
        found = [self.actions.find(action) for action in task.actions(state)]
        self._allowed = [number for number in found if number is not None]
        advice = "the environment's list. List them all in actions=."
        if not self._allowed:
            raise ModelError(f"No action of state {state!r:.300} is in {advice}")
        if len(self._allowed) < len(found):
            warnings.warn(f"Some actions cannot be taken, since they are not in {advice}", stacklevel=1)

    def _seen(self) -> tuple[Any, dict[str, Any]]:
        observation = self._observe(self._state, self._steps, not self._allowed)
        return observation, {"action_mask": self.action_masks(), "state": self._state}
