import csv
import json
import runpy
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

import farsighted as fs

EXAMPLE = Path(__file__).resolve().parents[2] / "examples/tiger.py"
Tiger = runpy.run_path(str(EXAMPLE))["Tiger"]


def arrays(seed, size=4, width=3, signs=3):
    rng = np.random.default_rng(seed)

    def chances(*shape):
        weights = rng.random(shape) ** 4 * (rng.random(shape) < 0.7)
        weights[..., 0] += weights.sum(axis=-1) == 0
        return weights / weights.sum(axis=-1, keepdims=True)

    return (
        chances(size, width, size),
        chances(width, size, signs),
        rng.normal(size=(size, width)),
        chances(size),
    )


def brute(P, seen, R, belief, discount, steps):
    if not steps or not belief.any():
        return 0.0
    return max(
        belief @ R[:, a]
        + discount
        * sum(brute(P, seen, R, belief @ P[:, a] * odds, discount, steps - 1) for odds in seen[a].T)
        for a in range(R.shape[1])
    )


def earned(best):
    """The policy graph's exact value, from the linear system on pairs of node and state."""
    model, policy, size = best.model, best.policy, best.model.n_states
    P, seen = model.transitions.toarray().reshape(size, -1, size), model.emissions.toarray()
    blocks = P.transpose(1, 0, 2)[..., None] * seen.reshape(model.n_actions, 1, size, -1)
    chances = blocks[policy.action] * (policy.following >= 0)[:, None, None]
    node, s, t, z = np.nonzero(chances)
    places, count = (node * size + s, policy.following[node, z] * size + t), len(policy) * size
    chain = sparse.csc_array((chances[node, s, t, z], places), shape=(count, count))
    system = sparse.csc_array(sparse.eye(count) - best.objective.factor * chain)
    return model.start @ spsolve(system, model.rewards.T[policy.action].ravel())[:size]


@pytest.mark.parametrize("seed", range(24))
def test_short_horizons_match_the_whole_tree(seed):
    P, seen, R, start = arrays(seed)
    discount, steps, sign, ends = (
        (1, 0.9, 0.5)[seed % 3],
        1 + seed % 4,
        (-1) ** (seed // 4),
        [3] * (seed > 11),
    )
    model = fs.POMDP(P, seen, sign * R, start=start, terminal=ends, minimize=sign < 0)
    best = fs.solve(model, discount=discount, horizon=steps)
    P[ends], R[ends] = 0, 0
    exact = sign * brute(P, seen, R, start, discount, steps)
    assert best.converged and best.lower <= exact <= best.upper
    assert best.value == pytest.approx(exact, abs=1e-7)


@pytest.mark.parametrize("seed", range(16))
def test_the_policy_earns_its_bound_and_no_policy_beats_the_other(seed):
    P, seen, R, start = arrays(seed, signs=2)
    model = fs.POMDP(
        P, seen, R, start=start, discount=(0.5, 0.9, 0.99, 0)[seed % 4], terminal=[3] * (seed > 11)
    )
    rough, close = (fs.solve(model, atol=atol) for atol in (0.3, 1e-3))
    for best in (rough, close):
        assert best.lower <= earned(best) <= min(rough.upper, close.upper)
    assert close.upper - close.lower <= 1.1e-3


def test_the_tiger_counts_to_two():
    best = fs.solve(Tiger(), atol=1e-7)
    assert best.lower <= 19.3713683744 + 1e-9 and 19.3713683744 - 1e-9 <= best.upper < best.lower + 1e-5
    assert len(best.policy) == 5
    assert [best.policy(heard) for heard in ([], ["left"], ["left"] * 2)] == [
        "listen",
        "listen",
        "open-right",
    ]
    run = fs.evaluate(Tiger(), best, episodes=2000)
    assert abs(run.value - best.value) < run.bounds[1] - run.bounds[0] < 4


def test_beliefs_follow_bayes_rule():
    model = fs.from_problem(Tiger())
    belief = model.update(model.update(None, "listen", "left"), "listen", "left")
    assert belief[model.states.index("left")] == pytest.approx(0.85**2 / (0.85**2 + 0.15**2))
    assert model.predict("left", "listen") == pytest.approx({"left": 0.85, "right": 0.15})
    with pytest.raises(fs.ModelError, match="'nothing' is impossible after action 'listen'"):
        model.update(belief, "listen", "nothing")


def test_a_search_that_is_cut_short_keeps_its_bounds(monkeypatch):
    P, seen, R, start = arrays(0, size=30, signs=5)
    model = fs.POMDP(P, seen, R, start=start, discount=0.99)
    timed = [fs.solve(model, seconds=0), fs.solve(model, seconds=5, memory="1 MB")]
    with pytest.raises(fs.Interrupted) as stop:
        fs.solve(model, atol=1e-9, progress=lambda _: signal.raise_signal(signal.SIGINT))
    monkeypatch.setattr("farsighted.verbs.hidden.PATIENCE", 0.05)
    with pytest.raises(fs.NotConverged, match="seconds=") as failure:
        fs.solve(model, atol=1e-9)
    results = [*timed, stop.value.solution, failure.value.solution]
    assert not any(result.converged for result in results) and "memory" in timed[1].notes[0]
    assert max(result.lower for result in results) < min(result.upper for result in results)


def test_trivial_models():
    assert fs.solve(fs.POMDP([[[1]]], [[1]], [0], discount=0.9)).bounds == (0, 0)
    assert fs.solve(fs.POMDP([[[1]]], [[1]], [3], discount=0.9, terminal=[0])).value == 0
    assert fs.solve(fs.POMDP([[[1]]], [[1]], [3], horizon=50)).value == pytest.approx(150)


def test_refusals():
    P, seen, R, _ = arrays(0)
    with pytest.raises(fs.ModelError, match=r"after action 0 has led to state 0 sum to 0\.5"):
        fs.POMDP(P, seen / 2, R)
    with pytest.raises(fs.ModelError, match="O has shape"):
        fs.POMDP(P, seen.transpose(1, 0, 2), R)
    with pytest.raises(fs.ModelError, match="discount below 1 or a horizon"):
        fs.solve(Tiger(), discount=1)
    with pytest.raises(fs.ModelError, match="hidden state"):
        fs.evaluate(Tiger(), lambda s: "listen")

    class Telling(Tiger):
        def actions(self, s):
            return ["listen", f"open-{s}"]

    with pytest.raises(fs.ModelError, match="same actions everywhere"):
        fs.solve(Telling())


def test_a_helper_named_observe_hides_nothing_but_is_pointed_out():
    class Plain(Tiger):
        def observe(self, s):
            return s

    with pytest.warns(UserWarning, match="observe does not take"):
        assert isinstance(fs.from_problem(Plain()), fs.MDP)


def test_a_solution_is_saved(tmp_path):
    best = fs.solve(Tiger())
    fs.save(best, tmp_path / "best.fsz")
    again = fs.load(tmp_path / "best.fsz")
    assert (again.bounds, again.policy.to_dict()) == (best.bounds, best.policy.to_dict())
    assert fs.load_policy(tmp_path / "best.fsz", Tiger())(["right", "right"]) == "open-left"
    fs.save(best.model, tmp_path / "model.fsz")
    assert fs.solve(fs.load(tmp_path / "model.fsz")).bounds == best.bounds


def test_the_command_line(tmp_path, monkeypatch, capsys):
    def run(*words):
        monkeypatch.setattr(sys, "argv", ["farsighted", *map(str, words)])
        with pytest.raises(SystemExit) as end:
            runpy.run_module("farsighted", run_name="__main__")
        return end.value.code, *capsys.readouterr()

    fs.save(fs.from_problem(Tiger()), path := tmp_path / "tiger.pomdp")
    code, out, _ = run("solve", path, "--out", tmp_path / "graph.csv", "--report", tmp_path / "page.html")
    assert not code and "19.37" in out and "open-left" in (tmp_path / "page.html").read_text()
    assert (tmp_path / "graph.csv").read_text().splitlines()[0] == "node,action,observation,next_node"
    assert json.loads(run("solve", EXAMPLE, "--horizon", 3, "--json")[1])["value"] == pytest.approx(2.3098)
    code, _, error = run("explain", path)
    assert code == 2 and "farsighted solve" in error


def test_the_public_files(shared):
    folder = shared / "data/pomdp"
    for row in csv.DictReader((folder / "reference.csv").read_text().splitlines()):
        if not row["h1"]:
            continue
        model = fs.load(folder / row["file"])
        for steps in (1, 2, 3):
            assert fs.solve(model, horizon=steps).value == pytest.approx(float(row[f"h{steps}"]), abs=1e-9), (
                row
            )
        if "converged" in row["sarsop_status"]:
            best = fs.solve(model, atol=1e-3)
            assert (
                best.lower - 1e-4 <= float(row["sarsop_upper"])
                and float(row["sarsop_lower"]) <= best.upper + 1e-4
            )
            assert best.lower <= earned(best) <= best.upper, row
    assert fs.solve(fs.load(folder / "zmdp_test12.mdp")).value == pytest.approx(15.7894736842)
    for name, sign in (("cost", -1), ("forms", 1)):
        best = fs.solve(fs.load(folder / f"synthetic/tiger_{name}.pomdp"))
        assert best.lower <= sign * 19.3713683744 <= best.upper
    with pytest.raises(fs.ModelError, match=r"line \d+: OO"):
        fs.load(folder / "floatreset.v0.pomdp")


def test_the_search_goes_on_where_new_nodes_do_not_help_at_once():
    P, seen, R, start = arrays(0, size=30, signs=5)
    best = fs.solve(fs.POMDP(P, seen, R, start=start, discount=0.99), atol=11, seconds=10)
    assert best.converged
