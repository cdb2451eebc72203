"""The right answers for tiny models, in rational arithmetic, by trying every deterministic policy.

It shares nothing with the solver. Values are Fractions, or the floats inf and -inf, or None where a sum
does not exist. A policy is a list with one {action: probability} for each state.
"""

import itertools
from fractions import Fraction
from functools import cached_property
from math import inf

import numpy as np


def exact(weights):
    """Floats as exact probabilities, each divided by their sum; those that are zero are left out."""
    given = {key: Fraction(float(weight)) for key, weight in weights if weight}
    total = sum(given.values())
    return {key: weight / total for key, weight in given.items()}


def mean(chances, values):
    """None if one of the values is, or if they include both infinities."""
    unusual = {values[key] for key in chances if values[key] in (None, inf, -inf)}
    if unusual:
        return unusual.pop() if len(unusual) == 1 else None
    return sum((chance * values[key] for key, chance in chances.items()), Fraction(0))


class Chain:
    """A Markov chain, with one {successor: probability} for each state; an empty one ends it."""

    def __init__(self, rows):
        self.rows, self.states = rows, range(len(rows))
        self.reach = [{s, *row} for s, row in enumerate(rows)]
        for via, seen in itertools.product(self.states, self.reach):
            if via in seen:
                seen |= self.reach[via]
        # One state of each recurrent class.
        self.anchors = {min(r) for s, r in enumerate(self.reach) if all(s in self.reach[t] for t in r)}

    def solve(self, rewards, fixed=(), discount=1):
        """x = rewards + discount * P x, but for the `fixed` entries of x. Gauss-Jordan elimination."""
        table = [
            [Fraction(s == t) - (s not in fixed) * discount * row.get(t, 0) for t in self.states]
            + [Fraction(fixed[s] if s in fixed else rewards[s])]
            for s, row in enumerate(self.rows)
        ]
        for s in self.states:  # an M-matrix needs no pivoting
            pivot = table[s] = [x / table[s][s] for x in table[s]]
            for t, row in enumerate(table):
                if t != s and row[s]:
                    table[t] = [x - row[s] * y for x, y in zip(row, pivot, strict=True)]
        return [row[-1] for row in table]

    def until_anchor(self, rewards):
        return self.solve(rewards, dict.fromkeys(self.anchors, 0))

    def rates(self, rewards):
        """Each recurrent class's reward per step: that of a round trip, over its length."""
        earned, taken = self.until_anchor(rewards), self.until_anchor([1] * len(self.rows))
        trips = {a: self.rows[a] for a in self.anchors}
        return {a: (rewards[a] + mean(row, earned)) / (1 + mean(row, taken)) for a, row in trips.items()}

    def gain(self, rewards):
        return self.solve([0] * len(self.rows), self.rates(rewards))

    def bias(self, rewards):
        relative = self.until_anchor([r - g for r, g in zip(rewards, self.gain(rewards), strict=True)])
        return [h - shift for h, shift in zip(relative, self.gain(relative), strict=True)]

    def fates(self, rewards):
        """For each state, what the classes it may end in add up to: 0, inf, -inf, or None if they cancel."""
        sums = {
            a: inf * np.sign(rate) if rate else None if any(rewards[s] for s in self.reach[a]) else 0
            for a, rate in self.rates(rewards).items()
        }
        return [{sums[a] for a in self.anchors & seen} for seen in self.reach]

    def total(self, rewards):
        def add(finite, fates):
            infinite = fates & {inf, -inf}
            if infinite:
                return infinite.pop() if len(infinite) == 1 else None
            return None if None in fates else finite

        return list(map(add, self.until_anchor(rewards), self.fates(rewards)))


class Oracle:
    """Takes dense arrays and the keywords of `fs.MDP` and `fs.solve`.

    All its answers are rewards: multiply them by `sign` to get the user's numbers.
    """

    def __init__(self, P, R, *, allowed, terminal, start, **objective):
        self.states = range(len(P))
        self.start = exact(enumerate(start))
        self.sign = -1 if objective.get("minimize") else 1
        self.discount = Fraction(objective.get("discount", 1))
        self.horizon, self.average = objective.get("horizon"), objective.get("average")
        self.goal = set(objective.get("goal", ()))
        self.missed = None  # what missing the goal is worth, where that matters
        if self.goal and self.discount == 1 and not self.horizon:
            self.missed = self.sign * objective.get("missed", -self.sign * inf)
        self.ends = self.goal | set(terminal)
        R = np.broadcast_to(R.reshape(*P.shape[:2], -1), P.shape)
        self.moves = [{} for _ in P]  # for each state, {action: (successors, mean reward)}
        for s, a in np.argwhere(allowed).tolist():
            if s not in self.ends:
                row = exact(enumerate(P[s, a]))
                self.moves[s][a] = row, self.sign * mean(row, [Fraction(r) for r in R[s, a].tolist()])

    def chain(self, policy):
        """The chain that a policy makes, and its rewards."""
        rows, rewards = [{} for _ in self.states], [Fraction(0) for _ in self.states]
        for s, chances in enumerate(policy):
            for action, chance in exact(chances.items()).items() if self.moves[s] else ():
                row, reward = self.moves[s][action]
                rewards[s] += chance * reward
                for t, probability in row.items():
                    rows[s][t] = rows[s].get(t, 0) + chance * probability
        return Chain(rows), rewards

    def q(self, state, values):
        """Each action's value, given the `values` that follow."""
        ahead = {a: (reward, mean(row, values), row) for a, (row, reward) in self.moves[state].items()}
        return {
            a: self.missed
            if self.missed and any(values[t] == self.missed for t in row)
            else None
            if after is None
            else reward + self.discount * after
            for a, (reward, after, row) in ahead.items()
        }

    def stages(self, policies=None):
        """With a horizon, the values at each step and after the last: of `policies[step]`, or the best."""
        stages = [[Fraction(0) for _ in self.states]]
        for step in reversed(range(self.horizon)):
            values = [Fraction(0) for _ in self.states]
            for s in set(self.states) - self.ends:
                q = self.q(s, stages[0])
                values[s] = mean(exact(policies[step][s].items()), q) if policies else max(q.values())
            stages.insert(0, values)
        return stages

    def evaluate(self, policies):
        """The values of a policy, which is given once for each step; once, without a horizon."""
        return self.stages(policies)[0] if self.horizon else self._values(*self.chain(policies[0]))

    def _values(self, chain, rewards):
        if self.average:
            return chain.gain(rewards)
        if self.discount < 1:
            return chain.solve(rewards, discount=self.discount)
        if not self.missed:
            return chain.total(rewards)
        sums = chain.until_anchor(rewards)
        return [sums[s] if chain.anchors & chain.reach[s] <= self.goal else self.missed for s in self.states]

    @cached_property
    def optimum(self):
        """The best values, or None if the model must be refused."""
        if self.horizon:
            return self.stages()[0]
        choices = itertools.product(*([{a: 1} for a in moves] or [{}] for moves in self.moves))
        chains = list(map(self.chain, choices))
        table = [self._values(*chain) for chain in chains]
        best = [max((v[s] for v in table if v[s] is not None), default=-inf) for s in self.states]
        if self.average or self.discount < 1 or self.missed == inf:
            return best
        futures = [(chain, chain.fates(rewards)) for chain, rewards in chains]
        for (chain, fates), s in itertools.product(futures, self.states):
            if self.missed:  # go round a profitable cycle as often as wished, then make for the goal
                if inf in fates[s] and all(best[t] > -inf for t in chain.reach[s]):
                    best[s] = inf
            elif inf in fates[s] and best[s] == -inf:
                return None  # plus infinity is within reach, but minus infinity cannot be avoided
            elif s in chain.anchors and None in fates[s] and min(best[t] for t in chain.reach[s]) < 0:
                return None  # going round a cycle whose rewards cancel might beat leaving it
        return best

    def visits(self, policies):
        """How often each state is met: the value of being paid 1 for each step spent there."""
        chains = [self.chain(policy)[0] for policy in policies]

        def counts(paid):
            chain, values = chains[0], [0] * len(paid)
            if self.horizon:
                for chain in reversed(chains):
                    ahead = [mean(row, values) for row in chain.rows]
                    values = [now + self.discount * later for now, later in zip(paid, ahead, strict=True)]
                return values
            if self.average:
                return chain.gain(paid)
            if self.discount < 1:
                return chain.solve(paid, discount=self.discount)
            if paid.index(1) in self.ends:
                return chain.solve(paid, {a: paid[a] for a in chain.anchors})
            return chain.total(paid)

        return [mean(self.start, counts([int(s == t) for s in self.states])) for t in self.states]
