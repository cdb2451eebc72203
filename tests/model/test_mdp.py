"""Making a model: the forms of its arrays, labels, starts, and what is refused."""

import numpy as np
import pytest
import scipy.sparse as sp

import farsighted as fs

P = np.array([[[0.5, 0.5, 0], [0, 1, 0]], [[1, 0, 0], [0, 0.25, 0.75]], [[0, 0, 1], [0.5, 0, 0.5]]])
R = np.array([[1.0, 2], [3, 4], [5, 6]])
NAMES = {"states": ["new", "worn", "broken"], "actions": ["run", "repair"]}
FORMATS = [sp.csr_matrix, sp.csr_array, sp.csc_array, sp.coo_array, sp.lil_array, sp.dok_array, np.array]


def arrays(model):
    """The dense P and mean R that a model holds."""
    rows, shape = model.rows, (model.n_states, model.n_actions)
    P, R = np.zeros((*shape, model.n_states)), np.zeros(shape)
    where = rows.owners(), model.row_action
    P[where] = sp.csr_array(
        (rows.probability, rows.successor, rows.offsets), (len(where[0]), len(P))
    ).toarray()
    R[where] = rows.reward
    return P.tolist(), R.tolist()


def changed(array, index, value):
    array = array.copy()
    array[index] = value
    return array


@pytest.mark.parametrize("given", [P, P.tolist(), np.asfortranarray(P), P.astype(np.float32)])
def test_dense_forms(given):
    model = fs.MDP(given, R)
    assert arrays(model) == (P.tolist(), R.tolist())
    assert (model.n_states, model.n_actions, model.n_transitions) == (3, 2, 9)


@pytest.mark.parametrize("form", FORMATS)
def test_state_action_rows_with_rewards_per_transition(form):
    rewards = np.arange(18.0).reshape(P.shape)
    model = fs.MDP(form(P.reshape(6, 3)), form(rewards.reshape(6, 3)))
    assert arrays(model) == (P.tolist(), (P * rewards).sum(axis=2).tolist())
    assert model.transition_reward.tolist() == rewards[P > 0].tolist()


def test_rewards_per_state():
    assert arrays(fs.MDP(P, [7, 8, 9]))[1] == [[7, 7], [8, 8], [9, 9]]


def test_repeated_unsorted_and_zero_entries():
    matrix = sp.csr_matrix(([0.25, 0.5, 0.25, 0, 1], [1, 0, 1, 0, 1], [0, 3, 5]))
    model = fs.MDP(matrix, [0, 0])
    assert arrays(model)[0] == [[[0.5, 0.5]], [[0, 1]]]
    assert model.rows.probability.min() > 0


def test_rescaling_leaves_the_callers_array_alone():
    matrix = sp.eye(200_000, format="csr") * 0.999995
    assert (fs.MDP(matrix, np.zeros(200_000)).rows.probability == 1).all()
    assert (matrix.data == 0.999995).all()


def test_what_is_not_allowed_is_not_checked():
    allowed = changed(np.ones((3, 2), bool), (1, 0), False)
    model = fs.MDP(changed(P, (1, 0), np.nan), changed(R, (1, 0), -np.inf), allowed=allowed, **NAMES)
    assert [model.allowed_actions(state) for state in ("new", "worn")] == [["run", "repair"], ["repair"]]
    assert arrays(model) == (changed(P, (1, 0), 0).tolist(), changed(R, (1, 0), 0).tolist())


def test_a_terminal_state_needs_no_rows():
    model = fs.MDP(changed(P, 2, 0), R, terminal=["broken"], **NAMES)
    assert (model.terminal, model.allowed_actions("broken")) == (["broken"], [])


@pytest.mark.parametrize("allowed", [None, np.tile([True, True, False], (150_000, 1))])
def test_large_arrays_are_not_copied(allowed):
    lengths = np.ones(450_000, np.int32) if allowed is None else allowed.ravel()
    offsets = np.append(0, lengths.cumsum())
    matrix = sp.csr_matrix((np.ones(offsets[-1]), np.zeros(offsets[-1], int), offsets), (450_000, 150_000))
    rewards = np.ones((150_000, 3))
    rows = fs.MDP(matrix, rewards, allowed=allowed).rows
    assert np.shares_memory(rows.probability, matrix.data)
    assert np.shares_memory(rows.successor, matrix.indices)
    assert allowed is not None or np.shares_memory(rows.reward, rewards)
    assert matrix.data.flags.writeable and not rows.probability.flags.writeable


def test_small_arrays_may_be_changed_afterwards():
    matrix, rewards = sp.csr_matrix(P.reshape(6, 3)), R.copy()
    model = fs.MDP(matrix, rewards)
    matrix.data[:], matrix.indices[:], rewards[:] = 0, 0, 0
    assert arrays(model) == (P.tolist(), R.tolist())


@pytest.mark.parametrize(
    ("transitions", "rewards", "complaint"),
    [
        (changed(P, (1, 1), [0, 0.25, 0.65]), R, "sum to 0.9, not 1"),
        (changed(P, (1, 1), [0, 0.25, 0.75002]), R, "sum to 1.00002"),
        (changed(P, (1, 1), 0), R, "sum to 0,"),
        (changed(P, (1, 1), [-0.25, 0.5, 0.75]), R, "-0.25"),
        (changed(P, (1, 1, 0), np.inf), R, "inf"),
        (P, changed(R, (1, 1), -np.inf), "allowed="),
        (P, changed(R, (1, 1), 1e200), "finite"),
        (P, changed(np.zeros(P.shape), (1, 1, 2), np.nan), "nan"),
    ],
)
@pytest.mark.parametrize("allowed", [None, [[False, True]] * 3])
def test_a_fault_is_named_by_state_and_action(transitions, rewards, complaint, allowed):
    with pytest.raises(fs.ModelError, match=f"state 'worn', action 'repair'.*{complaint}"):
        fs.MDP(transitions, rewards, allowed=allowed, **NAMES)


def test_a_fault_far_into_a_large_model_is_found():
    matrix = sp.eye(500_000, format="csr")
    matrix.data[-2] = 0.5
    with pytest.raises(fs.ModelError, match="state 499998, action 0"):
        fs.MDP(matrix, np.zeros(500_000))


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({"P": P.transpose(1, 0, 2)}, "from_mdptoolbox"),
        ({"P": P.reshape(6, 3)[:5]}, r"P has shape \(5, 3\)"),
        ({"P": np.zeros((0, 2, 0))}, "P has shape"),
        ({"P": [[[1], [0.5, 0.5]]]}, "rectangular"),
        ({"P": P + 0j}, "real numbers"),
        ({"R": R.T}, r"R has shape \(2, 3\)"),
        ({"R": None}, "R "),
        ({"allowed": [True, True]}, "allowed"),
        ({"allowed": np.full((3, 2), 0.5)}, "allowed"),
        ({"states": ["new", "worn"]}, "2 labels"),
        ({"states": ["new", "worn", "new"]}, "'new' twice"),
        ({"states": [[0], [1], [2]]}, "hashable"),
        ({"actions": ["run"]}, "1 labels"),
        ({"terminal": ["brokn"]}, "Did you mean 'broken'"),
        ({"terminal": [True, False]}, "3 states"),
        ({"start": "wron"}, "Did you mean 'worn'"),
        ({"start": {"new": 0.5}}, "sum to 0.5"),
        ({"start": np.array([1.5, -0.5, 0])}, "'worn'"),
        ({"start": np.array([0.5, 0.5])}, "3 states"),
        ({"start": {"new": "all"}}, "probabilities"),
        ({"discount": 1.1}, "discount"),
        ({"discount": float("nan")}, "discount"),
        ({"horizon": 2.5}, "horizon"),
        ({"average": True, "discount": 0.9}, "cannot be combined"),
    ],
)
def test_bad_arguments(change, complaint):
    with pytest.raises(fs.ModelError, match=complaint):
        fs.MDP(**{"P": P, "R": R} | NAMES | change)


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        (None, [1 / 3] * 3),
        ((0, 1, 0), [0, 0, 1]),  # a tuple is a label, even if it looks like a distribution
        (2, [1, 0, 0]),  # and so is a number
        ({"x": 0.75, 2: 0.25}, [0.25, 0.75, 0]),
        (np.array([0, 1, 0]), [0, 1, 0]),
        (np.full(3, 0.333333), [1 / 3] * 3),
    ],
)
def test_start(start, expected):
    assert fs.MDP(P, R, states=[2, "x", (0, 1, 0)], start=start).start == pytest.approx(expected, rel=1e-15)


@pytest.mark.parametrize("terminal", [0, [0], {0}, np.array([0]), [False, False, True], lambda s: s < 1])
def test_terminal_states_go_by_label(terminal):
    assert fs.MDP(P, R, states=[2, 1, 0], terminal=terminal).rows.terminal.tolist() == [False, False, True]


def test_labels_come_back_as_given():
    model = fs.MDP(P, R, states=np.array([[0, 0], [0, 1], [1, 0]]), actions=iter("ab"))
    assert (list(model.states), list(model.actions)) == ([(0, 0), (0, 1), (1, 0)], ["a", "b"])
    assert model.states.index((1, 0)) == 2 and (1, 1) not in model.states


def test_the_models_objective_is_the_default_and_there_is_no_other():
    model = fs.MDP(P, R, discount=0, minimize=True)
    assert fs.solve(model).values == pytest.approx([1, 3, 5])
    assert fs.solve(model, minimize=False).values == pytest.approx([2, 4, 6])
    with pytest.raises(fs.ModelError, match=r"discount=.*horizon=.*average="):
        fs.solve(fs.MDP(P, R))
