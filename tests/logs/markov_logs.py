"""Logs of known processes, for testing the test of the Markov property."""

from bisect import bisect

import numpy as np

from farsighted.logs.log import Log
from farsighted.model.labels import Labels


def log_of(state, action, successor, reward, follows, others=None):
    size = int(max(state.max(), successor.max())) + 1
    return Log(
        states=Labels(range(size), "state"),
        actions=Labels(range(int(action.max()) + 1), "action"),
        terminal=np.zeros(size, bool),
        state=state.astype(np.uint32),
        action=action.astype(np.uint32),
        successor=successor.astype(np.uint32),
        reward=reward,
        duration=None,
        unit=(np.cumsum(~follows) - 1).astype(np.uint32) if follows.any() else None,
        follows=follows,
        begins=~follows,
        others=others or {},
        costs=False,
        state_of=lambda state: state,
    )


def model(rng, kind, states, actions):
    """Each pair's successors, and their chances."""
    here = np.arange(states)[:, None, None] + np.zeros((1, actions, 1), int)
    if kind == "dense":
        targets = 0 * here + np.arange(states)
    elif kind in ("sparse", "deterministic"):
        targets = rng.integers(states, size=(states, actions, 3 if kind == "sparse" else 1))
    else:
        targets = np.clip(here + np.array([-1, 0, 1]), 0, states - 1)
    weights = {"chain": [8, 8, 8], "drift": [8, 16, 10]}.get(kind, np.ones(targets.shape[2]))
    return targets, rng.dirichlet(weights, (states, actions))


def sample(
    seed, kind, states, steps, actions=2, length=None, wrong=None, noise="normal", habit=0.0, columns=0
):
    """`wrong` logs a quarter of the states as a "random" one or a "neighbour". `habit` makes actions follow history."""
    rng = np.random.default_rng(seed)
    targets, chances = model(rng, kind, states, actions)
    targets, sums = targets.tolist(), chances.cumsum(2)[:, :, :-1].tolist()
    follows = np.arange(steps) % (length or steps) > 0
    rows, here, before = [], 0, 0
    draws = rng.random(steps), rng.random(steps) < habit, rng.integers(actions, size=steps), follows
    for draw, habitual, action, on in zip(*(x.tolist() for x in draws), strict=True):
        if not on:
            here = 0 if kind == "drift" and not length else int(rng.integers(states))
        taken = before % actions if habitual else action
        after = targets[here][taken][bisect(sums[here][taken], draw)]
        rows.append((here, taken, after))
        before, here = here, after
    state, action, successor = np.array(rows).T
    extra = {
        "normal": rng.normal(0, 0.5, steps),
        "heavy": rng.standard_cauchy(steps),
        "rare": rng.random(steps) < 0.01,
        "next": np.sin(successor),
        "none": 0,
    }[noise]
    reward = rng.normal(size=(states, actions))[state, action] + extra
    if wrong:

        def blurred(true):
            shift = rng.integers(1, states, steps) if wrong == "random" else rng.choice([-1, 1], steps)
            return np.where(rng.random(steps) < 0.25, (true + shift) % states, true)

        successor = blurred(successor)
        state = np.where(follows, np.roll(successor, 1), blurred(state))
    makers = [
        lambda: np.where(rng.random(steps) < 0.1, np.nan, rng.normal(size=steps) + state),
        lambda: rng.integers(-1, 4, steps),
        lambda: np.append(0, np.cumsum(reward - reward.mean())[:-1]),
        lambda: np.append(0.0, successor[:-1] - state[:-1]),
        lambda: np.arange(steps) % (length or steps) * 1.0,
        lambda: (rng.random(steps) < 0.01).astype(int),
        lambda: np.cumsum(~follows),
    ]
    others = {f"x{i}": makers[i % len(makers)]() for i in range(columns)}
    return log_of(state, action, successor, reward, follows, others)
