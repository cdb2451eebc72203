"""Known models with a logged practice, and logs sampled from them."""

from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

import farsighted as fs


class Case(NamedTuple):
    model: fs.MDP  # numbered states and actions, and rewards that are the means
    practice: np.ndarray  # (S, A)
    length: int  # of a unit's record, unless its episode ends first
    noise: float = 0.0  # the standard deviation of what is added to each reward


def sampled(case, units, rng, wrong=0.0):
    """A frame of steps. A share `wrong` of the states are logged as another, at random."""
    model, rows = case.model, case.model.rows
    table = np.zeros((model.n_states, model.n_actions), np.int64)
    table[rows.owners(), model.row_action] = np.arange(len(rows.reward))
    acting, moving = np.cumsum(case.practice, 1), np.append(0, np.cumsum(rows.probability))
    live = np.flatnonzero(~rows.terminal)

    def seen(state):
        other = live[(np.searchsorted(live, state) + rng.integers(1, len(live), len(state))) % len(live)]
        return np.where((rng.random(len(state)) < wrong) & ~rows.terminal[state], other, state)

    unit, state, steps = np.arange(units), rng.choice(model.n_states, units, p=model.start), []
    shown = seen(state)
    for time in range(case.length):
        action = (acting[state] <= rng.random((len(state), 1)) * acting[state, -1:]).sum(1)
        row = table[state, action]
        entry = np.searchsorted(moving, moving[rows.offsets[row]] + rng.random(len(row)), "right") - 1
        entry = np.minimum(entry, rows.offsets[row + 1] - 1)
        reward = rows.reward[row] if model.transition_reward is None else model.transition_reward[entry]
        state = rows.successor[entry].astype(np.int64)
        after = seen(state)
        steps.append(
            (
                unit,
                np.full(len(unit), time),
                shown,
                action,
                reward + rng.normal(0, case.noise, len(row)),
                after,
            )
        )
        unit, state, shown = (column[~rows.terminal[state]] for column in (unit, state, after))
        if not len(unit):
            break
    names = "unit", "time", "state", "action", "reward", "next_state"
    return pl.DataFrame(dict(zip(names, map(np.concatenate, zip(*steps, strict=True)), strict=True)))


def truth(case, log, policy):
    """The true values of `policy` and of practice, from the logged starts. Unlogged states are left to practice."""
    model, table = case.model, case.practice.copy()
    for state in range(model.n_states):
        if (action := policy(state)) is not None:
            table[state] = np.arange(model.n_actions) == action
    starts = np.bincount(log.filter(time=0)["state"], minlength=model.n_states)
    return [
        fs.evaluate(model, own, start=starts / starts.sum(), rtol=1e-6).value
        for own in (table, case.practice)
    ]


def _numbered(problem):
    """A problem's model with its labels dropped, and which actions each state allows."""
    model = fs.from_problem(problem)
    allowed = np.zeros((model.n_states, model.n_actions), bool)
    allowed[model.rows.owners(), model.row_action] = True
    parts = {
        name: getattr(model.rows, name) for name in ("first", "offsets", "successor", "probability", "reward")
    }
    plain = fs.MDP.from_rows(
        **parts,
        row_action=model.row_action,
        start=model.start,
        terminal=model.rows.terminal,
        objective=model.objective,
    )
    return plain, allowed


def _habit(actions, allowed, slips):
    """Each state's action, but for a share `slips` of steps, which take any that is allowed."""
    usual = np.arange(allowed.shape[1]) == np.asarray(actions)[:, None]
    return (1 - slips) * usual + slips * allowed / np.maximum(allowed.sum(1, keepdims=True), 1)


def garnet(rng, states, actions, branches, slips, **objective):
    """A random model, and a practice whose usual actions are themselves random."""
    rows = np.repeat(np.arange(states * actions), branches)
    successors = rng.integers(states, size=(states * actions, branches))
    successors[:, 0] = (np.arange(states * actions) // actions + 1) % states  # so that every state recurs
    chances = rng.dirichlet(np.ones(branches), states * actions).ravel()
    P = sparse.csr_array((chances, (rows, successors.ravel())), (states * actions, states))
    model = fs.MDP(P, rng.random((states, actions)), **objective)
    return Case(
        model, _habit(rng.integers(actions, size=states), np.ones((states, actions), bool), slips), 25, 0.5
    )


def machine(rng):
    """Eight grades of wear, with a costly failure. Practice replaces too late."""
    P, costs, wear = np.zeros((8, 2, 8)), np.zeros((8, 2)), rng.uniform(0.2, 0.4)
    for grade in range(7):
        P[grade, 0, [grade, grade + 1]] = 1 - wear, wear
        P[grade, 0] = P[grade, 0] * (1 - 0.01 * grade**2) + 0.01 * grade**2 * np.eye(8)[7]
    P[7, 0, 7] = P[:, 1, 0] = 1
    costs[:, 0], costs[:, 1], costs[7] = np.arange(8), 25, (60, 120)
    model = fs.MDP(P, costs, start=0, average=True, minimize=True)
    return Case(model, _habit(np.arange(8) >= 6, np.ones((8, 2), bool), 0.2), 50, 3.0)


def shop(rng):
    """Lost sales, with 66 states. Practice orders up to too low a level, give or take one."""
    problem = fs.domains.LostSales(lead_time=2, cap=10)
    (model, allowed), labels = _numbered(problem), fs.from_problem(problem)
    wanted = np.array([max(7 - sum(state), 0) for state in labels.states])
    off = np.abs(np.array(list(labels.actions)) - wanted[:, None])
    practice = allowed * np.choose(np.minimum(off, 4), [0.55, 0.12, 0.06, 0.04, 0])
    return Case(model, practice / practice.sum(1, keepdims=True), 40, 4.0)


def maze(rng):
    """Episodes in a slippery maze, at a cost of 1 a step. Practice knows the way, but wanders."""
    model, allowed = _numbered(fs.domains.Maze(slip=0.2, reward="steps"))
    model.objective = model.objective.overridden({"discount": 1})
    return Case(
        model, _habit(fs.solve(model).policy.to_array(), allowed, 0.5) * ~model.rows.terminal[:, None], 1_000
    )


def sepsis(folder):
    """ICU-Sepsis (Choudhary, Gupta and Thomas 2024), under the clinicians' policy."""

    def table(name):
        return pl.read_csv(folder / name, has_header=False, infer_schema=False).cast(pl.Float64).to_numpy()

    P, entering = sparse.csr_array(table("transitionFunction.csv.gz")), table("rewardFunction.csv")[0]
    start = table("initialStateDistribution.csv")[0]
    model = fs.MDP(P, (P > 0) * entering[None], start=start, terminal=[713, 714, 715], discount=1)
    return Case(model, table("expertPolicy.csv.gz"), 1_000)
