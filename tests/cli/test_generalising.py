import json
from pathlib import Path

import pytest

import farsighted as fs

KNOWN = """
def rule(car):
    return 1 if car.velocity >= 0 else -1

def height(car):
    return -100 + 500 * abs(car.velocity)

def seen(car):
    return car.position, car.velocity
"""


def test_a_compact_run_is_saved_resumed_and_evaluated(run):
    Path("known.py").write_text(KNOWN)
    learn = (
        "learn mountain-car --values 'tiles(tilings=8)' --features known.py:seen --episode-steps 300 --no-gap"
    )
    run(f"{learn} --rule known.py:rule --trust 1 --steps 3000 --seed 0 --horizon 200 --out car.fsz")
    saved = fs.load("car.fsz")
    assert (type(saved.agent), saved.agent.values.tilings) == (fs.agents.Sarsa, 8)
    assert saved.episodes["steps"].max() < 130  # the rule takes about 120, and chance takes thousands
    assert "features" in run("evaluate mountain-car --policy car.fsz --horizon 200 --episodes 2", 2).err
    done = run(
        "evaluate mountain-car --policy car.fsz --features known.py:seen --horizon 200 --episodes 2 --json"
    )
    assert -200 <= json.loads(done.out)["value"] < -80


def test_the_gap_of_boxes_on_a_finite_problem(run):
    found = json.loads(
        run("learn gridworld --values 'boxes(5)' --steps 20000 --seed 0 --json --out table.csv").out
    )
    assert found["agent"]["values"] == {"name": "Boxes", "bounds": None, "cuts": 5}
    assert found["gap"] == pytest.approx(0, abs=1e-6)  # there is a box for each cell
    assert json.loads(run("evaluate gridworld --policy table.csv --json").out)["value"] == pytest.approx(
        found["value"]
    )


@pytest.mark.parametrize(
    "table",
    [
        'state,action\n"(-0.5, -0.01)",-1\n"Motion(position=-0.5, velocity=0.01)",1\n',
        "Shown on the hill\n\nPosition;Velocity;Action\n-0,5;-0,01;-1\n-0,5;0,01;1\n",
    ],
)
def test_demonstrations_come_from_a_table(run, table):
    """These two make the rule of pushing the way that the car moves."""
    Path("shown.csv").write_text(table)
    run(
        "learn mountain-car --values tiles --demonstrations shown.csv --trust 1 --steps 900 --horizon 300 --out car.fsz"
    )
    assert fs.load("car.fsz").episodes["steps"].max() < 200


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--out policy.csv", "ends in .fsz"),
        ("--values tyles", "--values must be"),
        ("--values 'tiles(tilings=0)'", "tilings must be a whole number from 1"),
        ("--agent dyna-q --values network", "DynaQ cannot use"),
        ("--potential height", "takes a function in a Python file"),
    ],
)
def test_what_cannot_work_is_refused_before_learning(run, flags, message):
    assert message in run(f"learn pole {flags}", 2).err
