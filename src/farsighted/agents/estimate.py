"""The model that a learner's experience suggests, the doubt about it, and its solution."""

import copy
import math

import numpy as np

from farsighted._core.arrays import Floats, starts
from farsighted.agents.agent import Setup
from farsighted.agents.basics import ELAPSED, STEPS
from farsighted.agents.experience import Experience
from farsighted.model.rows import Rows

_PRIOR = 2.0  # tries for which a row's variance is taken to be the usual one
_IMAGINED = 4  # states among which a drawn row shares its prior, so that the model stays sparse


class Estimate:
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
        time = model.time[:rows] / self.tries
        self._step = setup.objective.factor**time / (1 + self.leak * time)  # each row's usual discount

    def later(self, v: Floats) -> Floats:
        return np.asarray(np.bincount(self._row, self._weight * v[self._successor], len(self.tries)), float)

    def drawn(self, rng: np.random.Generator, prior: float, scale: float) -> "Estimate":
        """A model from the posterior, where each row had `prior` imagined tries before its real ones.

        Those lead to any of the states met, and earn rewards of about `scale`, with heavy tails.
        """
        other, rows, tried = copy.copy(self), len(self.tries), np.flatnonzero(self.tried)
        owner = np.repeat(tried, _IMAGINED)
        real = rng.standard_gamma(self._chance * self.tries[self._row])  # normalised, these are Dirichlet
        imagined = rng.standard_gamma(prior / _IMAGINED, len(owner))
        doubt = np.bincount(owner, imagined, rows)
        total = np.maximum(np.bincount(self._row, real, rows) + doubt, 1e-300)
        anywhere = rng.integers(len(self.first) - 1, size=len(owner), dtype=np.uint32)
        other._row, other._successor = np.append(self._row, owner), np.append(self._successor, anywhere)
        other._chance = np.append(real, imagined) / total[other._row]
        other._weight = other._chance * np.append(self._weight / self._chance, self._step[owner])
        seen = rng.normal(self.reward, np.sqrt(self._variance / self.tries))
        unseen = self.reward[tried].mean() + scale * rng.standard_t(2, rows)
        other.reward = seen + doubt / total * (unseen - seen)
        return other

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
