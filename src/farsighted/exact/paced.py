"""Average reward per unit of time, as average reward per step (Schweitzer's transformation)."""

from dataclasses import replace

import numpy as np

from farsighted._core.arrays import Floats, Mask
from farsighted._core.errors import ModelError
from farsighted._core.watch import Watch
from farsighted.exact import check
from farsighted.exact.answer import Answer, Request
from farsighted.exact.average import long_run_mean, solve_average
from farsighted.exact.cycles import NoSum
from farsighted.exact.total import solve_total
from farsighted.model.graph import Graph
from farsighted.model.rows import MAX_REWARD, Rows
from farsighted.model.timing import LEAST, Timing, diverted, relative_rounding


class Paced:
    """In `rows` every step lasts one `tick`: a longer one becomes a chance of staying put, at its reward's rate.

    The given rewards include their flows. A step that takes no time borrows some from the steps before it.
    """

    def __init__(self, rows: Rows, timing: Timing) -> None:
        self._given, live = rows, rows.live()
        self._time = time = np.where(live, timing.durations(rows), 1.0)
        error = relative_rounding(rows) * time
        self._loan: Floats | None = None
        if (instant := timing.instant(rows)).any():
            self._loan = _loans(rows, time, instant)
            lent = check.reshaped(rows.but(reward=time, reward_error=error), 1.0, -self._loan)
            time, error = lent.reward, lent.reward_error
        if (unsure := live & ~(time > 4 * error)).any():
            raise NoSum("stalls", Graph(rows).states_of(unsure))
        self._tick = 0.9 * float(time[live].min()) if live.any() else 1.0
        self._share = self._time / time
        rate, moving = np.where(live, rows.reward / time, 0.0), np.where(live, self._tick / time, 1.0)
        if not (fastest := np.abs(rate).max(initial=0)) <= MAX_REWARD:
            raise ModelError(f"A reward over its duration comes to {fastest:g}; the limit is {MAX_REWARD:g}.")
        # Durations that are out by some share put a gain out by at most that share of the mean |rate|.
        doubt = 4 * float(np.maximum(error / time, relative_rounding(rows)).max(where=live, initial=0))
        paid = rows.but(reward=rate, reward_error=doubt * np.abs(rate) + 2 * rows.errors() / time)
        moves = np.maximum(rows.probability * np.repeat(moving, np.diff(rows.offsets)), LEAST)
        self.rows = diverted(paid, moves, rows.owners(), 1 - moving)

    def solve(self, request: Request) -> Answer:
        return self.restored(solve_average(self.rows, request))

    def restored(self, answer: Answer) -> Answer:
        """An answer for `rows`, with relative values in the given model's unit of time."""
        assert answer.bias is not None
        answer.bias = self._tick * answer.bias + (0 if self._loan is None else answer.values * self._loan)
        return answer

    def bias(self, relative: Floats, gain: Floats, request: Request) -> Floats:
        """For a chain: the relative values that `solve` gave, moved so that their mean over time is 0."""
        chain = self._given
        acts = ~chain.terminal
        if gain.min() < gain.max():
            # Transient states are valued afresh: on the way to a class, time is charged at another gain.
            settled = chain.terminal | Graph(chain).end_components(chain.live()).member
            net = chain.but(reward=chain.reward - gain[acts] * self._time, terminal=settled)
            closely = replace(request, atol=1e-12 * float(np.abs(relative).max()), estimate=True)
            relative = relative + solve_total(check.reshaped(net, 1.0, relative), None, False, closely).values
        weighted = relative.copy()
        weighted[acts] *= self._share
        return relative - long_run_mean(self.rows, weighted, request)


def stalling(rows: Rows, instant: Mask) -> Mask:
    """The states among which steps that take no time can go on for ever."""
    return Graph(rows).end_components(instant).member


def _loans(rows: Rows, time: Floats, instant: Mask) -> Floats:
    """Time for each state to hold on arrival and spend on leaving, which makes every step take some.

    It is in proportion to the most instant steps to be expected in a row. What is lent is repaid, so
    long-run time, and with it every gain, is unchanged.
    """
    if (stalls := stalling(rows, instant)).any():
        raise NoSum("stalls", stalls)
    counted = rows.but(
        reward=np.where(instant, 1.0, -np.inf), reward_error=(), terminal=~Graph(rows).states_of(instant)
    )
    steps = solve_total(counted, None, False, Request(0.0, 0.1, "auto", Watch())).values
    owed = check.reshaped(rows.but(reward=np.zeros(len(time)), reward_error=()), 1.0, steps).reward
    lasting = rows.live() & ~instant
    return steps * (float((time / np.maximum(2 * owed, 1))[lasting].min()) if lasting.any() else 1.0)
