"""From an objective to its solver."""

import numpy as np

from farsighted._core.arrays import Integers, Mask
from farsighted.exact.answer import Answer, Request
from farsighted.exact.average import solve_average
from farsighted.exact.horizon import Stages
from farsighted.exact.prove import prove
from farsighted.exact.search import Search
from farsighted.exact.total import solve_total
from farsighted.model.rows import Rows
from farsighted.problem.objective import Objective


def as_rewards(rows: Rows, objective: Objective, ends: Mask) -> Rows:
    """The model to maximise, stopping in `ends`."""
    return rows.but(reward=-rows.reward if objective.minimize else rows.reward, terminal=ends)


def optimise(
    rows: Rows, objective: Objective, goal: Mask | None, request: Request, table: Integers | None = None
) -> Answer:
    """The largest expected reward from each state. With a horizon, `table` may fix each step's choices."""
    if objective.horizon is not None:
        answer = Stages(rows, objective.factor, objective.horizon, table).solve(request.watch)
    elif objective.kind == "discounted":
        answer = prove(Search(rows, objective.factor, request.method, request.watch), request)
    elif objective.kind == "average":
        answer = solve_average(rows, request)
    else:
        miss_pays = objective.missed is not None and objective.missed * objective.sign > 0
        answer = solve_total(rows, goal, miss_pays, request)
    answer.converged = (objective.kind == "discounted" and answer.converged) or answer.excess(request) <= 1
    if not answer.converged:
        np.nan_to_num(answer.values, copy=False, posinf=np.inf, neginf=-np.inf)
    np.clip(answer.values, answer.lower, answer.upper, out=answer.values)
    if request.method != "auto" and objective.horizon is None:
        answer.method = request.method
    return answer
