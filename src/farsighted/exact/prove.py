"""Alternate between a search and the checker, until the bounds are close enough."""

import math

import numpy as np

from farsighted._core.arrays import Floats
from farsighted.exact import check
from farsighted.exact.answer import Answer, Request
from farsighted.exact.search import Search
from farsighted.model.rows import Rows

_ROUNDS = 6
_REFINEMENTS = 3  # each adds about as many digits as a float has, less what the model's conditioning costs


def prove(search: Search, request: Request, depth: int = 0) -> Answer:
    """Discounted or total reward, for a model that `Search` takes."""
    rows, discount, watch = search.rows, search.discount, request.watch
    # A residual counts once for every step still to come. At discount 1 their number is a first guess.
    steps = 1 / (1 - discount) if discount < 1 else 2_000.0
    target = 0.5 * max(request.atol, _rough_tolerance(search, request)) / steps
    best: Answer | None = None
    for _ in range(_ROUNDS):
        before = watch.sweeps
        moving = search.advance(target)
        answer = _certify(search, request, target)
        excess, answer.method = answer.excess(request), search.name
        if excess <= 1:
            answer.converged = True
            return answer
        settled = best is not None and (watch.sweeps - before < 3 and excess > 0.5 * best.excess(request))
        best = answer if best is None else _closer(best, answer, request)
        if watch.stopped or not moving or settled:
            break
        target *= 0.25 / excess if excess < math.inf else 1e-4
    assert best is not None
    if depth < _REFINEMENTS and not watch.stopped and search.method != "value_iteration" and np.isfinite(search.v).all():
        best = _closer(best, _refine(search, request, depth), request)
    best.converged = best.excess(request) <= 1
    return best


def _rough_tolerance(search: Search, request: Request) -> float:
    """A first aim where there is no absolute tolerance to go by."""
    if request.atol > 0:
        return 0.0
    reward = search.rows.reward
    return request.rtol * float(np.abs(reward).min(where=reward != 0, initial=1e300))


def _refine(search: Search, request: Request, depth: int) -> Answer:
    """Solve for the error of the present values, which floats can hold to many more digits."""
    base = search.v
    smallest = float(np.abs(base).min(where=~search.rows.terminal, initial=math.inf))
    inner = Request(0.0, (request.atol + request.rtol * smallest) / 2, request.method, request.watch)
    error = prove(search.branch(check.reshaped(search.rows, search.discount, base)), inner, depth + 1)
    lower, upper = check.shifted(error.lower, base, -1), check.shifted(error.upper, base, 1)
    return Answer(base + error.values, lower, upper, error.choice)


def _certify(search: Search, request: Request, target: float) -> Answer:
    """Try the directions that cost nothing, and then one made for the purpose."""
    rows, discount, v, choice = search.rows, search.discount, search.v, search.choice
    if discount < 1:
        answer = Answer(v, *check.along_constant(rows, discount, v, choice), choice)
    else:
        # Where every step pays or every step costs, the values themselves fall steadily to zero.
        answer = Answer(v, *check.along(rows, discount, v, choice, np.abs(v)), choice)
    if answer.excess(request) > 1:
        if not request.watch.stopped and (w := _direction(search, target)) is not None:
            lower, upper = check.along(rows, discount, v, choice, w)
            np.maximum(answer.lower, lower, out=answer.lower)
            np.minimum(answer.upper, upper, out=answer.upper)
        _limit_by_sign(rows, answer)
        answer.values, answer.choice = v.copy(), choice.copy()
    return answer


def _direction(search: Search, target: float) -> Floats | None:
    """The largest total of residuals, each with a margin, that any near-optimal policy can collect."""
    rows, discount = search.rows, search.discount
    below, above, _ = check.residuals(rows, discount, search.v, search.choice)
    margin = 4 * np.maximum(np.abs(below, out=below), np.abs(above, out=above), out=above)
    del below, above
    if not 0 <= (largest := float(margin.max())) < math.inf:
        return None
    floor = max(min(target, largest), 1e-200)
    margin += floor
    shaped = check.reshaped(rows, discount, search.v)
    padded = np.repeat(margin, np.diff(rows.first))
    padded += shaped.reward
    padded += shaped.reward_error
    del shaped, margin
    other = search.branch(rows.but(reward=padded, reward_error=()))
    other.advance(floor / 2)
    return other.v


def _limit_by_sign(rows: Rows, answer: Answer) -> None:
    """A sum of rewards of one sign has that sign."""
    live = rows.live()
    reward, error = rows.reward[live], rows.errors()[live]
    if (reward <= -error).all():
        np.minimum(answer.upper, 0, out=answer.upper)
    if (reward >= error).all():
        np.maximum(answer.lower, 0, out=answer.lower)


def _closer(one: Answer, other: Answer, request: Request) -> Answer:
    """The better of two answers. Upper bounds can be pooled, but a lower bound belongs to its policy."""
    one.upper = other.upper = np.minimum(one.upper, other.upper)
    return other if other.excess(request) <= one.excess(request) else one
