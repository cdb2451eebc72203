"""Prioritized sweeping (Moore and Atkeson 1993): plan backward from the states whose values have changed most."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from farsighted._core.arrays import Floats, Indices, signed
from farsighted._core.jit import inlined, methods
from farsighted.agents.agent import Agent, Setup
from farsighted.agents.basics import Basics, best, choose, follow_rate, row_of, td_error
from farsighted.agents.experience import Experience, outlook, record
from farsighted.agents.schedules import Schedule
from farsighted.represent.table import Table


class Queue(NamedTuple):
    """A heap of states, from place 1 on."""

    size: Any  # one number
    state: Indices
    place: Indices  # of each state; 0 if it is not waiting
    priority: Floats


@inlined
def _put(queue: Queue, state: int, at: int) -> None:
    """Settle `state` into the heap, starting from the free place `at`."""
    priority = queue.priority[state]
    while at > 1 and queue.priority[queue.state[at >> 1]] < priority:
        queue.state[at] = queue.state[at >> 1]
        queue.place[queue.state[at]], at = at, at >> 1
    while 2 * at <= queue.size[0]:
        child = 2 * at
        child += (
            child < queue.size[0]
            and queue.priority[queue.state[child + 1]] > queue.priority[queue.state[child]]
        )
        if queue.priority[queue.state[child]] <= priority:
            break
        queue.state[at] = queue.state[child]
        queue.place[queue.state[at]], at = at, child
    queue.state[at], queue.place[state] = state, at


@methods
class _Sweeping(NamedTuple):
    basics: Basics
    q: Table
    model: Experience
    worth: Floats  # each state's value, as its predecessors last heard it
    queue: Queue
    planning: int
    threshold: float

    def act(self, state: int) -> int:
        return choose(self.basics, self.q, state)

    def observe(
        self, state: int, action: int, reward: float, after: int, discount: float, time: float
    ) -> None:
        model, queue = self.model, self.queue
        record(model, row_of(self.basics, state, action), state, action, reward, after, discount, time)
        self.back_up(state, action)
        for _ in range(self.planning):
            if queue.size[0] == 0:
                break
            changed, last = signed(queue.state[1]), signed(queue.state[queue.size[0]])
            queue.size[0] -= 1
            _put(queue, last, 1)
            queue.place[changed], self.worth[changed] = 0, best(self.q, changed)
            entry = model.arrivals[changed]
            while entry:
                self.back_up(signed(model.source[entry]), signed(model.action[entry]))
                entry = model.fellow[entry]

    def back_up(self, state: int, action: int) -> None:
        """Set Q to its expected value under the model, and queue the state if its own has moved."""
        model, queue, row = self.model, self.queue, row_of(self.basics, state, action)
        reward, time = model.reward[row] / model.total[row], model.time[row] / model.total[row]
        change = td_error(
            self.basics, reward, time, outlook(model, row, self.worth, np.inf), self.q.value(state, action)
        )
        self.q.adjust(state, action, change)
        follow_rate(self.basics, change / model.counts[1])  # whole backups are too large to count in full
        priority = abs(best(self.q, state) - self.worth[state])
        if priority > self.threshold:
            queue.priority[state] = priority
            queue.size[0] += queue.place[state] == 0
            _put(queue, state, signed(queue.place[state]) if queue.place[state] else queue.size[0])

    def close(self, after: int) -> None:
        pass


@dataclass(frozen=True)
class PrioritizedSweeping(Agent):
    """After each real step, up to `planning` states pass on a change in value that is above `threshold`."""

    epsilon: Schedule = 0.1
    initial: float = 0.0
    _: KW_ONLY
    planning: int = 5
    threshold: float = 1e-6
    temperature: Schedule = 0.0
    bonus: float = 0.0
    rate_step: float = 0.5
    models: ClassVar[bool] = True

    def build(self, setup: Setup) -> _Sweeping:
        store = setup.store
        state, place = (store.per("state", f"queue {name}", np.uint32) for name in ("state", "place"))
        queue = Queue(
            store.fixed("queue size", 1, np.int64), state, place, store.per("state", "queue priority")
        )
        parts = Experience.of(store), store.per("state", "worth", np.float64, self._initial(setup)), queue
        return _Sweeping(
            self._basics(setup),
            self._values(setup),
            *parts,
            int(self._number("planning", 0, 1e6)),
            self._number("threshold"),
        )
