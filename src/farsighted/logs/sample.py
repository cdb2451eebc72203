"""The model that some of a log's steps give, and what it says of a policy."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components

from farsighted._core.arrays import Floats, Integers, Mask, starts
from farsighted._core.errors import ModelError
from farsighted.logs.tally import Tally
from farsighted.model.mdp import MDP
from farsighted.model.policy import Policy
from farsighted.problem.objective import Objective

SOLID = 10  # steps: a set of states that fewer never left may only have been left unlogged
_PRIOR = 3  # steps' worth of weight that a pair's variance gives to its state's, and a state's to that of all


class Question(NamedTuple):
    """`evaluate` is `fs.evaluate`, for a model and its own objective."""

    objective: Objective
    ends: Mask
    start: Floats  # weights
    evaluate: Callable[[MDP, Policy], Any]


class Outlook(NamedTuple):
    """A policy in a sample's model, all as rewards. For average reward, `v` and `q` are relative values."""

    weight: Floats  # of each pair
    result: Any
    value: float
    worth: Floats  # of starting in each state
    v: Floats
    q: Floats
    rate: Floats  # of each state; 0 unless the objective is average reward


def reachable(size: int, source: Integers, target: Integers, roots: Mask) -> Mask:
    first = np.flatnonzero(roots)
    ends = np.append(source, np.full(len(first), size)), np.append(target, first)
    graph = sparse.csr_array((np.ones(len(ends[0]), np.bool_), ends), (size + 1, size + 1))
    found = np.zeros(size + 1, np.bool_)
    found[breadth_first_order(graph, size, return_predecessors=False)] = True
    return found[:-1]


def components(size: int, source: Integers, target: Integers) -> Integers:
    graph = sparse.csr_array((np.ones(len(source), np.bool_), (source, target)), (size, size))
    return connected_components(graph, connection="strong")[1]


class Sample:
    """Arrays are laid out as the tally's, with zeros for what these steps lack.

    A state is `known` if its steps lead on to an end or to states that are well attested. A step into any other
    keeps its reward and is taken to stay put, since to end there, or to loop there for free, would be a gift.
    """

    def __init__(self, tally: Tally, steps: Mask | None, question: Question, solid: int = SOLID) -> None:
        self.tally, self.question = tally, question
        self.steps: Any = slice(None) if steps is None else np.flatnonzero(steps)
        entry, reward, size = tally.entry[self.steps], tally.reward[self.steps], len(tally.entry_pair)
        count = np.bincount(entry, minlength=size) * ~question.ends[tally.entry_state]
        self.mean = np.bincount(entry, reward, size) / np.maximum(count, 1) * (count > 0)
        self._squares = np.bincount(entry, (reward - self.mean[entry]) ** 2, size)
        self.known = self._known(count, solid)
        self.count = count * self.known[tally.entry_state]
        onward = (self.known | question.ends)[tally.entry_successor]
        self.successor = np.where(onward, tally.entry_successor, tally.entry_state)
        self.n = tally.by_pair(self.count)
        self.n_state = tally.by_state(self.n)
        self.practice = self.n / np.maximum(self.n_state, 1)[tally.pair_state]
        self.time = np.ones(size) if tally.entry_duration is None else tally.entry_duration
        self.discount = question.objective.factor**self.time
        self.start = question.start * (self.known | question.ends)

    def _known(self, count: Integers, solid: int) -> Mask:
        tally, used, ends = self.tally, count > 0, self.question.ends
        source, target = tally.entry_state[used], tally.entry_successor[used]
        if not solid:
            return np.bincount(source, minlength=tally.n_states) > 0
        label = components(tally.n_states, source, target)
        inside = np.bincount(label[source], count[used] * (label[source] == label[target]), tally.n_states)
        enough = solid if ends[target].any() else min(solid, max(inside.max(), 1))
        return reachable(tally.n_states, target, source, ends | (inside[label] >= enough)) & ~ends

    def model(self, extra: Floats | None = None) -> MDP:
        """`extra` is added to each pair's rewards. States that are not known count as terminal."""
        tally, used, pairs = self.tally, self.count > 0, self.n > 0
        pair, durations = tally.entry_pair[used], tally.entry_duration
        if not self.start.any():
            raise ModelError(
                "The log says nothing of what follows from its first states: no state in it is met again, and no "
                "episode ends. Use fewer states, with bins=, or name the ends with terminal= or ends=."
            )
        return MDP.from_rows(
            first=starts(tally.by_state(pairs).astype(np.int64)),
            offsets=starts(tally.by_pair(used)[pairs].astype(np.int64)),
            successor=self.successor[used],
            probability=self.count[used] / self.n[pair],
            transition_reward=self.mean[used] + (0 if extra is None else extra[pair]),
            wait=None if durations is None else durations[used],
            flow=None if durations is None else np.zeros(len(pair)),
            row_action=tally.pair_action[pairs],
            states=tally.log.states,
            actions=tally.log.actions,
            start=self.start / self.start.sum(),
            terminal=~self.known,
            objective=self.question.objective,
        )

    @cached_property
    def _model(self) -> MDP:
        return self.model()

    def blended(self, weight: Floats, caution: Any) -> Floats:
        """A policy that these steps can follow. It gives way to practice where its pair is missing, and elsewhere as
        far as `caution` more steps of practice would weigh.
        """
        tally = self.tally
        kept = (
            weight
            * self.n
            / np.maximum(self.n + np.broadcast_to(caution, tally.n_states)[tally.pair_state], 1e-9)
        )
        return kept + np.maximum(1 - tally.by_state(kept), 0)[tally.pair_state].round(12) * self.practice

    def edges(self, weight: Floats) -> tuple[Integers, Integers]:
        used = (self.count > 0) & (weight[self.tally.entry_pair] > 0)
        return self.tally.entry_state[used], self.successor[used]

    def reached(self, weight: Floats) -> Mask:
        return reachable(self.tally.n_states, *self.edges(weight), self.start > 0)

    def forks(self, outlook: Outlook) -> bool:
        """For average reward: whether chance may lead from the start to classes of states with different rates."""
        source, target = self.edges(outlook.weight)
        differ = (
            np.abs(outlook.rate[source] - outlook.rate[target])
            > 1e-6 * np.abs(self.mean).max() / self.time.mean()
        )
        return bool((differ & self.reached(outlook.weight)[source]).any())

    def untrapped(self, weight: Floats) -> Floats:
        """As `blended`, with caution only where a few steps happen to make a loop with no way out."""
        size, caution = self.tally.n_states, np.zeros(self.tally.n_states)
        while True:
            blend = self.blended(weight, caution)
            source, target = self.edges(blend)
            label = components(size, source, target)
            leaves = np.bincount(label[source], label[source] != label[target], size) > 0
            steps = np.bincount(label, self.tally.by_state(self.n * (blend > 0)), size)
            trapped = (~leaves & (steps < SOLID))[label] & self.known & (caution == 0)
            if not trapped.any():
                return blend
            caution[trapped] = 1

    def outlook(self, weight: Floats, extra: Floats | None = None) -> Outlook:
        """`weight` must be one that `blended` gave."""
        tally, objective = self.tally, self.question.objective
        model, sign = self._model if extra is None else self.model(extra), objective.sign
        result = self.question.evaluate(model, Policy(model, ~self.known, weight=weight[self.n > 0]))
        worth = sign * result.values
        v, rate = (sign * result.bias, worth) if objective.average else (worth, np.zeros(len(worth)))
        q = tally.by_pair(self.count * self.returns(v, rate)) / np.maximum(self.n, 1)
        return Outlook(
            weight, result, sign * result.value, worth, v, q + (0 if extra is None else sign * extra), rate
        )

    def returns(self, v: Floats, rate: Floats) -> Floats:
        """Each entry's mean reward, and what follows it. An infinite value counts as a vast one."""
        later = self.discount * np.clip(v, -1e100, 1e100)[self.successor]
        return self.question.objective.sign * self.mean - rate[self.tally.entry_state] * self.time + later

    def occupancy(self, outlook: Outlook) -> Floats:
        """How much a unit more of reward at each step in a state would add to the policy's value."""
        visits = np.where(np.isfinite(outlook.result.visits) & self.known, outlook.result.visits, 0)
        if not self.question.objective.average:
            return visits
        time = self.tally.by_pair(self.count * self.time) / np.maximum(self.n, 1)
        time = self.tally.by_state(outlook.weight * time)
        return np.divide(visits, time, out=np.zeros(len(time)), where=time > 0)

    def variances(self, outlook: Outlook) -> tuple[Floats, Floats]:
        """Of one step's return: for each pair, and for each state, each drawn toward the level above it."""
        tally, q = self.tally, outlook.q
        off = self.returns(outlook.v, outlook.rate) - q[tally.entry_pair]
        squares, freedom = (
            tally.by_pair((self._squares + self.count * off**2) * (self.count > 0)),
            np.maximum(self.n - 1, 0),
        )
        sound = squares < 1e150
        usual = squares[sound].sum() / freedom[sound].sum() if freedom[sound].any() else q[self.n > 0].var()
        by_state = (tally.by_state(squares) + _PRIOR * usual) / (tally.by_state(freedom) + _PRIOR)
        return (squares + _PRIOR * by_state[tally.pair_state]) / (freedom + _PRIOR), by_state
