"""Certainty equivalence: estimate the model, and solve it as if it were true.

To explore, it follows the solution of a hopeful model, in which an action earns a bonus for the doubt about it.
Since rewards far larger than any seen would escape that, a shrinking share of steps seeks only what is little tried.
To recommend, it solves a cautious one, in which the same doubt is a cost. Both scale with the rewards seen.
"""

import math
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from farsighted._core.arrays import Floats, starts
from farsighted._core.jit import inlined, methods
from farsighted.agents.agent import Agent, Setup
from farsighted.agents.basics import ELAPSED, STEPS, Basics, best, choose, row_of
from farsighted.agents.experience import Experience, outlook, record
from farsighted.agents.schedules import Schedule
from farsighted.model.rows import Rows
from farsighted.represent.table import Table

_DUE, _TOP, _LEAK, _SPREAD, _RANGE, _GREED, _ROAMED = range(7)  # what the last plan left: see `pause`
_PRIOR = 2.0  # tries for which a row's variance is taken to be the usual one
_UNSEEN = 0.1  # the share of the values' range that an outcome not yet seen is taken to add, after one try
_ROAMING = 400  # steps for each row tried, after which the share of roaming falls as their square root
_AGAINST_PRIOR = 4.0  # times the caution, for an action that a prior does not favour
_GROWTH = 1.04  # of the experience, between plans


@inlined
def _doubt(spread: Floats, unseen: float, tries: Floats) -> Floats:
    return spread / tries**0.5 + unseen / tries


@methods
class _Certainty(NamedTuple):
    basics: Basics
    hope: Table  # infinite for an action never tried
    model: Experience
    worth: Floats
    spread: Floats  # each row's standard deviation, times the optimism; NaN until a plan has seen it
    plan: Floats

    def act(self, state: int) -> int:
        return choose(self.basics, self.hope, state)

    def observe(
        self, state: int, action: int, reward: float, after: int, discount: float, time: float
    ) -> None:
        """Between plans, one backup at each step keeps the hopes from going stale."""
        model, plan, row = self.model, self.plan, row_of(self.basics, state, action)
        record(model, row, state, action, reward, after, discount, time)
        tries, spread = model.total[row], self.spread[row] if self.spread[row] >= 0 else plan[_SPREAD]
        later = outlook(model, row, self.worth, plan[_TOP]) / (1 + plan[_LEAK] * model.time[row] / tries)
        self.hope.cells[row] = (
            plan[_GREED] * model.reward[row] / tries + _doubt(spread, plan[_RANGE], tries) + later
        )
        self.worth[state] = best(self.hope, state)

    def close(self, after: int) -> None:
        pass


class _Estimate:
    """The model so far, in NumPy. An undiscounted objective is given a `leak` for each mean step's time."""

    def __init__(self, setup: Setup, leak: float) -> None:
        self._setup, store = setup, setup.store
        model, entries = Experience.of(store), slice(1, store.size("entry") + 1)
        self.first, rows = store.used("first"), store.size("row")
        self.tried = model.total[:rows] > 0
        self.tries = np.maximum(model.total[:rows], 1)
        self.reward = model.reward[:rows] / self.tries
        self._variance = np.maximum(model.square[:rows] / self.tries - self.reward**2, 0)
        numbers = store.arrays["numbers"]
        undiscounted = setup.objective.factor == 1 and numbers[ELAPSED] > 0
        self.leak = leak * numbers[STEPS] / numbers[ELAPSED] if undiscounted else 0.0
        self._row = self.first[model.source[entries]] + model.action[entries]
        self._successor = model.successor[entries]
        share = 1 / (self.tries * (1 + self.leak * model.time[:rows] / self.tries))
        self._weight = model.weight[entries] * share[self._row]
        self._chance = model.times[entries] / self.tries[self._row]

    def later(self, v: Floats) -> Floats:
        return np.asarray(np.bincount(self._row, self._weight * v[self._successor], len(self.tries)), float)

    def doubts(self, v: Floats) -> tuple[Floats, float, float]:
        """Under the values `v`: each row's standard deviation, the usual one, and the size of a surprise."""
        later = self.later(v)
        off = self._weight / self._chance * v[self._successor] - later[self._row]
        variance = self._variance + np.bincount(self._row, self._chance * off**2, len(later))
        freedom = self.tries - 1
        usual = float((variance * self.tries)[freedom > 0].sum() / max(freedom.sum(), 1))
        spread = np.sqrt((variance * self.tries + _PRIOR * usual) / (freedom + _PRIOR))
        known = v[self._successor][self._weight > 0]
        size = max(float(np.ptp(known)) if len(known) else 0.0, float(np.abs(self.reward).max())) or 1.0
        return spread, math.sqrt(usual), size

    def solve(self, reward: Floats) -> tuple[Floats, Floats]:
        """The action and state values. A row that was never tried earns its `reward` and ends."""
        size, rows = len(self.first) - 1, np.arange(len(reward), dtype=np.uint32)
        going = np.bincount(self._row, self._weight, len(reward))
        # One discount for all rows, and an extra terminal state for what each loses beyond it.
        discount = min(max(float(going.max()), 0.5), 1 - 1e-9)
        scale = 1 / np.maximum(going, discount)
        owner = np.concatenate([self._row, rows])
        chance = np.concatenate([self._weight * scale[self._row], 1 - going * scale])
        order = np.flatnonzero(chance > 1e-13)
        order = order[np.argsort(owner[order], kind="stable")]
        successor = np.append(self._successor, np.full(len(rows), size, np.uint32))[order]
        offsets, terminal = (
            starts(np.bincount(owner[order], minlength=len(rows))),
            np.append(np.diff(self.first) == 0, True),
        )
        model = Rows.of(
            np.append(self.first, self.first[-1]), offsets, successor, chance[order], reward, (), terminal
        )
        sizes = np.abs(
            reward[self.tried & (reward != 0)]
        )  # an untried row's may be vast, and must not set the scale
        v = self._setup.planner(
            model, discount, 1e-7 * float(np.quantile(sizes, 0.1)) if len(sizes) else 1e-7
        )[:-1]
        return reward + self.later(v), v

    def extremes(self) -> tuple[float, float]:
        """Less and more than any state is worth in this model."""
        going = np.bincount(self._row, self._weight, len(self.tries))
        steps, seen = 1 / max(1 - float(going.max()), 1e-9), self.reward[self.tried]
        return min(float(seen.min()) * steps, float(seen.min())), max(
            float(seen.max()) * steps, float(seen.max())
        )


@dataclass(frozen=True)
class CertaintyEquivalence(Agent):
    """`optimism` and `caution` are in standard errors. Up to a share `roaming` of the steps ignores rewards.

    With all three 0, an action is still tried once.
    """

    epsilon: Schedule = 0.0
    _: KW_ONLY
    optimism: float = 2.0
    caution: float = 0.3
    roaming: float = 0.1
    models: ClassVar[bool] = True
    cautious: ClassVar[bool] = True

    def build(self, setup: Setup) -> _Certainty:
        store = setup.store
        hope, worth = (
            store.per("row", "hope", np.float64, np.inf),
            store.per("state", "worth", np.float64, np.inf),
        )
        spread, plan = store.per("row", "spread", np.float64, np.nan), store.fixed("plan", 7)
        self._number("optimism"), self._number("caution"), self._number("roaming", 0, 1)
        return _Certainty(
            self._basics(setup), Table(store.first, hope), Experience.of(store), worth, spread, plan
        )

    def _plain(self, model: _Estimate) -> Floats:
        """The state values with no bonus, where an action never tried is merely the last resort."""
        low = model.extremes()[0]
        _, v = model.solve(np.where(model.tried, model.reward, low))
        known = np.add.reduceat(np.append(model.tried, False), model.first[:-1]) * np.diff(model.first) > 0
        return np.where(known, v, np.median(v[known]))

    def pause(self, setup: Setup) -> float:
        store = setup.store
        plan, steps = store.arrays["plan"], store.arrays["numbers"][STEPS]
        if not steps < plan[_DUE]:
            plan[_DUE] = max(math.ceil(steps * _GROWTH), steps + 20 + store.size("row") // 20)
            plan[_GREED] = 1
            if steps:
                self._replan(setup, plan, steps)
        return float(plan[_DUE])

    def _replan(self, setup: Setup, plan: Floats, steps: float) -> None:
        store, model = setup.store, _Estimate(setup, 1e-2 if setup.objective.average else 1e-3)
        allowance = self.roaming * min(steps, math.sqrt(_ROAMING * steps * np.count_nonzero(model.tried)))
        if plan[_ROAMED] + plan[_DUE] - steps <= allowance:
            plan[_ROAMED] += plan[_DUE] - steps
            spread, size, plan[_GREED], plan[_SPREAD], plan[_RANGE] = np.zeros(len(model.tries)), 1.0, 0, 0, 1
        else:
            spread, usual, size = model.doubts(self._plain(model))
            spread *= self.optimism
            plan[_SPREAD], plan[_RANGE] = self.optimism * usual, self.optimism * _UNSEEN * size
        model.reward = plan[_GREED] * model.reward + _doubt(spread, plan[_RANGE], model.tries)
        plan[_TOP], plan[_LEAK] = model.extremes()[1] + size, model.leak
        hope, store.used("worth")[:] = model.solve(np.where(model.tried, model.reward, plan[_TOP]))
        store.used("hope")[:], store.used("spread")[:] = np.where(model.tried, hope, np.inf), spread

    def _cautious(self, setup: Setup) -> tuple[_Estimate, Floats]:
        model = _Estimate(setup, 1e-4 if setup.objective.average else 1e-7)
        if not model.tried.any():
            return model, np.zeros(len(model.tried))
        spread, usual, _ = model.doubts(self._plain(model))
        favoured = setup.store.arrays.get("favoured", np.ones(len(spread)))[: len(spread)]
        caution = self.caution * np.where(favoured, 1, _AGAINST_PRIOR)
        model.reward = model.reward - caution * (spread / np.sqrt(model.tries) + usual / model.tries)
        return model, model.solve(np.where(model.tried, model.reward, model.extremes()[0]))[0]

    def preferences(self, setup: Setup) -> Floats:
        return self._cautious(setup)[1]

    def action_values(self, setup: Setup) -> Floats:
        """Those of the estimated model itself; NaN for an action never tried."""
        model = _Estimate(setup, 1e-6 if setup.objective.average else 1e-9)
        if not model.tried.any():
            return np.full(len(model.tried), np.nan)
        v = self._plain(model)
        q = model.reward + model.later(v)
        return np.where(model.tried, q - v[0] * setup.objective.average, np.nan)
