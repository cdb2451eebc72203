import numpy as np
import pytest

import farsighted as fs
from farsighted.domains import PocketCube

AT_DISTANCE = [1, 9, 54, 321, 1847, 9992, 50136, 227536, 870072, 1887748, 623800, 2644]


def test_the_distance_of_every_position():
    cube = PocketCube()
    best = fs.solve(cube)
    assert np.bincount(-best.values.round().astype(int)).tolist() == AT_DISTANCE
    position, moves = cube.scrambled(cube.scramble), []
    while not cube.terminal(position):
        moves.append(best.policy(position))
        position = cube.turned(position, moves[-1])
    assert len(moves) == -round(best.value) == 11


def test_known_identities():
    cube = PocketCube()
    for moves in ("", "R R R R", "F2 F2", "U, U'", "R U R' U' " * 6, "R U " * 15):
        assert cube.terminal(cube.scrambled(moves))
    assert not cube.terminal(cube.scrambled("R U " * 5))  # in place, but twisted


def test_fewer_moves_reach_fewer_positions():
    assert fs.solve(PocketCube("R'", moves="R")).value == pytest.approx(-1)
    assert fs.solve(PocketCube("R", moves="R")).value == pytest.approx(-3)
    assert fs.solve(PocketCube("F", moves="R")).value == -np.inf
    assert fs.from_problem(PocketCube("R U", moves="R U")).n_states == 29_160
