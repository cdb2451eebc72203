"""What a rule may look at: fields or the user's features, and their sums and differences."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import combinations, compress
from typing import Any

import numpy as np

from farsighted._core.arrays import Floats, Mask
from farsighted._core.errors import ModelError
from farsighted.analysis.fields import is_text, label_fields, state_fields
from farsighted.model.mdp import MDP

_PAIRED = 6  # fields whose pairs are tried
_EDGE = r"(-?[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?)"
_BIN = re.compile(rf"under {_EDGE}|{_EDGE} to {_EDGE}|{_EDGE} or more")
_FORMS = "features must be a dict of named functions of the state, a list of functions, or one function"


@dataclass(frozen=True, eq=False)
class Feature:
    """A signed sum of columns. Text is held as positions in `texts`, and a log's bins as their upper edges."""

    name: str
    terms: tuple[tuple[int, Floats], ...]
    kind: str = "number"  # or flag, text or bin
    texts: tuple[str, ...] = ()
    gaps: bool = False  # whether a state that acts may lack it

    def at(self, states: Any) -> Floats:
        total = self.terms[0][1][states]
        for sign, column in self.terms[1:]:
            total = total + sign * column[states]
        return total


def features_of(model: MDP, acts: Mask, given: Any = None) -> list[Feature]:
    """Simplest first, which is how ties are broken. Only the states in `acts` count."""
    if given is None:
        columns = {name: column[acts] for name, column in state_fields(model).items()}
    else:
        columns = _users(given, list(compress(model.states, acts.tolist())))
    plain = [feature for name, column in columns.items() if (feature := _plain(name, column, acts))]
    numbers = [feature for feature in plain if feature.kind == "number" and not feature.gaps]
    pairs = list(combinations(numbers[:_PAIRED], 2))
    groups = [*pairs, *(numbers[:size] for size in range(3, min(len(numbers), _PAIRED + 1)))]
    groups += [numbers] if len(numbers) > 2 else []
    sums = [Feature(" + ".join(map(_atom, group)), tuple(f.terms[0] for f in group)) for group in groups]
    differences = [Feature(f"{_atom(a)} - {_atom(b)}", (a.terms[0], (-1, b.terms[0][1]))) for a, b in pairs]
    return plain + sums + differences


def _atom(feature: Feature) -> str:
    return f"({feature.name})" if re.search(r"[-+*/]", feature.name) else feature.name


def _plain(name: str, column: Any, acts: Mask) -> Feature | None:
    """None for a column that tells no states apart, or whose whole numbers a float would not hold."""
    kind, texts = "flag" if column.dtype == np.bool_ else "number", list[str]()
    if is_text(column):
        codes: dict[str, int] = {}
        column = np.array([codes.setdefault(text, len(codes)) for text in column.tolist()], np.int64)
        kind, texts = "text", list(codes)
        if edges := _upper_edges(texts):
            kind, column = "bin", np.array(edges)[column]
    elif column.dtype == np.int64 and len(column) and max(-int(column.min()), int(column.max())) > 2**48:
        return None
    if not len(column) or (column == column[0]).all():
        return None
    full = np.zeros(len(acts))
    full[acts] = column
    return Feature(name, ((1, full),), kind, tuple(texts), kind == "number" and not np.isfinite(full).all())


def _upper_edges(texts: list[str]) -> list[float]:
    """For the names of a log's bins, which have an order; empty for any other text."""
    if not all(found := [_BIN.fullmatch(text) for text in texts[:10_001]]) or len(found) < len(texts):
        return []
    return [float(match[1] or match[3] or math.inf) for match in found if match]


def _users(given: Any, states: list[Any]) -> dict[str, Any]:
    if callable(given):
        answers = _answers(given, "features", states)
        if answers and isinstance(answers[0], Mapping):
            given = {key: [answer.get(key) for answer in answers] for key in answers[0]}
            return {k: v for key, items in given.items() for k, v in label_fields(items, str(key)).items()}
        return label_fields(answers, _name(given, "feature"))
    if isinstance(given, list | tuple):
        names = [_name(function, f"feature{place}") for place, function in enumerate(given)]
        given = {
            name if names.count(name) == 1 else f"{name}{place}": function
            for place, (name, function) in enumerate(zip(names, given, strict=True))
        }
    if not isinstance(given, Mapping) or not given or not all(map(callable, given.values())):
        raise ModelError(f"{_FORMS}; not {given!r:.80}.")
    columns: dict[str, Any] = {}
    for name, function in given.items():
        columns |= label_fields(_answers(function, f"The feature {name!r}", states), str(name))
    return columns


def _name(function: Any, otherwise: str) -> str:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else otherwise


def _answers(function: Callable[[Any], Any], title: str, states: list[Any]) -> list[Any]:
    answers: list[Any] = []
    try:
        for state in states:
            answer = function(state)
            answer = answer.tolist() if isinstance(answer, np.ndarray) else answer
            answers.append(tuple(answer) if isinstance(answer, list) else answer)
    except Exception as error:
        raise ModelError(f"{title} raised {error!r} in state {states[len(answers)]!r}.") from error
    return answers
