import numpy as np
import pytest

import farsighted as fs
from farsighted.domains import Maze, Racetrack
from farsighted.domains.racetrack import Car

FOUR_ROOMS = """
    #############
    #S....#.....#
    #.....#.....#
    #...........#
    #.....#.....#
    #.....#.....#
    ##.####.....#
    #.....###G###
    #.....#.....#
    #.....#.....#
    #...........#
    #.....#.....#
    #############
"""


def test_the_dyna_maze_under_both_reward_schemes():
    paid, charged = fs.solve(Maze()), fs.solve(Maze(reward="steps"))
    assert (len(paid.states), paid.model.terminal) == (47, [(0, 8)])
    assert paid.value == paid.value_of((2, 0)) == pytest.approx(0.95**13)
    assert charged.value == pytest.approx(-14)
    assert all(paid.best_actions(cell) == charged.best_actions(cell) for cell in paid.states)


def test_four_rooms_with_slips():
    rooms = fs.solve(Maze(FOUR_ROOMS, reward="steps", slip=1 / 3))
    assert (len(rooms.states), rooms.value) == (104, pytest.approx(-25.8019, abs=5e-5))
    discounted = fs.solve(Maze(FOUR_ROOMS, slip=1 / 3), discount=0.9)
    assert 0.9 * discounted.value == pytest.approx(0.083798, abs=5e-7)


@pytest.mark.parametrize(
    "text",
    [
        "S#G\n.#.\n...",
        "\n\t s#g  \n\t .#.\n\t ...\n\n  ",
        "\ufeffS#G\r\n.#.\r\n...\r\n",
        "  S # G\n  . # .\n  . . .",
    ],
)
def test_a_map_is_read_as_people_type_it(text):
    best = fs.solve(Maze(text, reward="steps"))
    assert (best.value, len(best.states), best.model.terminal) == (pytest.approx(-6), 7, [(0, 2)])


def test_blanks_are_open_in_a_map_without_dots():
    assert fs.solve(Maze("#####\n#S#G\n#\n#####", reward="steps")).value == pytest.approx(-4)


def test_several_starts_and_goals_and_a_goal_out_of_reach():
    assert fs.solve(Maze("GS.S..G", reward="steps")).value == pytest.approx(-2)
    assert fs.solve(Maze("S.#G", reward="steps")).value == -np.inf


@pytest.mark.parametrize("domain", [Maze, Racetrack])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n  S..\n  .x.\n  ..G", "line 3, column 4: 'x' is not a cell"),
        ("S . .\n. . ?\n. . G", "line 2, column 5: '?' is not a cell"),
        ("S..\n. .\n..G", "line 2, column 2: ' ' is not a cell"),
        ("S..\n..\n..G", "line 2, column 3: this row is 2 wide, and the first is 3"),
        ("S..", "has no G"),
        ("..G", "has no S"),
        (" \n", "is empty"),
        (7, "map must be text"),
        (__file__, "To use a file, pass its text"),
    ],
)
def test_a_bad_map_is_refused_at_once(domain, text, message):
    with pytest.raises(fs.ModelError) as refusal:
        domain(text)
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "car", "after"),
    [
        ("S#.\n#..\n..G", Car(0, 0, 1, 1), Car(1, 1, 1, 1)),  # between two corners that touch
        ("S#.\n...\n..G", Car(0, 0, 1, 2), Car(0, 0)),  # through a wall's inside
        ("S.G#", Car(0, 1, 0, 5), Car(0, 2)),  # the finish comes before the wall
        (".S.G", Car(0, 0, 0, -1), Car(0, 1)),  # off the map
    ],
)
def test_a_car_travels_in_a_straight_line(text, car, after):
    assert Racetrack(text).step(car, (0, 0), Steady()) == (after, 1)


class Steady:
    def bernoulli(self, p):
        return False

    def choice(self, items):
        return items[0]


def test_a_straight_track_takes_as_long_as_constant_acceleration():
    assert fs.solve(Racetrack("S" + "." * 9 + "G", slip=0)).value == pytest.approx(4)


@pytest.mark.parametrize(
    ("name", "states", "moves", "without_slips"), [("small", 9274, 13.2661, 10), ("big", 21613, 23.2512, 21)]
)
def test_the_published_tracks(shared, name, states, moves, without_slips):
    text = (shared / "data" / "racetrack" / f"barto-{name}.txt").read_text()
    best = fs.solve(fs.from_problem(Racetrack(text), compile=True))
    assert (np.count_nonzero(~best.ends), best.value) == (states, pytest.approx(moves, abs=5e-5))
    sure = fs.solve(fs.from_problem(Racetrack(text, slip=0), compile=True))
    assert sure.value == pytest.approx(without_slips, abs=1e-5)
