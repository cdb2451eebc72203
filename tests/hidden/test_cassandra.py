import contextlib
import random
import time

import numpy as np
import pytest

import farsighted as fs

HEAD = "discount: 0.9\nvalues: reward\nstates: a b c\nactions: go stay\nobservations: x y\n"
BODY = "T: * identity\nO: * uniform\n"
FULL = f"""{HEAD}start exclude: a  # café
T:* uniform T:stay identity T: go : a reset
T: go : b : * 0 T: go : 1 : c : 1.
O: * 1 0 .5 5e-1 0 1
O: stay : a uniform
R: * : * : * : * - 1
R: go : a : b 4 +8
R: go : b 0 0 0 0 0 - 3
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", **options):
        (path := tmp_path / "m.pomdp").write_bytes(text.encode(encoding))
        return fs.load(path, **options)

    return load


@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\n"), ("cp1252", "\r\n"), ("utf-16", "\r")])
def test_every_form(load, encoding, end):
    model = load(FULL.replace("\n", end), encoding)
    assert np.allclose(model.transitions.toarray()[::2], [[0, 0.5, 0.5], [0, 0, 1], [1 / 3] * 3])
    assert np.array_equal(model.transitions.toarray()[1::2], np.eye(3))
    assert model.emissions.toarray()[:, 0].tolist() == [1, 0.5, 0, 0.5, 0.5, 0]
    assert model.rewards.tolist() == [[2.5, -1], [-3, -1], [-1, -1]]


@pytest.mark.parametrize(
    ("line", "start"),
    [
        ("", [1 / 3] * 3), ("start: uniform", [1 / 3] * 3), ("start: 0 1 0", [0, 1, 0]), ("start: 2", [0, 0, 1]),
        ("start: b", [0, 1, 0]), ("start: a c", [0.5, 0, 0.5]), ("start include: 0 b", [0.5, 0.5, 0]),
    ],
)  # fmt: skip
def test_starts(load, line, start):
    assert load(f"{HEAD}{line}\n{BODY}").start.tolist() == start


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEAD + BODY + "O: go : b .6 .5", "line 8: .*`O: go : b` sum to 1.1"),
        (HEAD + BODY + "T: go : a .333 .333 .333", "line 8: .*renormalize"),
        (HEAD + BODY + "T: goo identity", "line 8: .*Did you mean 'go'"),
        (HEAD + BODY + "T: go : 3 uniform", "line 8: .*0 to 2"),
        (HEAD + BODY + "T: go : a 1 0\nT: go identity", "line 9: expected probability 3 of 3"),
        (HEAD + BODY + "T: go : a 1 0 0 0", "line 8: .*one more"),
        (HEAD + BODY + "T: go : a 2 -1 0", "line 8: a probability cannot be -1"),
        (HEAD + BODY + "R: go : a : a nan 1", "line 8: expected reward 1"),
        (HEAD + BODY + "OO: go", "line 8: OO"),
        (HEAD + "O: * uniform", "no probabilities for `T: go : a`"),
        ("states: a a", "line 1: .*twice"),
        ("", "line 1: the header must give `states:`"),
        ("states: 99999999999 actions: 9", "limit"),
        ("states: 100000 actions: 9\nT: * uniform", "line 2: .*limit"),
        ("states: 100000 actions: 9\nT: 0 1 0", "line 2: expected probability 3 of"),
        (
            "states: 1000 actions: 1 observations: 1000 T: * uniform O: * uniform\nR:*:*:*:0 1",
            "line 2: .*limit",
        ),
    ],
)
def test_errors_name_the_line(load, text, message):
    with pytest.raises(fs.ModelError, match=message):
        load(text)


def test_lenient_forms(load):
    model = load(
        HEAD.replace("discount: 0.9", "").replace("reward", "rewards") + BODY + "T:go:a .333 .333 .333",
        renormalize=True,
    )
    assert np.allclose(model.transitions.toarray()[0], 1 / 3) and model.objective.discount is None


def test_repeated_wildcards_are_cheap(load):
    began = time.process_time()
    model = load("states: 300 actions: 2\n" + "T: * uniform R: * : * : * 1\n" * 5000)
    assert model.n_transitions == 180_000 and time.process_time() - began < 10


def test_random_statements_against_dense_arrays(load):
    rng = np.random.default_rng(0)
    for _ in range(30):
        R, text = np.zeros((2, 3, 3, 2)), HEAD + "T: * uniform O: * .2 .8 .5 .5 1 0\n"
        for _ in range(6):
            slots = [rng.choice(["*", str(rng.integers(n))]) for n in R.shape[: rng.integers(2, 5)]]
            values = rng.integers(-2, 3, R.shape[len(slots) :])
            R[tuple(slice(None) if slot == "*" else int(slot) for slot in slots)] = values
            text += f"R: {' : '.join(slots)} {' '.join(map(str, np.ravel(values)))}\n"
        assert np.allclose(
            load(text).rewards, np.einsum("asto,to->sa", R, [[0.2, 0.8], [0.5, 0.5], [1, 0]]) / 3
        )


def test_damaged_files_load_or_are_refused(load):
    rng, words, loaded = random.Random(0), FULL.replace("# café", "").split(), 0
    extra = ["", "1e999", "9" * 30, "\0", "²", "-", "identity", "reset", "start", "0", "1e", ".", "*"]
    for _ in range(600):
        changed = list(words)
        for _ in range(rng.randint(1, 2)):
            changed[rng.randrange(len(words))] = rng.choice(rng.choice([words, extra]))
        with contextlib.suppress(fs.ModelError):
            assert np.allclose(load(" ".join(changed)).transitions.sum(axis=1), 1)
            loaded += 1
    assert 0 < loaded < 300


def test_what_is_written_reads_back(load, tmp_path):
    model = load(FULL, minimize=True)
    fs.save(model, tmp_path / "m.pomdp.gz")
    fs.save(model.mdp, tmp_path / "m.mdp")
    again, plain = fs.load(tmp_path / "m.pomdp.gz"), fs.load(tmp_path / "m.mdp")
    assert (again.emissions != model.emissions).nnz == 0 and again.observations == ["x", "y"]
    for mdp in (again.mdp, plain):
        assert all(map(np.array_equal, mdp.rows, model.mdp.rows))
        assert (mdp.objective, mdp.states, list(mdp.start)) == (model.objective, model.states, [0, 0.5, 0.5])


def test_losses_are_announced(tmp_path):
    model = fs.POMDP(
        [[[0, 1]], [[0, 1]]], np.eye(2), [1, 5], states=["a b", "T"], terminal=["T"], start="a b"
    )
    with pytest.warns(UserWarning, match="labels of the states.*terminal"):
        fs.save(model, tmp_path / "m.pomdp")
    assert fs.load(tmp_path / "m.pomdp").rewards.tolist() == [[1], [0]]
