"""Small models for the tests of files, and a way to compare them that ignores their layout."""

from collections import defaultdict, namedtuple

import numpy as np

import farsighted as fs

Stock = namedtuple("Stock", "on_hand due")


def transitions(model):
    """{(state, action, next state): (probability, reward)}, for the states that act."""
    rows, found = model.rows, defaultdict(lambda: (0, None))
    for position, state in enumerate(model.states):
        for row in model.rows_of(position):
            for k in range(rows.offsets[row], rows.offsets[row + 1]):
                key = state, model.action_of(row, position), model.states[rows.successor[k]]
                reward = rows.reward[row] if model.transition_reward is None else model.transition_reward[k]
                found[key] = found[key][0] + float(rows.probability[k]), float(reward)
    return dict(found)


def ring(states, actions=("stay", "go"), **options):
    """Staying in the i-th state pays i / 3; going on works three times in four."""
    n = len(states)
    P = np.stack([np.eye(n), 0.25 * np.eye(n) + 0.75 * np.roll(np.eye(n), 1, axis=1)], axis=1)
    R = np.column_stack([np.arange(n) / 3, np.zeros(n)])
    return fs.MDP(P, R, states=states, actions=actions, **options)


def shop():
    """A model with everything that a file could lose."""
    P = np.array([[[0.5, 0.5, 0], [0, 0.25, 0.75]], [[0, 0, 0], [0.5, 0, 0.5]], [[0, 0, 0], [0, 0, 0]]])
    return fs.MDP(
        P,
        np.arange(18).reshape(3, 2, 3),
        states=[Stock(0, 1), Stock(1, (2.5, None)), "shut"],
        actions=["wait", 5],
        allowed=[[True, True], [False, True], [False, False]],
        terminal="shut",
        start={Stock(0, 1): 0.75, Stock(1, (2.5, None)): 0.25},
        groups={"closed": ["shut"]},
        discount=0.5,
        minimize=True,
    )
