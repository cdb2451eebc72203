"""Show in exact fractions that no cycle gains. Floats cannot, where the best gain is exactly 0."""

from fractions import Fraction

import numpy as np

from farsighted._core.arrays import Floats, Indices, Mask
from farsighted.model.graph import Graph

_WORK = 2_000_000  # operations on fractions, weighted by their length, before giving up

Equation = tuple[Fraction, dict[int, Fraction]]  # a value is a constant plus shares of other states' values


def exact_potential(graph: Graph, members: Mask, label: Indices, inner: Mask) -> tuple[Floats, Floats] | None:
    """A potential under which no `inner` row has a positive advantage, and those advantages, both rounded.

    It is the best total reward until one anchor state of each component.
    None if there is no such potential, or finding it is too much work.
    """
    rows, states = graph.rows, np.flatnonzero(members)
    budget = [_WORK - 20 * int(np.diff(rows.offsets)[inner].sum())]
    if budget[0] < 0:
        return None
    anchors = np.zeros(len(members), np.bool_)
    anchors[states[np.unique(label[states], return_index=True)[1]]] = True
    equations: dict[int, Equation] = {}
    for row in np.flatnonzero(inner).tolist():
        entries = slice(rows.offsets[row], rows.offsets[row + 1])
        chances = [Fraction(p) for p in rows.probability[entries].tolist()]
        shares: dict[int, Fraction] = {}
        for successor, chance in zip(rows.successor[entries].tolist(), chances, strict=True):
            shares[successor] = shares.get(successor, Fraction(0)) + chance
        mass = sum(chances)
        equations[row] = Fraction(rows.reward[row]), {t: p / mass for t, p in shares.items()}
    _, via, order = graph.attract(anchors, inner)
    policy = {s: int(via[s]) for s in order.tolist() if not anchors[s]}
    while (values := _solve({s: equations[row] for s, row in policy.items()}, budget)) is not None:
        gains = {}
        for row, (reward, shares) in equations.items():
            gains[row] = reward + sum(p * values.get(t, 0) for t, p in shares.items())
            gains[row] -= values.get(int(graph.incoming.owner[row]), 0)
            budget[0] -= len(shares) * _length(gains[row])
        better = {int(graph.incoming.owner[row]): row for row, gain in gains.items() if gain > 0}
        if not better:
            potential = np.zeros(len(members))
            potential[list(values)] = [float(value) for value in values.values()]
            return potential, np.array([float(gain) for gain in gains.values()])
        if any(anchors[s] for s in better):
            return None
        policy.update(better)
    return None


def _length(number: Fraction) -> int:
    return 1 + number.denominator.bit_length() // 128


def _solve(equations: dict[int, Equation], budget: list[int]) -> dict[int, Fraction] | None:
    """Gaussian elimination in the order given. States with no equation are worth 0. None if it never ends."""
    place = {s: i for i, s in enumerate(equations)}
    reduced: dict[int, Equation] = {}
    for state, (constant, given) in equations.items():
        shares = {t: p for t, p in given.items() if t in place}
        while earlier := [t for t in shares if t in reduced]:
            share = shares.pop(pivot := min(earlier, key=place.__getitem__))
            constant += share * reduced[pivot][0]
            for t, p in reduced[pivot][1].items():
                shares[t] = shares.get(t, Fraction(0)) + share * p
            budget[0] -= (1 + len(shares)) * _length(share)
            if budget[0] < 0:
                return None
        if (moving := 1 - shares.pop(state, Fraction(0))) == 0:
            return None
        reduced[state] = constant / moving, {t: p / moving for t, p in shares.items()}
    values: dict[int, Fraction] = {}
    for state, (constant, shares) in reversed(reduced.items()):
        values[state] = constant + sum(p * values[t] for t, p in shares.items())
    return values if budget[0] >= 0 else None
