"""Learning on boxes, tiles, features and networks. Each new learner takes seconds to compile, so few are used."""

import io
import itertools
import math
import pickle
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from learning_worlds import Ring, Workshop
from pytest import approx

import farsighted as fs
from farsighted.agents import TD, Boxes, Features, FittedQ, MonteCarlo, Network, QLearning, Sarsa, Tiles
from farsighted.domains import LostSales, MountainCar, Pole
from farsighted.problem.objective import Objective
from farsighted.represent.coders import FIRST
from farsighted.verbs.choice import chosen

# Sarsa(values=Tiles(4, 4, 512)), 5,000 steps from seed 0 on MountainCar()
SAVED = Path(__file__).with_name("car.fsz")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.fsz"


def assert_same(run, other):
    """Bit for bit, in the weights and in the record of what was earned."""
    assert run.steps == other.steps
    assert run.episodes.equals(other.episodes)
    for name in [*(run.session.compact.learned or ["q"]), "totals"]:
        assert run.session.store.used(name).any()
        assert run.session.store.used(name).tobytes() == other.session.store.used(name).tobytes()


class Drift(gym.Env):
    """Unbounded observations, written into one array. Going right pays, and is masked out beyond 3."""

    observation_space = spaces.Box(-np.inf, np.inf, (2,), np.float64)
    action_space = spaces.Discrete(2)

    def __init__(self, reuses=True, masks=False):
        self.here, self.reuses, self.masks = np.zeros(2), reuses, masks

    def seen(self):
        return self.here if self.reuses else self.here.copy()

    def info(self):
        return {"action_mask": np.array([1, self.here[0] <= 3], np.int8)} if self.masks else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.here[:], self.steps = self.np_random.normal(size=2), 0
        return self.seen(), self.info()

    def step(self, action):
        assert not (self.masks and action and self.here[0] > 3)
        self.here += action - 0.5, self.np_random.normal()
        self.steps += 1
        return self.seen(), float(action), False, self.steps == 30, self.info()


@pytest.mark.parametrize("decay", [0.0, 0.8])
def test_linear_td_reaches_its_fixed_point(decay):
    rng = np.random.default_rng(3)
    P = 0.9 * np.roll(np.eye(5), 1, 1) + 0.1 * rng.dirichlet(np.ones(5), 5)
    R, F = rng.normal(0, 1, 5), rng.normal(0, 1, (5, 2))
    weighted = F.T * np.linalg.matrix_power(P, 1_000)[0]

    def fixed_point(decay):
        traced = weighted @ np.linalg.inv(np.eye(5) - 0.8 * decay * P)
        return F @ np.linalg.solve(traced @ (np.eye(5) - 0.8 * P) @ F, traced @ R)

    step_size = fs.agents.Decay(0.2, 1, 100, per="step")
    agent = TD(step_size=step_size, trace_decay=decay, values=Features(lambda s: F[s]))
    run = fs.learn(
        fs.MDP(P[:, None], R[:, None]), agent, discount=0.8, steps=20_000, episode_steps=10**6, seed=0
    )
    assert np.abs(fixed_point(0.0) - fixed_point(0.8)).max() > 0.1
    assert list(map(run.value_of, range(5))) == approx(fixed_point(decay), abs=0.03)


def tiler(settings):
    """From a point to its active tiles."""
    learner = fs.Learner(Sarsa(values=settings), [0], discount=0.9)
    learner.act((0.0,) * len(settings.bounds))
    session = learner.run.session

    def tiles(point):
        state, slots = session.enter(point, [0]), session.compact.slots()
        return slots.feature[state * slots.width : (state + 1) * slots.width].tolist()

    return tiles


def test_points_share_tiles_by_how_near_they_are():
    tiles = tiler(Tiles(10, 8, bounds=[(0, 8), (0, 8)]))
    for x, y in np.random.default_rng(0).uniform(0, 6, (50, 2)):
        own = set(tiles((x, y)))
        assert len(own) == 10
        for tenths in (1, 4, 9, 10, 15):
            for other in ((x + tenths / 10, y), (x, y + tenths / 10)):
                assert len(own & set(tiles(other))) == max(10 - tenths, 0)


@pytest.mark.parametrize(("inputs", "across"), [(1, 3_000), (2, 8), (3, 8)])
def test_tiles_seldom_collide(inputs, across):
    tiles = tiler(Tiles(4, across, bounds=[(0, across)] * inputs))
    found = {tile for point in itertools.product(range(across), repeat=inputs) for tile in tiles(point)}
    assert len(found) > 0.95 * 4 * across**inputs


@pytest.mark.parametrize("tiled", [True, False], ids=["replacing on tiles", "accumulating on features"])
def test_sparse_traces_match_dense_ones(tiled):
    def waves(point):
        return [math.cos(5 * point[0]), math.sin(5 * point[0]), float(point[1] > 0.5), float(point[1] <= 0.5)]

    settings = Tiles(4, 3, 1_024, bounds=[(0, 1)] * 2) if tiled else Features(waves)
    tiles = tiler(settings) if tiled else None

    def dense(point):
        return np.bincount(tiles(point), minlength=1_024) if tiled else np.array(waves(point))

    rng = np.random.default_rng(0)
    points = list(map(tuple, rng.uniform(0, 1, (400, 2)).tolist()))
    learner = fs.Learner(Sarsa(0.2, trace_decay=0.7, values=settings), ["on"], discount=0.9)
    weights, trace = np.zeros((2, len(dense(points[0]))))
    for step, (point, after) in enumerate(itertools.pairwise(points)):
        reward, ends, x = point[0] + rng.normal(), step % 90 == 89, dense(point)
        learner.observe(point, "on", reward, after, ends)
        trace = np.maximum(trace, x) if tiled else trace + x
        error = reward + 0.9 * (not ends) * weights @ dense(after) - weights @ x
        weights += 0.2 / (x @ x) * error * trace
        trace *= 0.9 * 0.7 * (not ends)
    run = learner.run
    assert [run.value_of(p) for p in points] == approx([weights @ dense(p) for p in points], abs=0.01)


def test_the_162_boxes():
    session = fs.learn(Pole(), Sarsa(values=Boxes()), steps=1, seed=0).session
    degree = math.pi / 180
    edges = [-0.8, 0.8], [-0.5, 0.5], np.array([-6, -1, 0, 1, 6]) * degree, [-50 * degree, 50 * degree]
    probes = [[np.nextafter(own[0], -9), *own] for own in edges]  # on a threshold is above it
    boxes = [session.enter(point, [-1, 1]) - FIRST for point in itertools.product(*probes)]
    assert boxes == list(range(162))


@pytest.mark.parametrize("agent", [Sarsa(), QLearning()], ids=["Sarsa", "QLearning"])
def test_the_default_tiles_learn_the_mountain_car(agent):
    run = fs.learn(MountainCar(), agent, steps=300_000, seed=0)
    assert isinstance(run.agent.values, Tiles)
    assert run.episodes["steps"][0] > 500
    assert run.episodes["steps"][-200:].mean() < 160
    assert run.gap() is None and run.curve["steps"][-1] == 300_000


def stock(state):
    return [float(sum(state)), float(state[0])]


@pytest.mark.parametrize(
    ("problem", "values"),
    [(MountainCar(), Tiles()), (LostSales(), Tiles(features=stock))],
    ids=["car", "stock"],
)
def test_compiled_and_plain_runs_are_the_same(problem, values):
    settings = {"steps": 3_000, "seed": 1, "episode_steps": 20}  # more episodes than one batch of starts
    assert_same(*(fs.learn(problem, Sarsa(values=values), compile=how, **settings) for how in (True, False)))


def test_a_compact_run_is_judged_exactly():
    problem = LostSales()
    run = fs.learn(problem, Sarsa(values=Tiles(features=stock)), steps=20_000, seed=0, compile=True)
    loss = fs.evaluate(problem, run.policy).value - fs.solve(problem).value
    assert run.gap() == approx(loss, abs=1e-4) == run.curve["gap"][-1]
    assert run.losses()["loss"].sum() == approx(loss, abs=1e-3)
    assert run.to_frame()["action"].to_list() == [run.policy(state) for state in run.states]


class Kitchen(fs.Problem):
    """Each dish is cheapest by its own method."""

    unit: float = 1.0
    minimize = True

    def start(self, rng):
        return rng.choice(["soup", "cake"]), 0

    def actions(self, s):
        return ["boil", "bake"]

    def step(self, s, method, rng):
        cost = 1.0 if (s[0], method) in (("soup", "boil"), ("cake", "bake")) else 3.0
        return (rng.choice(["soup", "cake"]), 1 - s[1]), cost * self.unit


@pytest.mark.parametrize(
    ("problem", "values", "objective"),
    [
        (fs.MDP(np.full((3, 3, 3), 1 / 3), np.eye(3)), "linear", {"discount": 0.8}),
        (Kitchen(), "linear", {"discount": 0.5}),
        (Kitchen(), "tiles", {"horizon": 3}),
        (Kitchen(), "boxes", {"discount": 0.5}),
        (Kitchen(), Network(16), {"discount": 0.5}),
        (Kitchen(1e9), Network(16), {"discount": 0.5}),
        (Workshop(), "tiles", {"average": True}),
    ],
    ids=["a model", "categories", "a horizon", "boxes", "a network", "huge costs", "durations"],
)
def test_small_problems_are_learned(problem, values, objective):
    step_size = fs.agents.Decay(0.3, 0.7, 200, per="step")
    run = fs.learn(problem, Sarsa(step_size, values=values), steps=9_000, seed=0, **objective)
    assert run.gap() < 0.02 * abs(run.optimum.value)
    learned = run.reward_rate if "average" in objective else run.value_of(run.states[0])
    assert learned == approx(run.optimum.values[0], rel=0.25)  # exploring costs a little


@pytest.mark.parametrize("masks", [False, True])
def test_an_environment_may_reuse_its_array(masks):
    runs = [
        fs.learn(Drift(reuses, masks), Sarsa(), discount=0.5, steps=3_000, seed=0) for reuses in (True, False)
    ]
    assert_same(*runs)
    assert runs[0].policy([0.5, 0.0], actions=[0, 1]) == 1
    if masks:
        with pytest.raises(fs.ModelError, match="masks its actions"):
            runs[0].policy([0.5, 0.0])


class Signal(gym.Env):
    """The action that pays is the lamp's number, among other parts of the observation."""

    observation_space = spaces.Dict(
        noise=spaces.Box(0, 1, (2, 2)),
        lamp=spaces.Tuple([spaces.Discrete(3, start=5), spaces.MultiBinary(1)]),
    )
    action_space = spaces.Discrete(3, start=5)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.lamp = int(self.np_random.integers(5, 8))
        return {
            "noise": self.np_random.random((2, 2), np.float32),
            "lamp": (self.lamp, np.ones(1, np.int8)),
        }, {}

    def step(self, action):
        reward = float(action == self.lamp)
        return self.reset()[0], reward, True, False, {}


@pytest.mark.parametrize("mode", [None, *gym.vector.AutoresetMode])
def test_nested_observations(mode):
    env = Signal() if mode is None else gym.vector.SyncVectorEnv([Signal] * 3, autoreset_mode=mode)
    run = fs.learn(env, Sarsa(0.2, 0.5, values="linear"), discount=1, steps=1_500, seed=0)
    for lamp in (5, 6, 7):
        q = run.q({"noise": np.full((2, 2), 0.5), "lamp": (lamp, [1])})
        assert q == approx({action: float(action == lamp) for action in (5, 6, 7)}, abs=0.05)


def test_a_vector_run_goes_on_with_fewer_copies(path):
    wide, narrow = (gym.vector.SyncVectorEnv([Drift] * count) for count in (5, 2))
    run = fs.learn(wide, Sarsa(), discount=0.5, steps=100, seed=0)
    fs.learn(narrow, resume=run, steps=100, checkpoint=path)
    assert fs.load(path).steps == 200


def test_monte_carlo_keeps_no_more_of_an_episode_than_the_ring_holds():
    env = gym.vector.SyncVectorEnv([Drift] * 8)
    session = fs.learn(env, MonteCarlo(), discount=0.5, steps=8, seed=0).session
    assert sum(len(learner.episode.state) for learner, _ in session.lanes) <= session.compact.ring / 2


@pytest.mark.parametrize(
    ("make", "agent", "settings"),
    [
        (MountainCar, Sarsa(), {"compile": True, "episode_steps": 7}),
        (LostSales, Sarsa(values=Tiles(features=stock)), {"compile": True}),
        (Pole, Sarsa(values="boxes"), {}),
        (Pole, MonteCarlo(), {}),
        (Ring, Sarsa(values="tiles"), {}),
        (Kitchen, Sarsa(values=Network(16)), {"horizon": 3}),
        (Drift, Sarsa(), {"discount": 0.5}),
        (lambda: gym.make("CartPole-v1"), FittedQ(replays=1), {"discount": 0.99}),
    ],
    ids=["tiles", "features", "boxes", "episodes", "classes", "a network", "a live environment", "fitted Q"],
)
def test_resuming_changes_nothing(make, agent, settings, path):
    whole, problem = fs.learn(make(), agent, steps=1_200, seed=5, **settings), make()
    run = fs.learn(problem, agent, steps=1, seed=5, **settings)
    for steps in (136, 1_063):
        if isinstance(problem, gym.Env):
            problem.reset()  # the user may do so before saving
        fs.save(run, path)
        others = [
            fs.learn(make(), agent, resume=old, steps=steps, **settings)
            for old in (run, pickle.loads(pickle.dumps(run)))
        ]
        run = fs.learn(problem, agent, resume=path, steps=steps, **settings)
        for other in others:
            assert_same(run, other)
    assert_same(run, whole)
    if isinstance(agent, FittedQ):
        assert path.stat().st_size < 300_000  # a full replay memory is 9 MB


def test_your_own_loop_resumes(path):
    def drive(learner, env, observation, steps):
        for _ in range(steps):
            action = learner.act(observation)
            after, *rest, _ = env.step(action)
            learner.observe(observation, action, rest[0], after, *rest[1:])
            observation = env.reset()[0] if rest[2] else after
        return observation

    whole, first = (fs.Learner(Sarsa(values="tiles"), [0, 1], discount=0.5, seed=0) for _ in range(2))
    env = Drift(reuses=False)
    drive(whole, env, env.reset(seed=0)[0], 500)
    observation = drive(first, env, env.reset(seed=0)[0], 200)
    fs.save(first.run, path)
    drive(second := fs.Learner(None, [0, 1], resume=path), env, observation, 300)
    assert_same(second.run, whole.run)


def test_a_loaded_run_needs_its_features_again(path):
    problem = LostSales()
    run = fs.learn(problem, Sarsa(values=Tiles(features=stock)), steps=2_000, seed=0, checkpoint=path)
    policy, state = fs.load_policy(path, problem, features=stock), run.states[3]
    assert [policy(s) for s in run.states] == [run.policy(s) for s in run.states]
    assert fs.load(path, features=stock).q(state, actions=problem.actions(state)) == run.q(state)
    with pytest.raises(fs.ModelError, match="features="):
        fs.load(path).policy(state, actions=[0])
    with pytest.raises(fs.ModelError, match="Give actions="):
        fs.load(path, features=stock).policy(state)
    with pytest.raises(fs.ModelError, match="give the agent again"):
        fs.learn(problem, resume=path)


def test_a_file_from_an_earlier_release_has_the_same_values():
    """A change to the hashing of tiles would silently scramble every saved run."""
    assert fs.load(SAVED).q((-0.5, 0.01)) == approx({-1: -82.648576, 0: -82.28765, 1: -76.607352})
    assert fs.learn(MountainCar(), resume=SAVED, steps=100).steps == 5_100


@pytest.mark.parametrize(
    "agent",
    [Sarsa(values=Tiles(2, 2)), FittedQ(memory=1_000, replays=1, values=Network(16))],
    ids=["tiles", "fitted Q"],
)
def test_a_damaged_file_is_refused_or_harmless(agent, path):
    problem, damaged = MountainCar(), path.with_name("damaged.fsz")
    fs.learn(problem, agent, steps=50, seed=0, checkpoint=path)
    with zipfile.ZipFile(path) as file:
        members = {name: file.read(name) for name in file.namelist()}
    refused = set()
    for name in [name for name in members if name.endswith(".npy")]:
        array = np.load(io.BytesIO(members[name]))
        fills = [] if array.dtype.kind == "f" else [10**9, -(10**9)]
        for damage in [array[:1], *(np.full(len(array), fill).astype(array.dtype) for fill in fills)]:
            np.save(buffer := io.BytesIO(), damage)
            with zipfile.ZipFile(damaged, "w") as out:
                for member, content in (members | {name: buffer.getvalue()}).items():
                    out.writestr(member, content)
            try:
                run = fs.learn(
                    problem, resume=damaged, steps=9, episode_steps=3, compile=isinstance(agent, Sarsa)
                )
                assert run.policy((-0.5, 0.0)) in (-1, 0, 1)
            except fs.ModelError:
                refused.add(name.removesuffix(".npy"))
    own = (
        {"cell of trace.0", "place of trace.0"}
        if isinstance(agent, Sarsa)
        else {"replay following", "role.0"}
    )
    assert refused >= {"slot feature", "slot menu", "slot size", "place.0", "row_action", "first", *own}


def test_divergence_keeps_the_last_good_weights():
    """Values w and 2w, with only the step from the one to the other ever learned from (Tsitsiklis and Van Roy)."""
    model = fs.MDP(np.array([[[0, 1.0]], [[0, 1.0]]]), np.array([[1.0], [0.0]]), start=0)
    agent = QLearning(0.02, values=Features(lambda s: [s + 1.0]))
    with pytest.raises(fs.Diverged, match="put back to those of step") as caught:
        fs.learn(model, agent, discount=0.99, episode_steps=1, steps=100_000, seed=0)
    run = caught.value.run
    assert 1 < run.value_of(0) < 1_000
    assert run.policy(0) == 0


def test_divergence_in_your_own_loop():
    learner = fs.Learner(QLearning(0.02, values=Features(lambda s: [s])), [0], discount=0.99, seed=0)
    with pytest.raises(fs.Diverged) as caught:
        for _ in range(100_000):
            learner.observe(1.0, 0, 1.0, 2.0, truncated=True)
    assert 1 < caught.value.run.value_of(1.0) < 1_000


def test_fitted_q_goes_back_to_its_last_good_networks():
    """Its targets are clipped, so it takes a spoilt memory to make the fits themselves go wrong."""
    run = fs.learn(Pole(), FittedQ(), steps=500, seed=0, compile=False)
    states = np.random.default_rng(0).normal(0, 0.1, (30, 4)).tolist()
    before = [(run.q(tuple(state)), run.policy(tuple(state))) for state in states]
    run.session.store.arrays["replay inputs"][:] = np.nan
    with pytest.raises(
        fs.Diverged, match=r"FittedQ diverged by step 5\d[1-9].* step 500\..*such as Sarsa\."
    ) as caught:
        fs.learn(Pole(), resume=run, steps=99, compile=False)
    kept = caught.value.run
    assert [(kept.q(tuple(state)), kept.policy(tuple(state))) for state in states] == before


def test_features_must_return_something_and_may_yield_it():
    def learned(features):
        run = fs.learn(Pole(), Sarsa(values=Features(features)), steps=200, seed=0, compile=False)
        return run.q((0.0, 0.0, 0.1, 0.0))

    with pytest.raises(fs.ModelError, match="features gave None in state"):
        learned(lambda state: None)
    assert learned(lambda state: (2 * x for x in state)) == learned(lambda state: [2 * x for x in state])


def test_a_network_that_is_not_a_number_is_put_back():
    run = fs.learn(Pole(), Sarsa(values=Network(16)), steps=500, seed=0)
    before = run.q((0.0,) * 4)
    run.session.store.arrays["q"][:] = np.nan
    with pytest.raises(fs.Diverged, match="those of step 500") as caught:
        fs.learn(Pole(), resume=run, steps=500)
    assert caught.value.run.q((0.0,) * 4) == before
    assert fs.learn(Pole(), resume=caught.value.run, steps=500).policy((0.0,) * 4) in (-1, 1)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (lambda: "tile", "Did you mean 'tiles'"),
        (lambda: Tiles, r"Did you mean Tiles\(\)"),
        (lambda: Tiles(0), "tilings must be"),
        (lambda: Tiles(tiles=(2, 2, 2)), "3 entries, for 2 inputs"),
        (lambda: Tiles(bounds=[(1, 0), None]), "bounds must give"),
        (lambda: Tiles(bounds=[(0, math.nan), None]), "bounds must give"),
        (lambda: Tiles(bounds=[(math.inf, math.inf), None]), "bounds must give"),
        (lambda: Tiles(bounds={"positon": (0, 1)}), "Did you mean 'position'"),
        (lambda: Tiles(memory=2**26), "Use a smaller"),
        (lambda: Boxes([[1, 0], 3]), "numbers that rise"),
        (lambda: Boxes(10_000), "Use fewer cuts"),
        (lambda: Network(()), "number of hidden layers"),
        (lambda: Network(activation="step"), "activation must be"),
        (lambda: Features(3), "must be a function"),
        (lambda: Features(lambda s: []), "from 1 to"),
        (lambda: Features(lambda s: [0.0] * 100_001), "from 1 to"),
        (lambda: Features(lambda s: [1 / 0]), "features raised"),
        (lambda: Features(lambda s: [math.nan]), "must be finite"),
        (lambda: Features(lambda s: [1.0] * (1 + (s.velocity != 0))), "gives 2 inputs"),
        (lambda: Features(lambda s: ["fast" if s.velocity else 0.0]), "not a number"),
    ],
)
def test_bad_settings_and_inputs_are_explained(values, message):
    with pytest.raises(fs.ModelError, match=message):
        fs.learn(MountainCar(), Sarsa(values=values()), steps=10, seed=0)


class Quarters(Kitchen):
    def start(self, rng):
        return 0.25

    def step(self, s, method, rng):
        return (s + rng.choice([0.25, 0.5])) % 3, 1.0


class Wandering(Quarters):
    def step(self, s, method, rng):
        return s + rng.uniform(-1, 1), 1.0


@pytest.mark.parametrize(
    ("problem", "agent", "expected"),
    [
        (Quarters(), None, ("CertaintyEquivalence", str)),
        (Quarters(), Sarsa(), ("Sarsa", str)),
        (Wandering(), None, ("FittedQ", Network)),
        (Pole(), None, ("FittedQ", Network)),
        (Pole(), Sarsa(), ("Sarsa", Tiles)),
        (Pole(), fs.agents.DynaQ(), ("DynaQ", Boxes)),
        (Drift(), None, ("FittedQ", Network)),
        (gym.wrappers.FlattenObservation(Signal()), Sarsa(), ("Sarsa", Network)),
    ],
)
def test_what_is_chosen_where_nothing_is_named(problem, agent, expected):
    agent, _ = chosen(agent, problem, Objective(discount=0.9), None)
    assert (type(agent).__name__, type(agent.values)) == expected
