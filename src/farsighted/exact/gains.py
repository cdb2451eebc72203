"""The best long-run reward within each end component.

A problem with a discount just below 1 is solved for the advantages under the present relative values, and its
solution is added to them. The error falls by about (1 - discount) times the mixing time in each round,
whatever the periods and however many recurrent classes a policy has.
"""

import math
from typing import NamedTuple

import numpy as np

from farsighted._core.arrays import Floats, Indices
from farsighted.exact import check
from farsighted.exact.answer import Request
from farsighted.exact.jacobi import Jacobi
from farsighted.exact.program import relative_values
from farsighted.exact.search import SMALL, Search
from farsighted.model.graph import EndComponents, Graph
from farsighted.model.rows import Rows

_FIRST_LEAK, _LAST_LEAK = 2.0**-24, 2.0**-48  # 1 - discount
_ROUNDS = 40


class Gains(NamedTuple):
    """For each state, bounds on its component's gain; 0 outside the components."""

    lower: Floats
    upper: Floats
    relative: Floats
    choice: Indices  # earns `lower` without leaving


def component_gains(graph: Graph, parts: EndComponents, request: Request) -> Gains:
    rows = graph.rows
    reward = rows.reward if parts.inner.all() else np.where(parts.inner, rows.reward, -np.inf)
    inside = rows.but(reward=reward, terminal=~parts.member)
    taken = rows.first[:-1].copy()
    graph.rows.one_each(parts.inner, taken)
    rounds = _Rounds(inside, graph, np.where(parts.member, parts.label, len(parts.label)), request)
    gains, shaped, close = rounds.run(inside, taken - rows.first[:-1], request.method)
    if close or request.watch.stopped or request.method == "value_iteration":
        return gains
    # Rounding where values are huge may be what keeps the bounds apart. Taking it as part of the rewards,
    # once each way, lets it count only as often as those states are visited.
    worst, best = (
        rounds.run(
            shaped.but(reward=check.shifted(shaped.reward, side * shaped.errors(), side), reward_error=()),
            gains.choice,
            "auto",
        )[0]
        for side in (-1, 1)
    )
    upper = np.minimum(gains.upper, best.upper)
    if (worst.lower >= gains.lower).all():
        return Gains(worst.lower, upper, gains.relative + worst.relative, worst.choice)
    return gains._replace(upper=upper)


class _Rounds:
    def __init__(self, inside: Rows, graph: Graph, label: Indices, request: Request) -> None:
        self._label, self._request = label, request
        self._sizes = np.maximum(np.bincount(label), 1)
        self._graph = graph
        self._search: Search | None = None
        # On a small model, more digits cost nothing, and make ties between actions plain.
        self._keenness = (
            1e-4 if len(inside.successor) <= SMALL and request.method != "value_iteration" else 1.0
        )

    def run(self, shaped: Rows, choice: Indices, method: str) -> tuple[Gains, Rows, bool]:
        """The gains, the model of the advantages, and whether the bounds are close enough."""
        request, label = self._request, self._label
        relative, leak, last, stalls = np.zeros(len(label)), _FIRST_LEAK, math.inf, 0
        best: tuple[float, Gains, Rows] | None = None
        for turn in range(_ROUNDS):
            lower, upper = self._bounds(shaped, choice)
            tolerance = request.atol + request.rtol * np.maximum(np.maximum(lower, -upper), 0)
            tolerance = np.maximum(tolerance, 1e-300 if request.atol else 1e-16 * (upper - lower) + 1e-300)
            excess = float(((upper - lower) / tolerance).max())
            if best is None or excess < best[0]:
                best = excess, Gains(lower, upper, relative.copy(), choice.copy()), shaped
            if excess > 0.1 * last:
                leak = max(leak / 256, _LAST_LEAK)
            stalls = stalls + 1 if excess > 0.9 * last and (method != "value_iteration" or turn > 10) else 0
            if excess <= (1 if stalls else self._keenness) or stalls > 3 or request.watch.stopped:
                break
            last = min(last, excess)
            target = float(tolerance.min(where=upper > lower, initial=math.inf)) * self._keenness / 4
            centred = shaped.but(reward=shaped.reward - np.repeat((lower + upper) / 2, np.diff(shaped.first)))
            step, choice = self._step(centred, choice, method, turn, leak, target)
            step -= (np.bincount(label, step) / self._sizes)[label]
            if not np.isfinite(step).all():
                break
            shaped = check.reshaped(shaped, 1.0, step)
            relative += step
        assert best is not None
        return best[1], best[2], best[0] <= 1

    def _bounds(self, shaped: Rows, choice: Indices) -> tuple[Floats, Floats]:
        below, above, _ = check.residuals(shaped, 1.0, np.zeros(len(choice)), choice)
        lower, upper = np.full(len(self._sizes), np.inf), np.full(len(self._sizes), -np.inf)
        np.minimum.at(lower, self._label, below)
        np.maximum.at(upper, self._label, above)
        return lower[self._label], upper[self._label]

    def _step(
        self, rows: Rows, choice: Indices, method: str, turn: int, leak: float, target: float
    ) -> tuple[Floats, Indices]:
        watch = self._request.watch
        if method == "value_iteration" or (method == "linear_program" and turn == 0):
            programmed = method == "linear_program"
            v = relative_values(rows, self._label, watch) if programmed else np.zeros(len(choice))
            jacobi = Jacobi(rows, 1.0, v, choice.copy(), watch)
            jacobi.iterate(target, 1 if programmed else 16 << turn, damped=True)
            return jacobi.v, jacobi.choice
        if self._search is None:
            method = method if method == "policy_iteration" else "auto"
            self._search = Search(rows, 1 - leak, method, watch, self._graph.with_rows(rows), hopeful=False)
        else:
            self._search = self._search.branch(rows, 1 - leak)
        self._search.advance(target)
        return self._search.v.copy(), self._search.choice
