"""Seeded tiny models, full of the features that trouble solvers.

Set FARSIGHTED_TEST_SCALE=50 for fifty times as many cases.
"""

import functools
import os
from math import inf

import numpy as np
import pytest
import scipy.sparse as sp
from oracle import Oracle

import farsighted as fs

KINDS = ["discounted", "total", "goal", "horizon", "average"]


def cases(count):
    """Run a test on this many models for each kind of objective; it takes `kind` and `seed`."""
    seeds = range(round(count * float(os.environ.get("FARSIGHTED_TEST_SCALE", 1))))
    return pytest.mark.parametrize(("kind", "seed"), [(kind, seed) for kind in KINDS for seed in seeds])


@functools.lru_cache(1000)
class Case:
    """A model, an objective, a tolerance, and the oracle for them."""

    def __init__(self, kind, seed):
        rng = np.random.default_rng([KINDS.index(kind), seed])
        self.seed, shape = seed, (int(rng.integers(1, 7)), int(rng.integers(1, 4)))
        P, R = _transitions(rng, *shape, eighths=rng.random() < 0.5), _rewards(rng, *shape)
        if rng.random() < 0.2:  # a change of height, less an odd fee: the rewards of many cycles cancel
            P, height = _transitions(rng, *shape, eighths=True), rng.integers(-2, 3, len(P))
            R = P @ height - height[:, None] - (rng.random(shape) < 0.3)
        if rng.random() < 0.25:  # two actions that tie
            twins = rng.random(len(P)) < 0.6
            P[twins, 0], R[twins, 0] = P[twins, -1], R[twins, -1]
        allowed = rng.random(shape) < rng.choice([0.7, 1])
        allowed[np.arange(len(P)), rng.integers(shape[1], size=len(P))] = True
        while allowed.sum(axis=1).prod() > 36:
            state = rng.choice(np.flatnonzero(allowed.sum(axis=1) > 1))
            allowed[state, rng.choice(np.flatnonzero(allowed[state]))] = False
        terminal = np.flatnonzero(rng.random(len(P)) < rng.choice([0, 0.3 if kind == "total" else 0.15]))
        start = _distribution(rng, len(P), True)
        self.P, self.R, self.objective = P, R, _objective(rng, kind, len(P))
        self.parts = {"allowed": allowed, "terminal": terminal.tolist(), "start": start}
        self.model = fs.MDP(sp.csr_matrix(P.reshape(-1, len(P))) if seed % 2 else P, R, **self.parts)
        self.oracle = Oracle(P, R, **self.parts, **self.objective)
        sizes = [abs(float(r)) for moves in self.oracle.moves for _, r in moves.values() if r]
        self.rtol, self.atol = 1e-7, 1e-7 * float(np.median(sizes or [1]))

    def random_policy(self, mixed):
        """An (S, A) array of probabilities."""
        rng = np.random.default_rng(self.seed)
        table = np.zeros(self.P.shape[:2])
        for chances, allowed in zip(table, self.parts["allowed"], strict=True):
            count = allowed.sum()
            chances[allowed] = (
                _distribution(rng, count, True) if mixed else np.eye(count)[rng.integers(count)]
            )
        return table

    def __repr__(self):
        parts = {name: np.asarray(value).tolist() for name, value in self.parts.items()}
        return f"P={self.P.tolist()}, R={self.R.tolist()}, {parts}, {self.objective}"


def _distribution(rng, size, eighths):
    """On up to three outcomes. With probabilities in eighths, rewards can cancel exactly."""
    chances = np.zeros(size)
    outcomes = rng.permutation(size)[: rng.integers(1, 4)]
    weights = rng.dirichlet(np.ones(len(outcomes)))
    chances[outcomes] = rng.multinomial(8, weights) / 8 if eighths else weights
    return chances


def _transitions(rng, n_states, n_actions, eighths):
    certain, staying = rng.choice([0, 0.5, 1]), rng.choice([0, 0.3])
    P = np.zeros((n_states, n_actions, n_states))
    for s, a in np.ndindex(n_states, n_actions):
        if rng.random() < staying:
            P[s, a, s] = 1
        elif rng.random() < certain:
            P[s, a, rng.integers(n_states)] = 1
        else:
            P[s, a] = _distribution(rng, n_states, eighths)
    if not eighths and rng.random() < 0.3:  # rare events
        P *= 10.0 ** -rng.choice([0, 0, 3, 6], P.shape)
    return P / P.sum(axis=2, keepdims=True)


def _rewards(rng, n_states, n_actions):
    shape = (n_states, n_actions, n_states)[: rng.choice([2, 2, 3])]
    R = rng.integers(-2, 3, shape).astype(float) if rng.random() < 0.5 else rng.normal(size=shape)
    R = [R, R - (R > 1), np.abs(R), -np.abs(R)][rng.integers(4)]
    R[rng.random(shape[:2]) < rng.choice([0, 0.3, 0.7])] = 0
    match rng.integers(8):
        case 0:  # another unit
            R *= 2.0 ** rng.integers(-60, 60)
        case 1:  # widely different scales
            R *= 2.0 ** rng.integers(-14, 14, shape)
        case 2:  # one huge penalty, or prize
            R[rng.integers(n_states), rng.integers(n_actions)] = rng.choice([-1e12, -1e9, 1e9])
    return R


def _objective(rng, kind, n_states):
    goal = {"goal": rng.permutation(n_states)[: 1 + (rng.random() < 0.3)].tolist()}
    discount = {"discount": float(rng.choice([0, 0.3, 0.5, 0.9, 0.9, 0.99, 0.999, 0.9999, 0.999999]))}

    def sometimes(keywords, chance):
        return keywords if rng.random() < chance else {}

    objective = {
        "discounted": discount | sometimes(goal, 0.15),
        "total": {"discount": 1},
        "goal": goal | sometimes({"missed": float(rng.choice([inf, inf, -inf]))}, 0.4),
        "horizon": {"horizon": int(rng.integers(1, 9))} | sometimes(discount, 0.4) | sometimes(goal, 0.15),
        "average": {"average": True},
    }
    return objective[kind] | sometimes({"minimize": True}, 0.4)
