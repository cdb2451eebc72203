"""A POMDP and its objective as the kernels take them, and the beliefs that may follow a belief."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from farsighted._core.arrays import EPSILON, Floats, Indices, Integers
from farsighted._core.errors import ModelError
from farsighted._core.jit import outlined
from farsighted.model.mdp import ends_of
from farsighted.model.pomdp import POMDP
from farsighted.problem.objective import Objective

MAX_OUTCOMES = 20_000_000  # of (state, action, next state, observation), over all the steps of a horizon
SLIVER = 2.0**-42  # a share of a probability that may be lost, and is allowed for


class Laws(NamedTuple):
    """Rewards are maximised, and a transition that ends the episode is left out.

    With a horizon there is a copy of the states for each step, the last step's first, so one solver does for both.
    """

    moves: Indices  # row s*A + a owns moves[row] .. moves[row + 1] of `after` and `chance`
    after: Indices
    chance: Floats
    sights: Indices  # row a*S + t owns sights[row] .. sights[row + 1] of `sight` and `odds`
    sight: Indices
    odds: Floats
    reward: Floats  # (S, A)
    discount: float
    n_observations: int


class Posed(NamedTuple):
    laws: Laws
    start: Floats  # it lacks the chance that the episode is over before it begins
    reach: float  # at least the discounted number of steps
    largest: float  # no value is larger in size
    rounding: float  # at least what rounding can do to a value over all the steps
    widest: int  # the most pairs of next state and observation that can follow one action


def check_objective(objective: Objective) -> None:
    if objective.kind not in ("discounted", "horizon"):
        raise ModelError(
            "With hidden state, give a discount below 1 or a horizon: no other sum can be bounded."
        )


def pose(model: POMDP, objective: Objective) -> Posed:
    check_objective(objective)
    size, width, steps = model.n_states, model.n_actions, objective.horizon or 1
    going = ~ends_of(model.mdp, objective)
    entries = model.transitions.tocoo()
    kept = going[entries.row // width] & going[entries.col]
    row, column = entries.row[kept].astype(np.int64), entries.col[kept]
    moves = sparse.csr_array((entries.data[kept], (row, column)), shape=entries.shape)
    seen, counts = model.emissions, np.diff(model.emissions.indptr)
    outcomes = max(int(counts[row % width * size + column].sum()), seen.nnz, size * width) * steps
    if outcomes > MAX_OUTCOMES:
        raise ModelError(
            f"This POMDP has {outcomes:,} combinations of state, action, next state and observation"
            f"{' over its horizon' * (steps > 1)}, and the limit for solving is {MAX_OUTCOMES:,}."
        )
    reward, start = objective.sign * model.rewards * going[:, None], model.start * going
    if objective.horizon:
        moves = sparse.csr_array(sparse.kron(sparse.eye(steps, k=-1), moves, format="csr"))
        moves.eliminate_zeros()
        seen = seen[np.tile(np.arange(width * size).reshape(width, size), steps).ravel()]
        reward, start = np.tile(reward, (steps, 1)), np.concatenate([np.zeros(size * (steps - 1)), start])
    discount = objective.factor
    reach = min(objective.horizon or np.inf, 1 / (1 - discount) if discount < 1 else np.inf)
    largest = float(np.abs(reward).max()) * reach
    # A backup is a few nested sums, over states or observations, of terms that add up to at most `largest`.
    each = (SLIVER + (6 * size + 2 * model.n_observations + 32) * EPSILON) * largest
    rounding = (each + float(model.mdp.rows.errors().max(initial=0))) * (reach + 1)
    laws = Laws(*_arrays(moves), *_arrays(seen), np.ascontiguousarray(reward), discount, model.n_observations)
    return Posed(
        laws, start, reach, largest, rounding, int(counts.reshape(width, size).sum(axis=1).max()) + 1
    )


def _arrays(matrix: Any) -> tuple[Indices, Indices, Floats]:
    return matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32), matrix.data.astype(np.float64)


class Fork(NamedTuple):
    """What may follow one action. Branch k is observation seen[k], and owns cuts[k] .. cuts[k + 1] of the rest."""

    seen: Integers
    cuts: Integers
    state: Indices
    mass: Floats  # the joint probability of the state and the observation
    ahead: Floats  # scratch by state, kept at 0
    reached: Indices
    tally: Integers  # scratch by observation, kept at 0

    @classmethod
    def of(cls, posed: Posed) -> "Fork":
        size, signs = len(posed.start), posed.laws.n_observations + 1
        whole = [np.zeros(signs, np.int64) for _ in range(3)]
        pairs = np.zeros(posed.widest, np.uint32), np.zeros(posed.widest)
        return cls(whole[0], whole[1], *pairs, np.zeros(size), np.zeros(size, np.uint32), whole[2])


@outlined
def branch(laws: Laws, states: Indices, chances: Floats, action: int, fork: Fork) -> tuple[int, float]:
    """Fill `fork`, always in the same order. Gives the number of branches and the expected reward."""
    size, width = laws.reward.shape
    ahead, tally = fork.ahead, fork.tally
    count, branches, reward = 0, 0, 0.0
    for i in range(len(states)):
        reward += chances[i] * laws.reward[states[i], action]
        row = states[i] * width + action
        for k in range(laws.moves[row], laws.moves[row + 1]):
            after, mass = laws.after[k], chances[i] * laws.chance[k]
            if mass > 1e-100:  # anything less is far within the allowance for rounding
                if ahead[after] == 0:
                    fork.reached[count] = after
                    count += 1
                ahead[after] += mass
    for i in range(count):
        row = action * size + fork.reached[i]
        for k in range(laws.sights[row], laws.sights[row + 1]):
            if laws.odds[k] > 1e-100:
                if tally[laws.sight[k]] == 0:
                    fork.seen[branches] = laws.sight[k]
                    branches += 1
                tally[laws.sight[k]] += 1
    for k in range(branches):
        fork.cuts[k + 1] = fork.cuts[k] + tally[fork.seen[k]]
        tally[fork.seen[k]] = fork.cuts[k]
    for i in range(count):
        after = fork.reached[i]
        row = action * size + after
        for k in range(laws.sights[row], laws.sights[row + 1]):
            if laws.odds[k] > 1e-100:
                place = tally[laws.sight[k]]
                fork.state[place], fork.mass[place] = after, ahead[after] * laws.odds[k]
                tally[laws.sight[k]] = place + 1
        ahead[after] = 0.0
    for k in range(branches):
        tally[fork.seen[k]] = 0
    return branches, reward
