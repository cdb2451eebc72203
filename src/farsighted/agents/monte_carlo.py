"""Monte Carlo: wait for the end of the episode, and learn from the return that really followed."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from farsighted._core.arrays import Floats
from farsighted._core.jit import inlined, methods
from farsighted.agents.agent import Setup, ValueAgent
from farsighted.agents.basics import (
    ELAPSED,
    REWARD_RATE,
    STEPS,
    Basics,
    choose,
    expected,
    follow_rate,
    row_of,
)
from farsighted.agents.schedules import Decay, Schedule, current

_LONGEST = 100_000  # steps; a longer episode is taken in parts, each ending on the present estimate
_STRETCH = 20  # the same for average reward, where a return gains only noise by going on


class Episode(NamedTuple):
    size: Any  # one number
    state: Any
    action: Any
    reward: Floats
    discount: Floats
    time: Floats
    updates: Floats  # of each value so far
    met: Floats  # the step at which each value's last episode was learned from
    first_visit: bool
    by_action: bool

    @classmethod
    def of(cls, setup: Setup, first_visit: bool, by_action: bool) -> "Episode":
        store, length = setup.store, _STRETCH if setup.objective.average else _LONGEST
        if not setup.tabular:
            # Its states must still be in the ring, which each lane's steps and starts go into.
            length = min(length, setup.compact.ring // (2 * setup.lanes) - 2)
        size = store.fixed(setup.own("episode size"), 1, np.int64)
        state, action = (
            store.fixed(setup.own(f"episode {name}"), length, np.int64) for name in ("state", "action")
        )
        reward, discount, time = (
            store.fixed(setup.own(f"episode {name}"), length) for name in cls._fields[3:6]
        )
        updates, met = (store.per("row" if by_action else "state", name) for name in ("updates", "met"))
        state = state[:length]  # the first lane's was made before there were others
        return cls(size, state, action, reward, discount, time, updates, met, bool(first_visit), by_action)


@inlined
def remember(episode: Episode, state: int, action: int, reward: float, discount: float, time: float) -> bool:
    """True if there is no room for another step."""
    i = episode.size[0]
    episode.state[i], episode.action[i], episode.size[0] = state, action, i + 1
    episode.reward[i], episode.discount[i], episode.time[i] = reward, discount, time
    return i + 1 >= len(episode.state)


@inlined
def _observe_rate(basics: Basics, episode: Episode) -> None:
    """Move the reward rate toward what the stretch earned: the values alone would correct it too slowly."""
    numbers, surplus = basics.numbers, 0.0
    for i in range(episode.size[0]):
        surplus += episode.reward[i] - numbers[REWARD_RATE] * episode.time[i]
    step = current(basics.step_size, numbers[STEPS] - 1, max(numbers[STEPS] / _STRETCH - 1, 0.0))
    numbers[REWARD_RATE] += step * surplus / _STRETCH * numbers[STEPS] / numbers[ELAPSED]


@inlined
def settle(basics: Basics, episode: Episode, values: Any, later: float) -> None:
    """Move each visited value toward its return. `later` values what follows the last step."""
    if basics.rate_step > 0 and basics.numbers[ELAPSED] > 0:
        _observe_rate(basics, episode)
    size, now, rate = episode.size[0], basics.numbers[STEPS], basics.numbers[REWARD_RATE]
    for i in range(size - 1, -1, -1):
        later = episode.reward[i] - rate * episode.time[i] + episode.discount[i] * later
        episode.reward[i] = later
    for i in range(size):
        state, action = episode.state[i], episode.action[i]
        place = row_of(basics, state, action) if episode.by_action else np.uint64(state)
        if not (episode.first_visit and episode.met[place] == now):
            error = episode.reward[i] - values.value(state, action)
            change = current(basics.step_size, now - 1, episode.updates[place]) * error
            values.adjust(state, action, change)
            follow_rate(basics, change / size)  # since a return is charged the rate up to `size` times
            episode.updates[place], episode.met[place] = episode.updates[place] + 1, now
    episode.size[0] = 0


@methods
class _MonteCarlo(NamedTuple):
    basics: Basics
    q: Any
    episode: Episode

    def act(self, state: int) -> int:
        return choose(self.basics, self.q, state)

    def observe(
        self, state: int, action: int, reward: float, after: int, discount: float, time: float
    ) -> None:
        if remember(self.episode, state, action, reward, discount, time):
            self.close(after)

    def close(self, after: int) -> None:
        settle(self.basics, self.episode, self.q, expected(self.basics, self.q, after))


@dataclass(frozen=True)
class MonteCarlo(ValueAgent):
    """On-policy Monte Carlo control. An episode that is cut off ends on the estimate for where it stopped."""

    step_size: Schedule = Decay(power=0.8)
    _: KW_ONLY
    first_visit: bool = False
    recalls: ClassVar[bool] = True

    def build(self, setup: Setup) -> _MonteCarlo:
        return _MonteCarlo(
            self._basics(setup), self._values(setup), Episode.of(setup, self.first_visit, True)
        )
