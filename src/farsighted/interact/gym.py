"""Learn on a live Gymnasium environment."""

import contextlib
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import VectorEnv

from farsighted._core.errors import ModelError
from farsighted.interact import loop
from farsighted.interact.compact import CompactSession, Recent
from farsighted.interact.session import Session, Territory
from farsighted.interact.spaces import is_continuous
from farsighted.interact.world import Met, World, missed_goal, never_ending
from farsighted.problem.dynamics import MAX_ACTIONS, MAX_REWARD
from farsighted.problem.parts import as_label

_HASHABLE, _NUMBERS = (int, np.int64), (int, float)
_REPLAYED = 1_000_000  # steps of one episode that a checkpoint can hold


def _actions(space: Any) -> list[Any]:
    ranges: list[Any]
    if isinstance(space, spaces.Discrete):
        ranges = [range(int(space.start), int(space.start + space.n))]
    elif isinstance(space, spaces.MultiDiscrete) and space.nvec.ndim == 1:
        ranges = [
            range(low, low + n) for low, n in zip(space.start.tolist(), space.nvec.tolist(), strict=True)
        ]
    elif isinstance(space, spaces.MultiBinary) and len(space.shape) == 1:
        ranges = [range(2)] * space.shape[0]
    elif isinstance(space, spaces.Tuple):
        ranges = [_actions(part) for part in space.spaces]
    else:
        raise ModelError(f"The actions must be few enough to list, and {space} is not such a space.")
    if math.prod(map(len, ranges)) > MAX_ACTIONS:
        raise ModelError(f"{space} has over {MAX_ACTIONS:,} actions, which is the limit.")
    return list(ranges[0] if isinstance(space, spaces.Discrete) else itertools.product(*ranges))


def _fingerprint(mask: Any) -> bytes:
    return b"" if mask is None else np.asarray(mask).tobytes()


def sent(space: Any, action: Any) -> Any:
    if isinstance(space, spaces.Tuple):
        return tuple(map(sent, space.spaces, action))
    return action if isinstance(space, spaces.Discrete) else np.array(action, space.dtype)


class GymWorld(World):
    """A time limit cuts an episode off without ending it. `info["action_mask"]` gives a state's actions."""

    def __init__(self, session: Session, limit: int, env: Any, goal: Callable[[Any], bool] | None) -> None:
        super().__init__(session, limit)
        single = "single_" * isinstance(env, VectorEnv)
        self._space, self._action_space = (
            getattr(env, f"{single}observation_space"),
            getattr(env, f"{single}action_space"),
        )
        self._compact = isinstance(session, CompactSession)
        if not self._compact and is_continuous(self._space):
            raise ModelError(
                f"The observations are continuous ({self._space}), and a table needs states that repeat. "
                "Leave out values='table', or name boxes, tiles or a network."
            )
        self._met: Any = Recent(session) if isinstance(session, CompactSession) else Met(session)
        self._env, self._goal, self._all = env, goal, _actions(self._action_space)
        self._horizon, self._plain = (
            session.objective.horizon,
            isinstance(self._action_space, spaces.Discrete),
        )
        self._masks: dict[int, bytes] = {}
        self._seed: int | None = int(session.world_seed.generate_state(1)[0])  # until the first reset
        self._began_with: int | None = None  # the seed of this episode, if it was the first
        self._stream: Any = None  # the environment's, before the reset of this episode or of the next
        self._taken: list[Any] = []  # this episode's actions, to play it again on resuming

    def _number(self, observation: Any, info: dict[str, Any], step: int, ended: bool = False) -> int:
        """All observations that end an episode share one state with no action, so that they cannot get a value."""
        # A representation needs no label, and takes observations that stray outside the space.
        label = observation if self._compact and self._goal is None else as_label(observation)
        key, mask = label if self._horizon is None else (label, step), info.get("action_mask")
        state = None if self._compact else self._met.numbers.get(key)
        if state is None and not (self._compact or self._space.contains(observation)):
            raise ModelError(
                f"The environment gave the observation {observation!r}, which is outside {self._space}."
            )
        reached = self._goal is not None and self._goal(label)
        if ended and self.session.objective.kind == "goal" and not reached:
            raise missed_goal(label)
        if ended or reached or step == self._horizon:
            return self._met.end()
        if state is not None and self._masks.get(state) == _fingerprint(mask):
            return state
        actions = self._all if mask is None else self._allowed(mask, label)
        if self._compact:
            return self._met.add(observation if self._horizon is None else (observation, step), actions)
        if state is None:
            state = self._met.add(key, actions)
        elif actions != self._met.actions[state]:
            raise ModelError(
                f"State {label!r} came with two different action masks. Put the mask in the observation."
            )
        self._masks[state] = _fingerprint(mask)
        return state

    def _allowed(self, mask: Any, label: Any) -> list[Any]:
        if np.shape(mask) != (len(self._all),) or not np.any(mask):
            raise ModelError(
                f"In state {label!r} the action_mask is {mask!r}; it must allow some of {len(self._all)} actions."
            )
        return list(itertools.compress(self._all, mask))

    def _reset(self) -> int:
        for _ in range(1_000):
            if self._seed is None:
                self._stream = self._env.np_random.bit_generator.state
            self._began_with, self._taken = self._seed, []
            observation, info = self._env.reset(seed=self._seed)
            self._seed = None
            if self._met.actions[state := self._number(observation, info, 0)]:
                return state
        raise ModelError("Every start state is at the goal, so there is nothing to learn.")

    def _reward(self, reward: Any, state: int) -> float:
        with contextlib.suppress(TypeError, ValueError):
            if abs(float(reward)) <= MAX_REWARD:
                return float(reward)
        raise ModelError(f"The environment gave the reward {reward!r} in state {self._met.labels[state]!r}.")

    def play(self, steps: int, episodes: float) -> None:
        session, met, step, masks, limit = self.session, self._met, self._env.step, self._masks, self.limit
        plain = self._plain
        respond, lanes, numbers, choices = session.respond, session.lanes, met.numbers, met.actions
        simple = plain and self._goal is None and self._horizon is None and not session.agent.predicts
        state, action, length = lanes[0][1].place.tolist()
        try:
            for left in range(steps - 1, -1, -1):
                if action < 0:
                    if session.episodes >= episodes:
                        break
                    state = self._reset() if state < 0 else state
                    session.prepare()
                    action = session.choose(state)
                chosen = choices[state][action]
                observation, reward, terminated, truncated, info = step(
                    chosen if plain else sent(self._action_space, chosen)
                )
                length += 1
                # The usual step: to a known state with its usual mask. The rest is for `_number`.
                after = numbers.get(observation, -1) if simple and type(observation) in _HASHABLE else -1
                mask = info.get("action_mask")
                if terminated or masks.get(after) != (
                    b"" if mask is None else type(mask) is np.ndarray and mask.tobytes()
                ):
                    after = self._number(observation, info, length, terminated)
                if type(reward) not in _NUMBERS or not -MAX_REWARD <= reward <= MAX_REWARD:
                    reward = self._reward(reward, state)
                learner, tally = lanes[0]
                if truncated or length >= limit or not choices[after]:
                    if not choices[after] and session.objective.average:
                        raise never_ending(met.labels[state])
                    ending = loop.CUT_OFF if choices[after] else loop.TERMINATED
                    respond(learner, tally, state, action, reward, 1.0, 0.0, after, ending, -1)
                    state, action, length = -1, -1, 0
                else:
                    self._taken.append(chosen)
                    then = after if left and simple else -1
                    action = respond(learner, tally, state, action, reward, 1.0, 0.0, after, 0, then)
                    state = after
        except BaseException:
            lanes[0][1].place[loop.STATE] = state
            session.give_up()  # the environment is no longer where the learner thinks
            state = action = -1
            raise
        finally:
            lanes[0][1].place[: loop.LENGTH] = state, action
            del self._taken[_REPLAYED:]
            if self._compact:
                met.keep_present()
            if state < 0:  # now, since the environment may be put to other uses before the run is saved
                self._stream = self._env.np_random.bit_generator.state

    def territory(self) -> Territory:
        return self._met.territory()

    def describe(self, state: int) -> tuple[Any, list[Any]]:
        return self._met.labels[state], self._met.actions[state]

    def actions_of(self, label: Any) -> list[Any]:
        compact = self.session.setup.compact
        if compact is None or compact.menus.keys() <= {(), tuple(self._all)}:
            return self._all
        if not callable(masker := getattr(self._env.unwrapped, "action_mask", None)):
            raise ModelError(
                "This environment masks its actions, so say which are allowed: policy(s, actions=...)."
            )
        return self._allowed(masker(label), label)

    def progress(self) -> dict[str, Any]:
        if self._seed is not None:
            return {}
        if self.session.lanes[0][1].place[loop.STATE] < 0:
            return {"seed": None, "stream": _plain(self._stream), "taken": None}
        position = {action: i for i, action in enumerate(self._all)}
        taken = [position[action] for action in self._taken]
        return {"seed": self._began_with, "stream": _plain(self._stream), "taken": taken}

    def resume(self, territory: Territory, progress: dict[str, Any]) -> None:
        """Put the environment's random stream back, and play the unfinished episode again up to where it was."""
        self._met.resume(territory)
        if any(action not in self._all for action in territory.actions):
            raise ModelError("This run was learned on another problem, with other actions.")
        self._met.replaying = True
        if not progress or not self._replay(progress):
            self.session.give_up()
        self._met.replaying = False

    def _replay(self, progress: dict[str, Any]) -> bool:
        """False if it ends up elsewhere, because the environment has chance or memory of its own."""
        self._env.reset(seed=self._seed)
        self._seed, self._stream = progress["seed"], progress["stream"]
        if self._seed is None:
            self._env.np_random.bit_generator.state = self._stream
        if progress["taken"] is None:
            return False
        state = self._reset()
        for length, position in enumerate(progress["taken"], 1):
            self._taken.append(self._all[position])
            observation, _, terminated, truncated, info = self._env.step(
                sent(self._action_space, self._all[position])
            )
            state = self._number(observation, info, length, terminated or truncated)
            if terminated or truncated:
                break
        return bool(state == self.session.lanes[0][1].place[loop.STATE])


def _plain(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _plain(part) for key, part in state.items()}
    return state.tolist() if isinstance(state, np.ndarray) else state
