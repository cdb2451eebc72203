"""Learn on a live Gymnasium environment, or on a vector of them."""

import contextlib
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from farsighted._core.errors import ModelError
from farsighted.interact import loop
from farsighted.interact.session import Session, Territory
from farsighted.interact.world import Met, World, as_label, missed_goal, never_ending
from farsighted.problem.dynamics import MAX_ACTIONS, MAX_REWARD

_REPLAYED = 1_000_000  # steps of one episode that a checkpoint can hold


def _check_countable(space: Any) -> None:
    if isinstance(space, spaces.Tuple | spaces.Dict):
        for part in space.spaces.values() if isinstance(space, spaces.Dict) else space.spaces:
            _check_countable(part)
    elif isinstance(space, spaces.Box) and space.dtype.kind == "f":
        raise ModelError(
            f"The observations are continuous ({space}), and a table needs states that repeat. "
            "Round them first, as gymnasium.wrappers.DiscretizeObservation does."
        )


def _actions(space: Any) -> list[Any]:
    if isinstance(space, spaces.Discrete):
        ranges = [range(int(space.start), int(space.start + space.n))]
    elif isinstance(space, spaces.MultiDiscrete) and space.nvec.ndim == 1:
        ranges = [
            range(low, low + n) for low, n in zip(space.start.tolist(), space.nvec.tolist(), strict=True)
        ]
    elif isinstance(space, spaces.MultiBinary) and len(space.shape) == 1:
        ranges = [range(2)] * space.shape[0]
    elif isinstance(space, spaces.Tuple):
        ranges = [_actions(part) for part in space.spaces]  # type: ignore[misc]
    else:
        raise ModelError(f"The actions must be few enough to list, and {space} is not such a space.")
    if math.prod(map(len, ranges)) > MAX_ACTIONS:
        raise ModelError(f"{space} has over {MAX_ACTIONS:,} actions, which is the limit.")
    return list(ranges[0] if isinstance(space, spaces.Discrete) else itertools.product(*ranges))


def _sent(space: Any, action: Any) -> Any:
    if isinstance(space, spaces.Tuple):
        return tuple(map(_sent, space.spaces, action))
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
        _check_countable(self._space)
        self._env, self._goal, self._met, self._all = env, goal, Met(session), _actions(self._action_space)
        self._horizon, self._plain = (
            session.objective.horizon,
            isinstance(self._action_space, spaces.Discrete),
        )
        self._masks: dict[int, bytes] = {}
        self._seed: int | None = int(session.world_seed.generate_state(1)[0])  # until the first reset
        self._stream_at_reset: Any = None
        self._taken: list[Any] = []  # this episode's actions, to play it again on resuming

    def _number(self, observation: Any, info: dict[str, Any], step: int, ended: bool = False) -> int:
        """All observations that end an episode share one state with no action, so that they cannot get a value."""
        label = as_label(observation)
        key, mask = label if self._horizon is None else (label, step), info.get("action_mask")
        state = self._met.numbers.get(key)
        if state is None and not self._space.contains(observation):
            raise ModelError(
                f"The environment gave the observation {observation!r}, which is outside {self._space}."
            )
        reached = self._goal is not None and self._goal(label)
        if ended and self.session.objective.kind == "goal" and not reached:
            raise missed_goal(label)
        if ended or reached or step == self._horizon:
            return self._met.end()
        actions = self._all
        if mask is not None:
            if np.shape(mask) != (len(actions),) or not np.any(mask):
                raise ModelError(
                    f"In state {label!r} the action_mask is {mask!r}; it must allow some of {len(actions)} actions."
                )
            actions = list(itertools.compress(actions, mask))
        if state is None:
            state = self._met.add(key, actions)
        elif actions != self._met.actions[state]:
            raise ModelError(
                f"State {label!r} came with two different action masks. Put the mask in the observation."
            )
        self._masks[state] = b"" if mask is None else np.asarray(mask).tobytes()
        return state

    def _reset(self) -> int:
        for _ in range(1_000):
            if self._seed is None:
                self._stream_at_reset = self._env.np_random.bit_generator.state
            self._began_with, self._taken = self._seed, []
            state, self._seed = self._number(*self._env.reset(seed=self._seed), 0), None
            if self._met.actions[state]:
                return state
        raise ModelError("Every start state is at the goal, so there is nothing to learn.")

    def _reward(self, reward: Any, state: int) -> float:
        with contextlib.suppress(TypeError, ValueError):
            if abs(float(reward)) <= MAX_REWARD:
                return float(reward)
        raise ModelError(f"The environment gave the reward {reward!r} in state {self._met.labels[state]!r}.")

    def play(self, steps: int, episodes: float) -> None:
        session, met, step, masks, limit = self.session, self._met, self._env.step, self._masks, self.limit
        respond, lanes, numbers, choices = session.respond, session.lanes, met.numbers, met.actions
        simple = self._plain and self._goal is None and self._horizon is None and not session.agent.predicts
        state, action, length = lanes[0][1].place.tolist()
        try:
            for left in range(steps - 1, -1, -1):
                if action < 0:
                    if session.episodes >= episodes:
                        break
                    state = self._reset() if state < 0 else state
                    session.prepare()
                    learner, tally = lanes[0]
                    action = respond(learner, tally, -1, 0, 0.0, 0.0, 0.0, -1, 0, state)
                chosen = choices[state][action]
                observation, reward, terminated, truncated, info = step(
                    chosen if self._plain else _sent(self._action_space, chosen)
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
                    respond(
                        learner,
                        tally,
                        state,
                        action,
                        reward,
                        1.0,
                        0.0,
                        after,
                        loop.CUT_OFF if choices[after] else loop.TERMINATED,
                        -1,
                    )
                    state, action, length = -1, -1, 0
                else:
                    self._taken.append(chosen)
                    action = respond(
                        learner,
                        tally,
                        state,
                        action,
                        reward,
                        1.0,
                        0.0,
                        after,
                        0,
                        after if left and simple else -1,
                    )
                    state = after
        except BaseException:
            if state >= 0:  # the environment is no longer where the learner thinks
                respond(*lanes[0], -1, 0, 0.0, 0.0, 0.0, state, 0, -1)
            state = action = -1
            raise
        finally:
            lanes[0][1].place[: loop.LENGTH] = state, action
            del self._taken[_REPLAYED:]

    def territory(self) -> Territory:
        return self._met.territory()

    def describe(self, state: int) -> tuple[Any, list[Any]]:
        return self._met.labels[state], self._met.actions[state]

    def first_action(self, label: Any) -> Any:
        return self._all[0]

    def progress(self) -> dict[str, Any]:
        if self._seed is not None:
            return {}
        if self.session.lanes[0][1].place[loop.STATE] < 0:
            return {"seed": None, "stream": _plain(self._env.np_random.bit_generator.state), "taken": None}
        taken = (
            [self._all.index(action) for action in self._taken]
            if not self._plain
            else [a - self._all[0] for a in self._taken]
        )
        return {"seed": self._began_with, "stream": _plain(self._stream_at_reset), "taken": taken}

    def resume(self, territory: Territory, progress: dict[str, Any]) -> None:
        """Put the environment's random stream back, and play the unfinished episode again up to where it was."""
        self._met.resume(territory)
        if not progress:
            return self._give_up()
        self._env.reset(seed=self._seed)
        self._seed = progress["seed"]
        if self._seed is None:
            self._env.np_random.bit_generator.state = progress["stream"]
        if progress["taken"] is None:
            return None
        state = self._reset()
        for length, position in enumerate(progress["taken"], 1):
            self._taken.append(self._all[position])
            observation, _, terminated, truncated, info = self._env.step(
                _sent(self._action_space, self._all[position])
            )
            state = self._number(observation, info, length, terminated or truncated)
            if terminated or truncated:
                break
        if state != self.session.lanes[0][1].place[loop.STATE]:  # it has chance or memory of its own
            self._give_up()
        return None

    def _give_up(self) -> None:
        for learner, tally in self.session.lanes:
            if tally.place[loop.STATE] >= 0:
                self.session.respond(
                    learner, tally, -1, 0, 0.0, 0.0, 0.0, int(tally.place[loop.STATE]), 0, -1
                )
            tally.place[: loop.LENGTH] = -1


class VectorWorld(GymWorld):
    """The lanes share what is learned, and each has its own traces. All step together, so a run may overshoot."""

    def __init__(self, session: Session, limit: int, env: Any, goal: Callable[[Any], bool] | None) -> None:
        super().__init__(session, limit, env, goal)
        if goal is not None or self._horizon is not None:
            raise ModelError(
                "A vector environment ends its own episodes, so goal= and horizon= need a single one."
            )
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        self._states: list[int] = []  # -1 for a lane whose next step is only its reset
        session.rebuild(env.num_envs)

    def _lanes(self, observations: Any, infos: dict[str, Any]) -> list[tuple[Any, dict[str, Any]]]:
        masks = infos.get("action_mask")
        each = iterate(self._env.observation_space, observations)
        return [(one, {} if masks is None else {"action_mask": masks[i]}) for i, one in enumerate(each)]

    def play(self, steps: int, episodes: float) -> None:
        session, env, met, respond = self.session, self._env, self._met, self.session.respond
        enough, states, self._states = (
            session.steps + steps,
            self._states,
            [],
        )  # which stays so after an error
        if not states:
            self._give_up()
            states = [
                self._number(*lane, 0)
                for lane in self._lanes(*env.reset(seed=(self._seed or 0) + session.steps))
            ]
        while session.steps < enough and session.episodes < episodes:
            session.prepare()
            actions = [
                respond(*session.lanes[i], -1, 0, 0.0, 0.0, 0.0, -1, 0, s) for i, s in enumerate(states)
            ]
            chosen = [
                _sent(self._action_space, met.actions[s][a] if s >= 0 else self._all[0])
                for s, a in zip(states, actions, strict=True)
            ]
            batch = concatenate(
                self._action_space, chosen, create_empty_array(self._action_space, len(chosen))
            )
            observations, rewards, terminated, truncated, infos = env.step(batch)
            over = (terminated | truncated) & (np.array(states) >= 0)
            for i, lane in enumerate(self._lanes(observations, infos)):
                if states[i] < 0:
                    states[i] = self._number(*lane, 0)
                    continue
                last = lane
                if over[i] and self._mode == AutoresetMode.SAME_STEP:
                    masks = infos.get("final_info", {}).get("action_mask")
                    last = infos["final_obs"][i], {} if masks is None else {"action_mask": masks[i]}
                if terminated[i] and session.objective.average:
                    raise never_ending(met.labels[states[i]])
                after, reward = self._number(*last, 0, terminated[i]), self._reward(rewards[i], states[i])
                ending = loop.TERMINATED if terminated[i] else loop.CUT_OFF if over[i] else loop.GOES_ON
                respond(*session.lanes[i], states[i], actions[i], reward, 1.0, 0.0, after, ending, -1)
                states[i] = after if not over[i] else self._number(*lane, 0) if last is not lane else -1
            if self._mode == AutoresetMode.DISABLED and over.any():
                fresh = self._lanes(*env.reset(options={"reset_mask": over}))
                states = [self._number(*fresh[i], 0) if over[i] else state for i, state in enumerate(states)]
            for (_, tally), state in zip(session.lanes, states, strict=True):
                tally.place[loop.STATE] = state
        self._states = states

    def progress(self) -> dict[str, Any]:
        return {}


_HASHABLE, _NUMBERS = (int, np.int64), (int, float)


def _plain(state: Any) -> Any:
    if isinstance(state, dict):
        return {key: _plain(part) for key, part in state.items()}
    return state.tolist() if isinstance(state, np.ndarray) else state
