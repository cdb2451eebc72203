"""Small problems to learn on."""

import enum
from dataclasses import dataclass
from typing import NamedTuple

import gymnasium as gym
import numpy as np

import farsighted as fs


def random_model(seed, states=6, actions=3, unit=1):
    """Every action has three outcomes, one of them the next state of a ring, so no policy gets stuck."""
    rng, P = np.random.default_rng(seed), np.zeros((states, actions, states))
    for s, a in np.ndindex(states, actions):
        np.add.at(P[s, a], [(s + 1) % states, *rng.choice(states, 2)], rng.dirichlet([3, 3, 3]))
    return fs.MDP(P, unit * rng.uniform(0, 1, (states, actions)))


class Workshop(fs.Problem):
    """The job that pays most for each step is not the one that pays most for each hour."""

    def start(self, rng):
        return 0

    def actions(self, s):
        return ["quick", "slow"]

    def step(self, s, job, rng):
        after = rng.choice([0, 1, 2], p=[0.5, 0.3, 0.2] if job == "quick" else [0.2, 0.3, 0.5])
        if job == "quick":
            return after, 1.0, fs.Delay(rate=2.0 if s else 0.5)
        return after, 2.0, fs.Delay(time=2.0 + s / 2, flow=0.25)


def river(size=6):
    """RiverSwim: a little at the near bank, and much more far upstream."""
    P, R = np.zeros((size, 2, size)), np.zeros((size, 2))
    for s in range(size):
        P[s, 0, max(s - 1, 0)] = 1
        np.add.at(P[s, 1], [max(s - 1, 0), s, min(s + 1, size - 1)], [0.1, 0.6, 0.3])
    R[0, 0], R[-1, 1] = 0.005, 1
    return fs.MDP(P, R, start=0)


class Walk(fs.Problem):
    """Reach `length`. Running is quicker, but may mean starting again."""

    length: int = 6
    minimize = True

    def start(self, rng):
        return rng.choice([0, 1])

    def actions(self, s):
        return ["walk", "run"]

    def step(self, s, pace, rng):
        if pace == "walk":
            return min(s + 1, self.length), 1
        return (rng.choice([min(s + 3, self.length), 0], p=[0.6, 0.4])), 1


class Mood(enum.Enum):
    CALM = 0
    CROSS = 1


class Spot(NamedTuple):
    x: int
    mood: Mood

    def moved(self, by, mood):
        return Spot((self.x + by) % 4, mood)


@dataclass(frozen=True)
class Move:
    by: int


class Ring(fs.Problem):
    """Labels of the user's own classes, which its code depends on."""

    discount = 0.9

    def start(self, rng):
        return Spot(0, Mood.CALM)

    def actions(self, s):
        return [Move(1), Move(-1)] if s.mood is Mood.CALM else [Move(0), Move(2)]

    def step(self, s, move, rng):
        return s.moved(move.by, rng.choice([Mood.CALM, Mood.CROSS])), s.x * move.by


class Scripted(gym.Env):
    """`rule(observation, action, steps so far)` gives the next observation, the reward and whether that ends it."""

    def __init__(self, rule, states=3, actions=None, masks=None):
        self.observation_space = gym.spaces.Discrete(states)
        self.action_space = actions or gym.spaces.Discrete(1)
        self.rule, self.masks, self.sent = rule, masks, []

    def info(self):
        return {"action_mask": np.array(self.masks[self.state], np.int8)} if self.masks else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = 0
        return 0, self.info()

    def step(self, action):
        self.sent.append(action)
        self.state, reward, ended = self.rule(self.state, action, len(self.sent))
        return self.state, reward, ended, False, self.info()


def assert_same(run, other):
    """Bit for bit, in all that a user can see of the learning."""
    assert run.to_frame().equals(other.to_frame())
    assert run.episodes.equals(other.episodes)
    assert run.steps == other.steps
    assert run.values.tobytes() == other.values.tobytes()
