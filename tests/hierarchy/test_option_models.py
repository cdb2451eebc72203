"""Options' models and plans, against closed forms and against the flat problem's own steps."""

import numpy as np
import pytest

import farsighted as fs
from farsighted.domains import Breakfast, FourRooms


class Corridor(fs.Problem):
    length: int = 6
    moves: float = 0.75
    discount = 0.9

    def start(self, rng):
        return 0

    def terminal(self, s):
        return s == self.length

    def actions(self, s):
        return ["on", "wait"]

    def step(self, s, action, rng):
        return s + (action == "on" and rng.bernoulli(self.moves)), -1


def onward(state):
    return "on"


def test_a_model_has_its_closed_form_however_it_is_nested():
    pair = fs.Option("pair", onward, start=0, ends=2)
    four = fs.Option("four", {0: pair, 2: fs.Option("next", onward, start=2, ends=4)}, start=0)
    model, pace = fs.with_options(Corridor(), [four, fs.Option.to("aimed", 4)]), 0.9 * 0.75 / (1 - 0.9 * 0.25)
    for option, length in (pair, 2), (four, 4), ("aimed", 4):
        reward, transitions, chances, duration = model.option_model(option, 0)
        assert transitions == pytest.approx({length: pace**length}, rel=1e-13)
        assert chances == pytest.approx({length: 1}, rel=1e-13)
        assert (reward, duration) == pytest.approx((-(1 - pace**length) / 0.1, length / 0.75), rel=1e-13)
    assert model.allowed_actions(0) == ["on", "wait", "four", "aimed"]
    assert model.allowed_actions(5) == ["on", "wait"]  # the subgoal is out of reach


def test_a_chance_of_ending_gives_a_geometric_length():
    idle = fs.Option("idle", lambda s: "wait", ends=0.25)
    found = fs.with_options(Corridor(), [idle]).option_model(idle, 3)
    assert (found.duration, found.transitions[3]) == pytest.approx((4, 0.9 * 0.25 / (1 - 0.9 * 0.75)))


def random_case(seed, timed):
    rng, size = np.random.default_rng(seed), 7
    timing = {"wait": rng.choice([-2, 0.5, 1, 3], 14 * size), "flow": rng.random(14 * size)} if timed else {}
    model = fs.MDP.from_rows(
        first=np.arange(size + 1) * 2, offsets=np.arange(15) * size, successor=np.tile(np.arange(size), 14),
        probability=rng.dirichlet(np.ones(size), 14).ravel(), reward=rng.random(14) - 0.3, start=0, **timing,
    )  # fmt: skip
    mixed = fs.Option("mixed", lambda s: {0: 0.3, 1: 0.7}, ends=dict(enumerate(rng.random(size))))
    aimed = fs.Option.to("aimed", [2, 3], using=[0, mixed])
    outer = fs.Option("outer", lambda s: mixed if s in (2, 3) else {aimed: 0.5, 1: 0.5}, ends=0.4)
    return model, [mixed, aimed, outer]


OBJECTIVES = [
    {"discount": 0.9},
    {"goal": 6, "minimize": True},
    {"goal": [5], "discount": 0.5},
    {"average": True},
]


@pytest.mark.parametrize("objective", OBJECTIVES, ids=str)
@pytest.mark.parametrize("timed", [False, True])
def test_plans_are_worth_what_the_flat_steps_earn(timed, objective):
    for seed in range(3):
        flat, options = random_case(seed, timed)
        best = fs.solve(flat, **objective)
        assert fs.solve(fs.with_options(flat, options, **objective)).value == pytest.approx(
            best.value, abs=1e-6
        )
        model = fs.with_options(flat, options, primitives=False, **objective)
        for result in fs.solve(model), fs.evaluate(model, "uniform"):
            low, high = model.evaluate_flat(result).bounds
            assert result.bounds[0] <= high and low <= result.bounds[1] and high - low < 1e-5


def test_a_controller_earns_what_the_model_says():
    flat, options = random_case(0, False)
    model, rng = fs.with_options(flat, options[2:], primitives=False, discount=0.9), np.random.default_rng(0)
    act, moves = model.controller(lambda s: "outer", seed=0), flat.rows.matrix().toarray()
    returns = np.zeros(150)
    for episode in range(len(returns)):
        state = 0
        act.reset()
        for step in range(50):
            row = 2 * state + act(state)
            returns[episode] += 0.9**step * flat.rows.reward[row]
            state = int(np.searchsorted(moves[row].cumsum()[:-1], rng.random()))
    assert act.running[0] == "outer"
    assert abs(returns.mean() - fs.solve(model).value) < 0.03 + 4 * returns.std() / len(returns) ** 0.5


def test_a_subgoal_is_found_beyond_where_its_values_underflow():
    model = fs.with_options(
        Corridor(length=1500), [fs.Option.to("end", 1500, using=["wait", "on"], discount=0.5)]
    )
    assert model.option_model("end", 0).duration == pytest.approx(2000)
    assert fs.solve(model).value == pytest.approx(-10)


class Hurried(FourRooms):
    discount, minimize = 1, True

    def step(self, s, move, rng):
        return super().step(s, move, rng)[0], 1


@pytest.mark.parametrize(
    ("target", "value", "steps"), [((7, 9), 0.083798, 25.8019), ((9, 9), 0.056287, 30.0263)]
)
def test_four_rooms_is_planned_to_the_flat_optimum_in_fewer_sweeps(target, value, steps):
    model = fs.with_options(FourRooms(target))
    assert (model.n_states, model.n_actions) == (104, 4 + 8)
    assert fs.solve(fs.with_options(Hurried(target))).value == pytest.approx(steps, abs=5e-5)
    best = fs.solve(model.flat)
    assert best.value == pytest.approx(value, abs=5e-7)
    planned = fs.solve(model)
    assert (planned.lower <= best.upper).all() and (best.lower <= planned.upper).all()

    def sweeps(of, share):  # a horizon of n is n sweeps of value iteration from zero
        return next(n for n in range(1, 99) if (fs.solve(of, horizon=n).values >= share * best.values).all())

    assert sweeps(model, 0.99) <= 0.6 * sweeps(model.flat, 0.99)
    assert sweeps(model, 1 - 1e-6) <= sweeps(model.flat, 1 - 1e-6) - 10
    assert model.evaluate_flat(planned).value == pytest.approx(value, abs=5e-7)


def test_breakfast_takes_as_many_steps_as_can_be_counted():
    model = fs.with_options(Breakfast(fumble=0), primitives=False)
    steps = sum(2 * 4 * store + 3 for store in (1, 2, 3, 4))  # there and back, open, take and put
    assert fs.solve(model).value == pytest.approx(0.99**steps) == fs.solve(model.flat).value


def circular():
    option = fs.Option("round", lambda s: option)
    return option


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: fs.Option("o", {0: "on", 1: "wait"}), "'o' may never end: it can come to states 0, 1"),
        (circular, "'round' calls 'round'"),
        (lambda: fs.Option("o", lambda s: "jump"), "in state 0, takes 'jump'"),
        (lambda: fs.Option("o", lambda s: 1 / 0), "'o' raised ZeroDivisionError"),
        (lambda: fs.Option("o", {0: {"on": 0.5}}), "must sum to 1"),
        (lambda: fs.Option("o", onward, ends=1.5), "ends gives 1.5"),
        (lambda: fs.Option("o", onward, start=99), "'o', start: there is no state 99"),
        (lambda: fs.Option("o", {0: fs.Option("p", onward, start=1)}), "calls 'p', which cannot start there"),
        (lambda: fs.Option("on", onward), "the name of an action"),
        (lambda: fs.Option("o", "on"), "a function or a dict"),
        (lambda: fs.Option.to("o", 1, start=3), "cannot reach its subgoal"),
        (lambda: fs.Option.to("o", lambda s: False), "holds no state"),
        (lambda: fs.Option.to("o", 1, using=["fly"]), "uses 'fly'"),
        (lambda: fs.Option.to("o", 1, discount=1), "below 1"),
        (lambda: "on", "instances of fs.Option"),
    ],
)
def test_a_bad_option_is_refused(make, message):
    with pytest.raises(fs.ModelError, match=message):
        fs.with_options(Corridor(), [make()])


def test_the_objective_is_built_in():
    model = fs.with_options(Corridor(), [fs.Option("go", onward)])
    assert fs.solve(model, discount=0.9).converged
    for other in {"discount": 0.5}, {"average": True}, {"goal": 3}:
        with pytest.raises(fs.ModelError, match="one objective only"):
            fs.solve(model, **other)
    with pytest.raises(fs.ModelError, match="horizon"):
        fs.with_options(Corridor(), [], horizon=3)
