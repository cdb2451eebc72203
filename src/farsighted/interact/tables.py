"""Learn on a finite model, by drawing from its rows."""

from typing import Any, NamedTuple

import numpy as np

from farsighted._core.arrays import Floats, Indices, Mask, frozen, signed, starts, unsigned
from farsighted._core.errors import ModelError
from farsighted._core.jit import inlined, methods
from farsighted._core.stream import uniform
from farsighted.interact.session import Session, Territory
from farsighted.interact.world import World, different_actions, missed_goal
from farsighted.model.mdp import MDP
from farsighted.model.rows import Rows


class Starts(NamedTuple):
    states: Indices
    totals: Floats  # running sums of their probabilities, but for the last

    @classmethod
    def of(cls, states: Any, chances: Floats) -> "Starts":
        if not len(states):
            raise ModelError("Every start state is terminal, so there is nothing to learn.")
        return cls(np.array(states, np.uint32), np.cumsum(chances / chances.sum())[:-1])


@inlined
def draw_start(starts: Starts, u: float) -> int:
    low, size = 0, len(starts.states)
    while size > 1:  # with no branch on u, which no processor could guess
        half = size >> 1
        low, size = low + half * (starts.totals[unsigned(low + half - 1)] <= u), size - half
    return signed(starts.states[low])


@methods
class _Drawn(NamedTuple):
    stream: Any
    starts: Starts
    rows: Rows
    reward: Floats  # for each entry; or empty, as the other two may be
    wait: Floats
    flow: Floats

    def begin(self) -> int:
        return draw_start(self.starts, uniform(self.stream))

    def move(self, state: int, action: int) -> tuple[int, float, float, float]:
        rows, one = self.rows, unsigned(1)
        row = unsigned(rows.first[unsigned(state)] + action)
        entry, last = unsigned(rows.offsets[row]), rows.offsets[row + one] - one
        if entry < last:
            left, k = uniform(self.stream), entry
            while k < last and (
                last - k < 8 or left >= 0
            ):  # a short row is quicker read to its end than guessed at
                left -= rows.probability[k]
                entry, k = entry + unsigned(left >= 0), k + one
        reward = self.reward[entry] if len(self.reward) else rows.reward[row]
        wait, flow = (self.wait[entry], self.flow[entry]) if len(self.wait) else (1.0, 0.0)
        return signed(rows.successor[entry]), reward, wait, flow


class TableWorld(World):
    """Every state counts as met from the start, under its own position."""

    def __init__(self, session: Session, limit: int, model: MDP, ends: Mask, goal: Mask | None) -> None:
        super().__init__(session, limit)
        self._model, self._ends = model, ends
        if session.objective.kind == "goal" and goal is not None and (short := ends & ~goal).any():
            raise missed_goal(model.states[int(short.argmax())])
        first, store = starts(np.diff(model.rows.first) * ~ends), session.store
        if store.size("state") == 0:
            session.reserve(model.n_states, int(first[-1]))
            store.first[: len(first)], store.counts[0] = first, model.n_states
            for state in np.flatnonzero(~ends).tolist() if session.prior else ():
                session.teach(state, *self.describe(state))
        elif not np.array_equal(store.used("first"), first):
            raise ModelError("This run was learned on another problem, with other states or actions.")
        begins = np.flatnonzero((model.start > 0) & ~ends)
        extras = (
            frozen(() if a is None else a, np.float64)
            for a in (model.transition_reward, *(model.timing or (None, None)))
        )
        self._drawn = _Drawn(
            session.stream("world stream", session.world_seed),
            Starts.of(begins, model.start[begins]),
            model.rows,
            *extras,
        )

    def expect(self, steps: float, compile: bool | None) -> None:
        """A predictor's policy is asked only about the states that it can reach."""
        session, rows = self.session, self._model.rows
        if session.prepared >= rows.n_states:
            return
        seen = set(waiting := self._drawn.starts.states.tolist())
        while waiting:
            state = waiting.pop()
            for row in rows.first[state] + np.flatnonzero(session.ask(state)):
                new = set(rows.successor[rows.offsets[row] : rows.offsets[row + 1]].tolist()) - seen
                seen |= new
                waiting += new
        session.prepared = rows.n_states

    def play(self, steps: int, episodes: float) -> None:
        self._interact(self._drawn, steps, episodes)

    def territory(self) -> Territory:
        model = self._model
        acting = np.repeat(~self._ends, np.diff(model.rows.first))
        return Territory(model.states, model.actions, model.row_action[acting])

    def describe(self, state: int) -> tuple[Any, list[Any]]:
        model = self._model
        return model.states[state], [model.action_of(row, state) for row in model.rows_of(state)]

    def actions_of(self, label: Any) -> list[Any]:
        return self._model.allowed_actions(label)

    def resume(self, territory: Territory, progress: dict[str, Any]) -> None:
        if not np.array_equal(territory.row_action, self.territory().row_action):
            raise different_actions(self._model.states[0])
