"""Families of models for the benchmarks and tests, each hard for solvers in a different way.

Every family takes `size`, roughly its number of states, and `seed`. Rewards are to be maximised.
"""

import functools
import importlib.util
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial import KDTree

SHARED = Path(__file__).resolve().parents[2] / "shared"


class Model(NamedTuple):
    """Solve it with `fs.solve(fs.MDP(P, R, allowed=allowed), **objective)`.

    At discount 1 no reward is positive, and the last state is absorbing and free.
    """

    P: sp.csr_matrix  # (S*A, S), row s*A + a; the row of an action that is not allowed is empty
    R: np.ndarray  # (S, A)
    allowed: np.ndarray | None  # (S, A); None if every state has every action
    objective: dict


def _model(successor, weight, R, allowed=None, **objective):
    """From (S, A, K) successors and their weights, which need not sum to 1. Arguments are broadcast."""
    shape = np.broadcast_shapes(np.shape(successor), np.shape(weight), (*R.shape, 1))
    n_states, n_actions, width = shape
    weight = np.broadcast_to(weight, shape)
    chance = weight / weight.sum(axis=2, keepdims=True)
    if allowed is not None:
        chance[~allowed], R = 0, np.where(allowed, R, 0.0)
    columns = np.broadcast_to(successor, shape).astype(np.int32).ravel()
    P = sp.csr_matrix(
        (chance.ravel(), columns, np.arange(0, chance.size + 1, width)), (n_states * n_actions, n_states)
    )
    P.sum_duplicates()
    P.eliminate_zeros()
    return Model(P, np.ascontiguousarray(R, np.float64), allowed, objective)


def _lattice(size, dimensions):
    """The (S, D) coordinates of a cube's points, and the (S, 2D) neighbours of each. Edges block."""
    side = max(2, round(size ** (1 / dimensions)))
    points = np.indices((side,) * dimensions).reshape(dimensions, -1).T
    steps = np.concatenate([np.eye(dimensions, dtype=int), -np.eye(dimensions, dtype=int)])
    moved = np.moveaxis(points[:, None] + steps, 2, 0)
    return points / side, np.ravel_multi_index(tuple(moved), (side,) * dimensions, mode="clip")


def _hills(points, rng, waves=6):
    """A smooth random height, from -1 to 1, at points of the unit cube."""
    frequency, phase = rng.normal(0, 9, (points.shape[1], waves)), rng.uniform(0, 2 * math.pi, waves)
    return np.sin(points @ frequency + phase).mean(axis=1)


def shuffled(size=40_000, seed=0):
    """A pendulum to swing up, interpolated on a grid whose states are then numbered at random."""
    side = math.isqrt(size)
    order = np.random.default_rng(seed).permutation(side * side)
    angle, speed = np.divmod(np.argsort(order), side)
    angle, speed = angle[:, None] * 2 * math.pi / side, speed[:, None] * 16 / (side - 1) - 8
    torque = np.linspace(-2, 2, 5)
    faster = np.clip(speed + 0.05 * (15 * np.sin(angle) + 3 * torque), -8, 8)
    i, x = np.divmod((angle + 0.05 * faster) * side / (2 * math.pi), 1)
    j, y = np.divmod((faster + 8) * (side - 1) / 16, 1)
    corners = [(i + a) % side * side + np.minimum(j + b, side - 1) for a in (0, 1) for b in (0, 1)]
    weight = np.stack([a * b for a in (1 - x, x) for b in (1 - y, y)], axis=2)
    R = np.cos(angle) - 0.01 * speed**2 - 0.01 * torque**2
    return _model(order[np.stack(corners, axis=2).astype(int)], weight, R, discount=0.99)


def uneven(size=60_000, seed=0):
    """From 1 to 48 actions a state and 1 to 12 successors an action, with a few very popular states."""
    rng = np.random.default_rng(seed)
    allowed = np.arange(48) < (1 + 6 * rng.pareto(1.5, (size, 1))).astype(int)
    lengths = np.where(allowed, rng.integers(1, 13, allowed.shape), 0).ravel()
    rows = np.repeat(np.arange(allowed.size), lengths)
    successor = rng.permutation(size)[(size * rng.random(len(rows)) ** 3).astype(int)]
    weight = rng.exponential(size=len(rows))
    P = sp.csr_matrix((weight / np.bincount(rows, weight)[rows], (rows, successor)), (allowed.size, size))
    return Model(P, rng.normal(size=allowed.shape) * allowed, allowed, {"discount": 0.98})


def line(size=20_000, seed=0):
    """Slow mixing in one dimension: pay to tilt a random walk over hills."""
    points, neighbours = _lattice(size, 1)
    tilt = np.linspace(-0.1, 0.1, 5)
    weight = np.stack([0.4 + tilt, 0.4 - tilt, np.full(5, 0.2)], axis=1)
    R = _hills(20 * points, np.random.default_rng(seed))[:, None] - 10 * tilt**2
    return _model(np.c_[neighbours, np.arange(size)][:, None], weight, R, discount=0.9995)


def cube(size=33_000, seed=0):
    """Slow mixing in three dimensions, where a sparse LU fills in: drift, or pay to lean one way."""
    points, neighbours = _lattice(size, 3)
    R = _hills(points, np.random.default_rng(seed))[:, None] - 0.05 * (np.arange(7) < 6)
    return _model(neighbours[:, None], 1 + np.eye(7, 6), R, discount=0.998)


def maze(size=40_000, seed=0):
    """A slippery maze with a few loops and a single reward, at its exit. Walls rule actions out."""
    rng = np.random.default_rng(seed)
    _, neighbours = _lattice(size, 2)
    here = np.arange(len(neighbours))[:, None]
    pairs = np.repeat(here.ravel(), 2), neighbours[:, :2].ravel()
    doors = sp.csr_matrix((1 + rng.random(2 * len(here)), pairs))
    doors = minimum_spanning_tree(doors) + (doors > 1.98)
    allowed = ((doors + doors.T)[here, neighbours].toarray() > 0) & (neighbours != here)
    successor = np.where(allowed, neighbours, here)
    successor[-1] = here[-1]
    weight = 0.05 + 0.8 * np.eye(4)
    R = ((successor == here[-1]) & (here != here[-1])) @ weight
    return _model(successor[:, None], weight, 100 * R, allowed, discount=0.999)


def clusters(size=20_000, seed=0):
    """Nearly decomposable: clusters of 200 states that mix fast within, and leak once in 2,000 steps."""
    rng = np.random.default_rng(seed)
    shape = (size, 4, 6)
    cluster = np.arange(size) // 200
    successor = np.minimum(200 * cluster[:, None, None] + rng.integers(0, 200, shape), size - 1)
    successor[..., 0] = rng.integers(0, size, shape[:2])
    weight = rng.dirichlet(np.ones(6), shape[:2])
    weight[..., 0] = rng.uniform(0, 1e-3, shape[:2])
    R = rng.random(shape[:2]) + rng.normal(size=cluster[-1] + 1)[cluster, None]
    return _model(successor, weight, R, discount=0.999)


def dense(size=800, seed=0):
    """Every state can follow every other: wealth that moves by a heavy-tailed shock."""
    wealth, saved = np.linspace(0, 1, size), np.linspace(0.05, 0.95, 12)
    mean = 0.1 + wealth[:, None] * saved * np.random.default_rng(seed).uniform(0.9, 1.1, (size, 1))
    weight = (1 + ((wealth - mean[..., None]) / 0.02) ** 2) ** -2
    return _model(np.arange(size), weight, np.sqrt(0.01 + wealth[:, None] * (1 - saved)), discount=0.99)


def ageing(size=100_000, seed=0):
    """Acyclic: a machine grows a step older each time, wears at random and is repaired, until scrapped."""
    levels = math.isqrt(size // 2)
    size -= size % levels
    age, wear = np.divmod(np.arange(size + 1), levels)
    repair = np.array([0, 2, 8, levels])
    worn = np.minimum(np.maximum(wear[:, None] - repair, 0)[..., None] + np.arange(5), levels - 1)
    price = np.random.default_rng(seed).uniform(0.5, 1.5, age[-1] + 1)[age, None]
    R = price * (1 - wear[:, None] / levels) - 0.1 * np.sqrt(repair)
    R[-1] = 0
    successor = np.minimum((age[:, None, None] + 1) * levels + worn, size)
    return _model(successor, np.array([4.0, 3, 2, 1, 1]), R, discount=0.999)


def roads(size=60_000, seed=0):
    """A stochastic shortest path, at discount 1, between scattered towns. Some turnings are missed."""
    rng = np.random.default_rng(seed)
    points, neighbours = _lattice(size, 2)
    size = len(points)
    points = points + rng.normal(0, 0.5 / math.sqrt(size), points.shape)
    # The lattice's own roads keep every town connected.
    towns = np.c_[neighbours, KDTree(points).query(points, 4)[1][:, 1:]]
    length = np.linalg.norm(points[towns] - points[:, None], axis=2) * math.sqrt(size)
    R = -(0.1 + length) * np.exp(2 * _hills(points, rng))[:, None]
    successor = np.stack([towns, rng.permuted(towns, axis=1), rng.permuted(towns, axis=1)], axis=2)
    successor[-1], R[-1] = size - 1, 0
    weight = np.stack([np.ones(towns.shape), *rng.uniform(0, 0.4, (2, *towns.shape))], axis=2)
    return _model(successor, weight, R, discount=1.0)


def server(size=9_000, seed=0):
    """Average reward: one server shares its time among three finite queues with unequal holding costs."""
    rng = np.random.default_rng(seed)
    points, neighbours = _lattice(size, 3)
    arrival, service = rng.uniform(0.1, 0.14, 3), np.diag(rng.uniform(0.4, 0.5, 3))
    weight = np.c_[np.tile(arrival, (3, 1)), service, 1 - arrival.sum() - service.sum(axis=1)]
    R = np.repeat(-(points**2 @ [[10.0], [20.0], [30.0]]), 3, axis=1) - [0.0, 0.1, 0.2]
    return _model(np.c_[neighbours, np.arange(len(points))][:, None], weight, R, average=True)


FAMILIES = {
    f.__name__: f for f in (shuffled, uneven, line, cube, maze, clusters, dense, ageing, roads, server)
}


@functools.cache
def baselines():
    """The baseline models by name, as functions of nothing; none if their file is not beside the checkout."""
    path = SHARED / "baselines" / "solver_models.py"
    if not path.is_file():
        return {}
    spec = importlib.util.spec_from_file_location(path.stem, path)
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))

    def build(make, discount):
        return Model(*make(), None, {"discount": discount})

    return {name: functools.partial(build, *case) for name, case in module.CASES.items()}
