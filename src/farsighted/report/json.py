"""A result as one strictly valid JSON object.

JSON has no infinity, so the strings "Infinity" and "-Infinity" stand in; NaN is null.
"""

import json
import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from farsighted.formats.naming import text_of, texts_of
from farsighted.model.policy import Policy
from farsighted.verbs.estimate import Estimate
from farsighted.verbs.results import Result

_BLOCK = 1 << 16  # labels


def json_pieces(result: Result | Estimate) -> Iterator[str]:
    """The text in pieces, so that a large result is never held as one string."""
    yield f'{{"value": {dumps(result.value)}'
    for name in ("bounds", "proved", "converged", "notes", "method", "seconds"):
        yield f', "{name}": {dumps(getattr(result, name))}'
    yield f', "objective": {dumps(vars(result.objective))}'
    if isinstance(result, Estimate):
        yield f', "episodes": {result.episodes}, "steps": {result.steps}}}'
        return
    yield f', "timed": {dumps(result.model.timing is not None)}'
    yield f', "folded": {dumps(result.folded)}'
    yield f', "sweeps": {result.sweeps}, "states": ['
    for begin in range(0, len(result.states), _BLOCK):
        yield ", " * (begin > 0) + dumps(list(result.states[begin : begin + _BLOCK]))[1:-1]
    yield "]"
    for name in ("values", "lower", "upper"):
        yield f', "{name}": {_numbers(getattr(result, name))}'
    yield f', "policy": {_actions(result.policy.at(0))}'
    if steps := result.policy.steps:
        yield ', "policy_by_step": ['
        yield from (", " * (step > 0) + _actions(result.policy.at(step)) for step in range(steps))
        yield "]"
    yield "}"


def _numbers(numbers: Any) -> str:
    """Polars writes the shortest digits that read back exactly, several times sooner than Python."""
    text = pl.Series(numbers).cast(pl.String)
    if not np.isfinite(numbers).all():
        text = text.replace({"inf": dumps(math.inf), "-inf": dumps(-math.inf), "NaN": dumps(math.nan)})
    return f"[{text.str.join(', ').item()}]"


def _actions(policy: Policy) -> str:
    """Each state's action or null; for a policy that mixes actions, an object of probabilities."""
    model = policy.model
    if policy.weight is None:
        names = np.array([*map(dumps, model.actions), "null"], dtype=object)  # position -1 is no action
        return f"[{', '.join(names[policy.to_array()].tolist())}]"
    used = np.flatnonzero(policy.weight)
    keys = pl.Series([json.dumps(text) + ": " for text in texts_of(model.actions)])
    pairs = (keys.gather(model.row_action[used]) + pl.Series(policy.weight[used]).cast(pl.String)).to_list()
    spans = pairwise(np.searchsorted(used, model.rows.first).tolist())
    objects = ("{" + ", ".join(pairs[begin:end]) + "}" if begin < end else "null" for begin, end in spans)
    return f"[{', '.join(objects)}]"


def dumps(thing: Any) -> str:
    try:
        return json.dumps(thing, allow_nan=False, default=_plain, check_circular=False)
    except ValueError:  # Python's own words for what JSON lacks, turned into strings and null
        loose = json.dumps(thing, default=_plain)
        return json.dumps(json.loads(loose, parse_constant=lambda word: None if word == "NaN" else word))


def _plain(label: Any) -> Any:
    return label.tolist() if isinstance(label, np.generic | np.ndarray) else text_of(label)
