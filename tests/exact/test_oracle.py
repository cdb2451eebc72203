"""The oracle against answers worked out by hand, and the random models against being too tame."""

from fractions import Fraction
from math import inf

import numpy as np
import pytest
from oracle import Chain, Oracle
from random_models import Case


def oracle(moves, **objective):
    """From one list of (successor, reward) for each state; a state with none is terminal."""
    size = len(moves)
    P, R, allowed = np.zeros((size, 2, size)), np.zeros((size, 2)), np.zeros((size, 2), bool)
    for s, options in enumerate(moves):
        for a, (successor, reward) in enumerate(options):
            P[s, a, successor], R[s, a], allowed[s, a] = 1, reward, True
    terminal = [s for s, options in enumerate(moves) if not options]
    return Oracle(P, R, allowed=allowed, terminal=terminal, start=np.eye(size)[0], **objective)


@pytest.mark.parametrize(
    ("moves", "objective", "expected"),
    [
        ([[(0, 1), (1, 3)], []], {"discount": 0.75}, [4, 0]),
        ([[(0, 1), (1, 3)], []], {"horizon": 3}, [5, 0]),
        ([[(0, 1), (1, 3)], []], {"discount": 1}, [inf, 0]),
        ([[(0, 1), (1, 3)], []], {"discount": 1, "minimize": True}, [-3, 0]),
        ([[(0, 0), (1, -3)], []], {"discount": 1}, [0, 0]),
        ([[(0, 0), (1, -3)], []], {"goal": [1]}, [-3, 0]),
        ([[(0, 0), (1, -3)], []], {"goal": [1], "missed": inf}, [inf, 0]),
        ([[(0, 1), (1, -3)], []], {"goal": [1]}, [inf, 0]),
        ([[(1, 1)], [(0, -1)]], {"discount": 1}, None),
        ([[(1, 1)], [(0, -1), (2, 0)], []], {"discount": 1}, [1, 0, 0]),
        ([[(1, 1)], [(0, -1), (2, -5)], []], {"discount": 1}, None),
        ([[(1, 1)], [(0, -1), (2, -5)], []], {"goal": [2]}, [-4, -5, 0]),
        ([[([1, 2], 0)], [(1, 1)], [(2, -1)]], {"discount": 1}, None),
        ([[([1, 2], 0), (0, 0)], [(1, 1)], [(2, -1)]], {"discount": 1}, [0, inf, -inf]),
        ([[([1, 2], 9)], [(1, 1)], [(3, 1)], [(2, 0)]], {"average": True}, [0.75, 1, 0.5, 0.5]),
    ],
)
def test_optimum(moves, objective, expected):
    assert oracle(moves, **objective).optimum == expected


def test_bias_of_a_periodic_chain():
    assert Chain([{1: 1}, {0: 1}]).bias([1, 0]) == [Fraction(1, 4), Fraction(-1, 4)]


def test_visits_count_the_last_state_once():
    assert oracle([[([0, 1], 0)], []], discount=1).visits([[{0: 1}, {}]]) == [2, 1]


def test_random_models_include_refusals_and_both_infinities():
    optima = [Case("total", seed).oracle.optimum for seed in range(120)]
    assert None in optima
    assert {inf, -inf, 0} < {value for optimum in optima for value in optimum or ()}
