import csv
import gzip
import math
import re
import time
from fractions import Fraction

import numpy as np
import pytest
from samples import ring, shop, transitions

import farsighted as fs

TEXT = """// a sample
@type: MDP
@value_type: double
@parameters

@reward_models
fuel time
@nr_states
2
@nr_choices
4
@model
state 0 [0, 2] init
//[x=0]
\taction try [3, 1]
\t\t0 : 0.25
\t\t1 : 0.75
\taction try [1, 5]
\t\t1 : 1
state 1 [0, 0] done "far away"
\taction __NOLABEL__ [0, 0]
\t\t1 : 1
\taction __NOLABEL__ [0, 0]
\t\t0 : 1
"""
EXPECTED = {
    (0, "try", 0): (0.25, 3),
    (0, "try", 1): (0.75, 3),
    (0, "try#2", 1): (1, 7),
    (1, 0, 1): (1, 0),
    (1, 1, 0): (1, 0),
}


@pytest.fixture
def load(tmp_path):
    def load(content, name="a.drn", reward="time", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return fs.load(tmp_path / name, reward=reward, **options)

    return load


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT.replace("\n", "\r\n").rstrip().encode("utf-16"),
        TEXT.replace("\t", "  ").replace(" : ", ":").replace("\n", " \n\n"),
        TEXT.replace("@value_type: double\n", "").replace("@nr_choices\n4\n", ""),
        TEXT.replace("[0, 2] init", "init [0, 2]"),
        TEXT.replace("double", "rational").replace("0.25", "1/4").replace("[0, 2]", "[0, 4/2]"),
    ],
    ids=["clean", "windows", "spaces", "old header", "label first", "rational"],
)
def test_the_forms_of_a_file(load, content):
    model = load(content)
    assert transitions(model) == EXPECTED
    assert {name: list(group) for name, group in model.groups.items()} == {
        "init": [0],
        "done": [1],
        "far away": [1],
    }
    assert list(model.start) == [1, 0] and model.objective.missed == math.inf


def test_objectives(load):
    assert fs.solve(load(TEXT), goal="done", minimize=True).value == pytest.approx(4)
    assert fs.solve(load(TEXT, reward="fuel", terminal="done"), discount=1).value == pytest.approx(4)


def test_a_reward_model_must_be_picked(load):
    for reward, message in ((None, r"\['fuel', 'time'\]. Pick one"), ("tme", "Did you mean 'time'")):
        with pytest.raises(fs.ModelError, match=message):
            load(TEXT, reward=reward)


def test_a_sum_of_rewards_that_rounds_is_allowed_for(load):
    assert not len(load(TEXT).rows.reward_error)
    rows = load(TEXT.replace("[0, 2]", "[0, 0.1]")).rows
    assert 0 < abs(Fraction(rows.reward[0]) - Fraction(0.1) - 1) <= rows.reward_error[0] < 1e-15


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("MDP", "POMDP", "the type POMDP"),
        ("MDP", "Markov Automaton", "the type Markov Automaton"),
        ("@parameters\n", "@parameters\np q", "parametric"),
        ("0.25", "[0.2, 0.3]", "line 16: this is an interval model"),
        ("[0, 2]", "[[0, 1], [2, 3]]", "line 13: this is an interval model"),
        ("state 0", "state 0 {1}", "line 13: the state has an observation"),
        ("state 0", "state 0 !2", "line 13: the state has an exit rate"),
        ("\n2\n", "\n1000000000\n", "with 2 states, but @nr_states is 1,000,000,000"),
        ("\n2\n", "\n99999999999\n", "@nr_states must be"),
        ("\n4\n", "\n5\n", "with 4 choices, but @nr_choices is 5"),
        ("0.25", "0.15", "line 15: the probabilities for state 0, action 'try' sum to 0.9"),
        ("0.25", "1/0", "line 16: '1/0' is not a number"),
        ("0 : 0.25", "2 : 0.25", "line 16: @nr_states is 2"),
        ("0 : 0.25", "18446744073709551616 : 0.25", "line 16: @nr_states is 2"),
        ("0 : 0.25", "-1 : 0.25", "line 16: '-1 : 0.25' is not a state"),
        ("state 1", "state 0", "line 20: state 1 must come next"),
        ("[3, 1]", "[3]", "line 15: there are 1 rewards, not 2"),
        ("\taction try [3, 1]\n", "", "line 15: an action must come here"),
        ("@nr_choices", "@choices", "line 10: '@choices' does not belong"),
    ],
)
def test_a_fault_is_named(load, old, new, message):
    with pytest.raises(fs.ModelError, match=re.escape(message)):
        load(TEXT.replace(old, new))


def test_a_file_cut_off_anywhere_is_refused(load):
    for size in range(len(TEXT) - 1):
        with pytest.raises(fs.ModelError):
            load(TEXT[:size])
    with pytest.raises(fs.ModelError, match="cut off"):
        load(gzip.compress(TEXT.encode())[:-20], "a.drn.gz")


@pytest.mark.parametrize(("name", "filler"), [("a.drn.gz", b"\n"), ("a.drn.gz", b"0"), ("a.csv.gz", b"\n")])
def test_a_gzip_bomb_is_refused_quickly(load, name, filler):
    bomb = gzip.compress(TEXT.encode()) + gzip.compress(filler * 2**22) * 1000
    load(TEXT)  # so that compiling is not timed
    began = time.process_time()
    with pytest.raises(fs.ModelError, match="which is the limit"):
        load(bomb, name, reward=None if "csv" in name else "time")
    assert time.process_time() - began < 3


def test_a_model_of_many_blocks_is_written_and_read_exactly(tmp_path):
    rng = np.random.default_rng(0)
    model = fs.MDP(
        rng.dirichlet(np.ones(200), (200, 3)), rng.normal(size=(200, 3)), start=7, groups={"a": [1, 5]}
    )
    fs.save(model, tmp_path / "a.drn")
    read = fs.load(tmp_path / "a.drn")
    assert transitions(read) == transitions(model)
    assert list(read.groups["a"]) == [1, 5] and read.start[7] == 1
    with open(tmp_path / "a.drn", "a") as file:
        file.write("oops")
    with pytest.raises(fs.ModelError, match=f"line {11 + 200 + 600 + 120_000 + 1}:"):
        fs.load(tmp_path / "a.drn")


def test_writing_says_what_it_leaves_out(tmp_path):
    with pytest.warns(
        UserWarning, match="start probabilities; the states' labels.*terminal.*means.*discount=0.5"
    ):
        fs.save(shop(), tmp_path / "a.drn")
    read = fs.load(tmp_path / "a.drn", terminal="terminal", discount=0.5, minimize=True)
    np.testing.assert_allclose(fs.solve(read).values, fs.solve(shop()).values)
    with pytest.warns(UserWarning, match="the actions' exact labels"):
        fs.save(ring(range(2), ["a b", "a_b"]), tmp_path / "a.drn")
    assert fs.load(tmp_path / "a.drn").n_actions == 2


def test_published_models_have_their_stated_sizes(shared):
    folder = shared / "data" / "drn"
    with open(folder / "reference.csv") as file:
        rows = {row["file"]: row for row in csv.DictReader(file)}
    rows["variants/csma-2-2-rational.drn.gz"] = rows["csma-2-2.drn.gz"]
    for name, row in rows.items():
        model = fs.load(folder / name, reward=row["reward_model"])
        sizes = model.n_states, len(model.rows.reward), model.n_transitions
        assert sizes == (int(row["states"]), int(row["choices"]), int(row["transitions"]))
        assert row["goal_label"] in model.groups
