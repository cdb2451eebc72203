"""From the action that a rule asks for to the nearest one that the state allows."""

from typing import Any

import numpy as np

from farsighted._core.arrays import Floats, Integers, Mask, spans, starts
from farsighted.analysis.fields import is_text, label_fields
from farsighted.model.mdp import MDP
from farsighted.model.policy import Policy


class Allowed:
    """Every state given to a method must have an action."""

    def __init__(self, model: MDP, ends: Mask) -> None:
        self.model, self.ends = model, ends
        self.acting = np.flatnonzero(~ends)
        self._first = model.rows.first.astype(np.int64)
        fields = label_fields(model.actions.items, "action")
        self._fields, whole = list(fields.values()), fields.get("action")
        numeric = whole is not None and not is_text(whole) and whole.dtype != np.bool_
        self.numbers: Floats | None = None  # the actions, if they all are numbers
        if whole is not None and numeric and not isinstance(model.actions[0], tuple):
            numbers = whole.astype(np.float64)
            if np.isfinite(numbers).all() and len(np.unique(numbers)) == len(numbers):
                self.numbers = numbers
        # Rows are looked up by a key that rises with the state, and within it with the action's size.
        order = np.arange(model.n_actions) if self.numbers is None else np.argsort(self.numbers)
        self._rank = np.argsort(order)
        self._sizes = np.zeros(0) if self.numbers is None else self.numbers[order]
        keys = model.rows.owners().astype(np.int64) * model.n_actions + self._rank[model.row_action]
        self._rows = None if (keys[1:] > keys[:-1]).all() else np.argsort(keys)
        self._keys = keys if self._rows is None else keys[self._rows]

    @property
    def phrase(self) -> str:
        """What a rule's line says of an action that some state does not allow."""
        return "nearest" if self.numbers is not None or len(self._fields) > 1 else "first"

    @property
    def meaning(self) -> str:
        if self.numbers is not None:
            return "The nearest allowed action is the closest in size; of two as close, the smaller."
        if len(self._fields) > 1:
            return "The nearest allowed action differs in the fewest fields; of several, the state's first."
        return "The first allowed action is the first that the model lists for the state."

    def _row(self, places: Integers) -> Integers:
        return places if self._rows is None else self._rows[places]

    def near_number(self, states: Any, wanted: Any) -> Integers:
        """The row of each state whose action is closest to `wanted`. The two are broadcast together."""
        base = states * self.model.n_actions
        place = np.searchsorted(self._keys, base + np.searchsorted(self._sizes, wanted))
        above, below = (
            np.minimum(place, self._first[states + 1] - 1),
            np.maximum(place - 1, self._first[states]),
        )
        up, down = self._sizes[self._keys[above] - base], self._sizes[self._keys[below] - base]
        return self._row(np.where(np.abs(up - wanted) < np.abs(wanted - down), above, below))

    def near_action(self, states: Integers, actions: Any) -> Integers:
        """Likewise for positions in the model's actions: one for all the states, or one for each."""
        if self.numbers is not None:
            return self.near_number(states, self.numbers[actions])
        keys = states * self.model.n_actions + actions
        place = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        rows = self._row(place)
        if len(barred := np.flatnonzero(self._keys[place] != keys)):
            begin = self._first[states[barred]]
            counts = self._first[states[barred] + 1] - begin
            own = spans(begin, counts).astype(np.int64)
            asked, offered = (
                np.repeat(np.broadcast_to(actions, len(states))[barred], counts),
                self.model.row_action[own],
            )
            differ = sum((field[asked] != field[offered]).astype(np.int64) for field in self._fields)
            least = np.minimum.reduceat(differ * len(self._keys) + own, starts(counts)[:-1].astype(np.intp))
            rows[barred] = least % len(self._keys)
        return rows

    def policy(self, rows: Integers) -> Policy:
        """The policy that takes these rows in the `acting` states."""
        choice = np.zeros(self.model.n_states, np.uint32)
        choice[self.acting] = rows - self._first[self.acting]
        return Policy(self.model, self.ends, choice)
