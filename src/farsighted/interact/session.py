"""A learner at work: its memory, the states that it has met, and the record of how it has done."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from farsighted._core.arrays import Floats, Indices
from farsighted._core.errors import ModelError
from farsighted._core.jit import specialised
from farsighted._core.stream import seeded
from farsighted.agents.agent import Agent, Setup
from farsighted.agents.basics import ELAPSED, STEPS
from farsighted.interact import loop
from farsighted.interact.loop import Tally
from farsighted.model.labels import Labels
from farsighted.problem.objective import Objective
from farsighted.represent.store import Store

MAX_STATES = 20_000_000
MAX_ROWS = 500_000_000
EPISODES_KEPT = 100_000
_MARKS = (
    100,
    125,
    160,
    200,
    250,
    320,
    400,
    500,
    640,
    800,
)  # the curve has a point at each, times each power of 10
_SMALL = 200_000  # rows: for more, the curve keeps no counts, and so has no regret until its last point
_ENTRIES_AHEAD = 1 << 16


class Territory(NamedTuple):
    """The states met, in order, and each row's position in `actions`. With a horizon, a state is (label, step)."""

    states: Labels
    actions: Labels
    row_action: Indices


class Point(NamedTuple):
    """One moment of a run."""

    steps: int
    episodes: int
    reward: float
    time: float
    choice: Any  # the learned policy then, for the states met by then; or a predictor's values
    tries: Floats | None


class Session:
    def __init__(self, agent: Agent, objective: Objective, seed: Any, planner: Any) -> None:
        self.agent, self.objective, self.store = agent, objective, Store()
        self.setup = Setup(self.store, objective, planner)
        sequence = np.random.SeedSequence(seed)
        self.seed = int(sequence.entropy)  # type: ignore[arg-type]
        own, self.world_seed, self.start_seed = sequence.spawn(3)
        self.store.arrays["stream"] = seeded(own)
        self.points: list[Point] = []
        self.policy_for: Callable[[int], Sequence[float]] | None = None  # a predictor's chances in a state
        self.prepared = 0 if agent.predicts else 2**62
        self.lanes: list[tuple[Any, Tally]] = []
        self._respond: Any = None
        self.rebuild(1)

    def rebuild(self, lanes: int | None = None) -> None:
        """Make the learners again, on the store's present arrays."""
        store, objective = self.store, self.objective
        records = (
            store.fixed("totals", 2),
            *(store.fixed(name, EPISODES_KEPT) for name in ("lengths", "returns")),
        )
        setups = [self.setup._replace(lane=lane) for lane in range(lanes or len(self.lanes))]
        self.lanes[:] = []
        for setup in setups:
            if fresh := setup.own("place") not in store.arrays:
                store.fixed(setup.own("place"), 3, np.int64)[: loop.LENGTH] = -fresh
            own = store.fixed(setup.own("place"), 3, np.int64), store.fixed(setup.own("earned"), 1)
            self.lanes.append(
                (self.agent.build(setup), Tally(*own, *records, objective.factor, objective.sign))
            )  # type: ignore[call-arg, arg-type]

    @property
    def respond(self) -> Any:
        self._respond = self._respond or specialised(
            loop.respond, *self.lanes[0], 0, 0, 0.0, 0.0, 0.0, 0, 0, 0
        )
        return self._respond

    @property
    def steps(self) -> int:
        return int(self.store.arrays["numbers"][STEPS])

    @property
    def episodes(self) -> int:
        return int(self.store.arrays["totals"][loop.EPISODES])

    def reserve(self, states: int, rows: int) -> None:
        """Room for so many more."""
        wanted = {"state": self.store.size("state") + states, "row": self.store.size("row") + rows}
        if wanted["state"] > MAX_STATES or wanted["row"] > MAX_ROWS:
            raise ModelError(
                f"A table holds at most {MAX_STATES:,} states, with {MAX_ROWS:,} actions among them."
            )
        if any([self.store.reserve(what, size) for what, size in wanted.items()]):
            self.rebuild()

    def add_state(self, actions: int) -> int:
        self.reserve(1, actions)
        state, first = self.store.size("state"), self.store.first
        first[state + 1], self.store.counts[0] = first[state] + actions, state + 1
        return state

    def prepare(self) -> None:
        """Ask a predictor's policy about the states met since it was last asked."""
        first, chances = self.store.first, self.store.arrays.get("policy")
        for state in range(self.prepared, self.store.size("state")):
            if first[state] < first[state + 1]:
                assert self.policy_for is not None and chances is not None
                chances[first[state] : first[state + 1]] = self.policy_for(state)
            self.prepared = state + 1

    def between_steps(self) -> int:
        """Do what is due now, and return how many steps may be taken before this must be called again.

        What is due depends only on the step, so a run is the same however it is broken up.
        """
        steps, store = self.steps, self.store
        mark = _next_mark(self.points[-1].steps if self.points else 0)
        if steps >= mark:
            self.points.append(self.now(store.size("row") <= _SMALL))
            self.check_health()
            mark = _next_mark(steps)
        free = int(min(mark, self.agent.pause(self.setup)) - steps)
        if self.agent.models:
            free = min(free, _ENTRIES_AHEAD)
            if store.reserve("entry", store.size("entry") + free + len(self.lanes)):
                self.rebuild()
        return free

    def check_health(self) -> None:
        states, arrays = self.store.size("state"), self.store.arrays
        if not all(
            np.isfinite(self.store.used(name)).all() for name in ("q", "v", "numbers") if name in arrays
        ):
            raise ModelError("The values have grown beyond all bounds. Try a smaller step size.")
        if self.steps >= 100_000 and np.count_nonzero(self.store.used("visits")) > 0.98 * self.steps:
            raise ModelError(
                f"Of {self.steps:,} steps, nearly all were in a new state ({states:,} in all), so a table learns "
                "nothing. Round any continuous part of the state, and leave out what does not matter."
            )

    def now(self, with_tries: bool = True) -> Point:
        store, totals = self.store, self.store.arrays["totals"]
        learned = store.used("v").copy() if self.agent.predicts else self.choices()
        tries = store.used("tries").copy() if with_tries else None
        return Point(
            self.steps,
            self.episodes,
            float(totals[loop.REWARD]),
            float(store.arrays["numbers"][ELAPSED]),
            learned,
            tries,
        )

    def choices(self) -> Any:
        """Each state's best action among those tried; the first, if none was."""
        first, counts = self.store.used("first")[:-1], np.diff(self.store.used("first"))
        scores = np.where(self.store.used("tries") > 0, self.agent.preferences(self.setup), -np.inf)
        choice, acts = np.zeros(len(counts), np.min_scalar_type(counts.max(initial=0))), counts > 0
        if acts.any():
            tops = np.flatnonzero(
                ~(scores < np.repeat(np.maximum.reduceat(scores, first[acts]), counts[acts]))
            )
            choice[acts] = tops[np.searchsorted(tops, first[acts])] - first[acts]
        return choice


def _next_mark(steps: int) -> int:
    scale = 10 ** max(len(str(steps)) - 3, 0)
    return next((mark * scale for mark in _MARKS if mark * scale > steps), 1000 * scale)


def episode_limit(objective: Objective) -> int:
    """When to start again, unless told: late enough to lose little, yet so that no run is stuck for good."""
    if objective.average or objective.horizon:
        return 2**62
    return 10_000 if objective.factor == 1 else max(100, math.ceil(round(10 / (1 - objective.factor), 6)))
