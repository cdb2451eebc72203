import json
import runpy
from pathlib import Path

import pytest

import farsighted as fs

FIT = "fit log.csv --state condition --action decision --unit pump"


@pytest.fixture(autouse=True)
def log(folder):
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "pump_log.py"))["write"]("log.csv", 300)


def test_the_recommendation_is_the_true_optimum_and_can_be_used(run):
    done = run(f"{FIT} --average --out policy.csv --model model.csv")
    assert done.out.startswith("The recommended policy saves") and "records whatever drove" in done.out
    assert "185.97" in run("evaluate pumps.csv --average --policy policy.csv").out
    assert fs.solve(fs.load("model.csv"), average=True).value == pytest.approx(186, rel=0.15)
    score = json.loads(run(f"{FIT} --average --policy policy.csv --json").out)
    assert (score["value"], score["robust"]) == pytest.approx((186, 186), rel=0.15)


def test_json_has_the_names_of_the_attributes(run):
    found = json.loads(run(f"{FIT} --discount 0.9 --start worn --json").out)
    better = fs.fit("log.csv", state="condition", action="decision", unit="pump").improve(
        discount=0.9, start="worn"
    )
    assert (found["gain"], tuple(found["interval"])) == (better.gain, better.interval)
    assert found["policy"] == list(map(better.policy, found["states"]))
    assert found["audit"]["used"] == 300 * 51


def test_the_audit_needs_no_objective(run):
    assert "Used 51 of" in run(f"{FIT} --audit --where pump=P7").out
    assert "Used 102 of" in run(f"{FIT} --audit --where pump=P7 --where pump=P8 --period week").out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (FIT, "No objective was given"),
        ("fit log.csv --average", "--state"),
        ("fit absent.csv --average", "absent.csv"),
        (f"{FIT} --average --out log.csv", "would overwrite"),
        (f"{FIT} --average --model log.csv", "would overwrite"),
        (f"{FIT} --average --policy uniform", "does not cover"),
        (f"{FIT} --average --bins condition=3", "not a number"),
    ],
)
def test_bad_input_gets_one_message(run, line, message):
    assert message in run(line, 2).err
