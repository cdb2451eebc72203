"""What all the domains have in common."""

import dataclasses

import numpy as np
import pytest

import farsighted as fs
from farsighted import domains
from farsighted.compiler.program import Program
from farsighted.problem.sampler import Sampler

SMALL = [
    domains.AccessControl(servers=3),
    domains.Bandit(pulls=4, alpha=(1, 2)),
    domains.Breakfast(spacing=1),
    domains.FourRooms(),
    domains.CarRental(capacity=4, max_move=2),
    domains.ControlledQueue(buffer=5),
    domains.Crawler(positions=4),
    domains.Gridworld(),
    domains.LostSales(lead_time=1),
    domains.LostSales(lead_time=3, cap=5),
    domains.Maze(slip=0.2),
    domains.PocketCube("R2 U2", moves="R2 U2 F2"),
    domains.Racetrack("S..#\nS...\n##.G"),
    domains.RecyclingRobot(),
    domains.RiverSwim(),
]
CONTINUOUS = [domains.MountainCar(), domains.Pole(), domains.Pole("step", spread=0.05), domains.Refinery()]


def name(problem):
    return type(problem).__name__


def test_none_is_left_out():
    assert set(map(name, SMALL + CONTINUOUS)) == set(domains.__all__)


@pytest.mark.parametrize("problem", SMALL, ids=name)
def test_the_compiled_model_is_pythons(problem):
    plain, compiled = (fs.from_problem(problem, compile=choice) for choice in (False, True))
    assert (repr(list(compiled.states)), list(compiled.actions)) == (
        repr(list(plain.states)),
        list(plain.actions),
    )
    for part in ("first", "offsets", "successor", "probability", "reward", "terminal"):
        np.testing.assert_allclose(getattr(compiled.rows, part), getattr(plain.rows, part), rtol=1e-13)
    np.testing.assert_allclose(fs.solve(compiled).values, fs.solve(plain).values, rtol=1e-9)


@pytest.mark.parametrize("problem", SMALL + CONTINUOUS, ids=name)
def test_it_can_be_translated_for_simulation(problem):
    Program(problem, [problem.start(Sampler(0))], (), sampling=True)


@pytest.mark.parametrize("problem", CONTINUOUS, ids=name)
def test_a_continuous_state_is_floats_within_its_bounds(problem):
    rng = Sampler(0)
    state = problem.start(rng)
    for _ in range(2000):
        for part, bounds in zip(state, problem.state_bounds, strict=True):
            assert type(part) is float and (bounds is None or bounds[0] <= part <= bounds[1])
        state = problem.step(state, rng.choice(problem.actions(state)), rng)[0]
        if problem.terminal(state):
            state = problem.start(rng)


@pytest.mark.parametrize("problem", SMALL + CONTINUOUS, ids=name)
def test_nonsense_in_any_parameter_is_refused_by_name(problem):
    for field in dataclasses.fields(problem):
        for nonsense in ("?", float("nan"), float("inf"), True, {}):
            with pytest.raises(fs.ModelError, match=field.name):
                dataclasses.replace(problem, **{field.name: nonsense})


@pytest.mark.parametrize(
    ("domain", "parameter", "value"),
    [
        ("Gridworld", "size", 3),
        ("Gridworld", "size", 5.5),
        ("RecyclingRobot", "stay_low", 1.2),
        ("Maze", "reward", "step"),
        ("Racetrack", "slip", -0.1),
        ("CarRental", "requests", (3, 4, 5)),
        ("AccessControl", "payments", ()),
        ("LostSales", "lead_time", 0),
        ("LostSales", "cap", -1),
        ("ControlledQueue", "service_costs", (0, 6)),
        ("ControlledQueue", "service_rates", (2.0, 2.0, 8.0)),
        ("ControlledQueue", "arrival_rate", 0.0),
        ("PocketCube", "scramble", "L"),
        ("Crawler", "positions", 1),
        ("Pole", "reward", "steps"),
        ("Pole", "pole_mass", 0.0),
        ("MountainCar", "force", -0.001),
        ("Refinery", "lag", 1.5),
    ],
)
def test_a_parameter_out_of_range_is_named_with_its_value(domain, parameter, value):
    with pytest.raises(fs.ModelError, match=f"^{parameter} must be ") as refusal:
        getattr(domains, domain)(**{parameter: value})
    assert str(refusal.value).endswith(f"not {value!r}.")
