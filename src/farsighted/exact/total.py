"""Total reward, with or without a goal: settle the cycles and the infinite values, and search the rest."""

import math
from typing import Any

import numpy as np

from farsighted._core.arrays import NOWHERE, Mask
from farsighted._core.watch import Stopped
from farsighted.exact import check
from farsighted.exact.answer import Answer, Request
from farsighted.exact.collapse import Collapsed
from farsighted.exact.cycles import Cycles, NoSum, judge_cycles
from farsighted.exact.prove import prove
from farsighted.exact.search import Search
from farsighted.model.graph import Graph
from farsighted.model.rows import Rows


def solve_total(rows: Rows, goal: Mask | None, miss_pays: bool, request: Request) -> Answer:
    """The goal's states are terminal. Missing it is worth minus infinity, unless `miss_pays`."""
    graph = Graph(rows, request.watch.halt_if_stopped)
    try:
        if goal is not None and miss_pays:
            return _until_any_miss(graph, goal, request)
        return _without_free_cycles(graph, goal, request)
    except Stopped:
        size = rows.n_states
        return Answer(
            np.zeros(size), np.full(size, -np.inf), np.full(size, np.inf), np.zeros(size, np.uint32)
        )


def _until_any_miss(graph: Graph, goal: Mask, request: Request) -> Answer:
    rows = graph.rows
    live = rows.live()
    waits = graph.states_of(live & ~graph.incoming.moves)
    bound, avoiding = graph.shun(goal, live & ~graph.rows_of(waits))
    misses = graph.attract(~bound, live)
    taken = np.where(misses.via == NOWHERE, rows.first[:-1], misses.via)
    graph.rows.one_each((avoiding | (live & ~graph.incoming.moves)) & graph.rows_of(~bound), taken)
    return _finite_part(graph, live, misses.reached, np.zeros(len(goal), np.bool_), taken, request)


def _without_free_cycles(graph: Graph, goal: Mask | None, request: Request) -> Answer:
    """Moving within an end component of zero rewards is free, so it can be taken as one state."""
    rows = graph.rows
    live = rows.live()
    free = graph.end_components(live & (rows.reward == 0))
    if not graph.states_of(live & ~free.inner)[free.member].any():
        # They have no way out: as good as terminal, which needs no copy of the model.
        if free.member.any():
            graph = graph.with_rows(rows.but(terminal=rows.terminal | free.member))
        answer = _with_costly_cycles(
            graph, graph.rows.terminal if goal is None else goal, goal is None, request
        )
        taken: Any = rows.first[:-1] + answer.choice
        rows.one_each(free.inner, taken)
        answer.choice = taken - rows.first[:-1]
        return answer
    zeros = np.zeros(rows.n_states)
    may_stop = np.full(rows.n_states, goal is None)
    if (rows.reward >= rows.errors())[live].all():  # then leaving is never worse than stopping
        may_stop &= ~np.isin(free.label, free.label[graph.states_of(live & ~free.inner)])
    merged = Collapsed(graph, free, np.where(may_stop, 0.0, -np.inf), zeros)
    targets = merged.rows.terminal.copy()
    if goal is not None:
        targets[merged.node[rows.terminal & ~goal]] = False
    try:
        smaller = Graph(merged.rows, request.watch.halt_if_stopped)
        return merged.lift(_with_costly_cycles(smaller, targets, goal is None, request))
    except NoSum as error:
        raise NoSum(error.reason, error.states[merged.node]) from None


def _with_costly_cycles(graph: Graph, targets: Mask, may_stay: bool, request: Request) -> Answer:
    """No cycle is free. `may_stay` says whether a policy that never ends is judged by its rewards."""
    rows = graph.rows
    live = usable = rows.live()
    if not may_stay:
        safe, usable = graph.surely_reach(targets, live)
    cycles = judge_cycles(graph, usable, request)
    if may_stay:
        safe, usable = graph.surely_reach(targets | cycles.profitable, live)
    # Rows inside a profitable component are safe; its other rows may not be.
    usable &= ~graph.leaving(safe.reached.astype(np.uint32), usable)
    rich, taken = cycles.profitable, cycles.taken
    if rich.any():
        if may_stay and (torn := graph.attract(rich, live).reached & ~safe.reached).any():
            raise NoSum("both", torn)
        rich, via, _ = graph.attract(rich, usable)
        taken = np.where(via == NOWHERE, taken, via)
    lost = ~safe.reached
    doubtful = cycles.cancelling & ~rich
    if may_stay and (doubtful & lost).any():
        raise NoSum("cancels", doubtful & lost)
    if not doubtful.any():
        return _finite_part(graph, usable, rich, lost, taken, request)
    answer = _with_cancelling_cycles(graph, usable, rich | lost, cycles, doubtful, request)
    # Going round such a cycle earns at most V(here) - V(there): no better than leaving, if V is not negative.
    if may_stay:
        balanced = cycles.balanced & doubtful
        if (matters := balanced & (answer.upper < 0)).any():
            raise NoSum("cancels", balanced & np.isin(cycles.label, cycles.label[matters]))
        doubt = -float(answer.lower.min(where=balanced, initial=0))
        answer.upper = check.shifted(
            answer.upper, np.where(graph.attract(balanced, usable).reached, doubt, 0), 1
        )
    return _with_infinities(rows, answer, rich, lost, taken)


def _with_cancelling_cycles(
    graph: Graph, usable: Mask, infinite: Mask, cycles: Cycles, doubtful: Mask, request: Request
) -> Answer:
    """Shaping by an exact potential turns the cycles that cancel into free ones."""
    rows = graph.rows.but(
        reward=np.where(usable, graph.rows.reward, -np.inf), terminal=graph.rows.terminal | infinite
    )
    shaped, potential, slack = cycles.shaping(graph, rows, doubtful)
    answer = _without_free_cycles(graph.with_rows(shaped), shaped.terminal, request.scaled(1 / 2, 1e-3))
    answer.values = answer.values + potential
    answer.lower = check.shifted(check.shifted(answer.lower, potential, -1), -slack, -1)
    answer.upper = check.shifted(check.shifted(answer.upper, potential, 1), slack, 1)
    return answer


def _finite_part(graph: Graph, usable: Mask, rich: Mask, lost: Mask, taken: Any, request: Request) -> Answer:
    rows = graph.rows
    if rich.any() or lost.any():
        reward = np.where(usable, rows.reward, -np.inf)
        graph = graph.with_rows(rows.but(reward=reward, terminal=rows.terminal | rich | lost))
    answer = prove(Search(graph.rows, 1.0, request.method, request.watch, graph), request)
    return _with_infinities(rows, answer, rich, lost, taken)


def _with_infinities(rows: Rows, answer: Answer, rich: Mask, lost: Mask, taken: Any) -> Answer:
    for numbers in (answer.values, answer.lower, answer.upper):
        numbers[rich], numbers[lost] = math.inf, -math.inf
    answer.choice[rich], answer.choice[lost] = taken[rich] - rows.first[:-1][rich], 0
    return answer
