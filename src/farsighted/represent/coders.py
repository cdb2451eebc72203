"""From a state's inputs to the number by which a learner knows it.

With boxes, that is the box's place in a table. Otherwise it is a slot in a ring of the latest states, which holds the
state's active features. Either way a learner sees only numbers, and needs no second form. A `menu` is a numbered list
of actions, each of which has its own weights.
"""

import math
from typing import Any, NamedTuple

from farsighted._core.arrays import Floats, Indices, signed, unsigned
from farsighted._core.jit import inlined, methods

# The number of every terminal state; of one only asked about; and of the first of the others.
ENDED, ASKED, FIRST = range(3)
NOT_FINITE = -1
_LARGEST = 1e30
_BASE = (
    2_097_187  # of the digits of a tile's key: more than any input has tiles, and chosen for few collisions
)


class Scale(NamedTuple):
    """A side that has no bound follows the states, until `left` more have been met."""

    low: Floats
    high: Floats
    per: Floats  # 1 over the width
    open_low: Any
    open_high: Any
    kinds: Any  # how many categories each input has; 0 for a number
    left: Any  # one number


@inlined
def admit(scale: Scale, x: Floats, asked: bool) -> bool:
    """False if an input is not a usable number."""
    for i in range(len(x)):
        if not abs(x[i]) < _LARGEST:
            return False
    if scale.left[0] > 0 and not asked:
        scale.left[0] -= 1
        for i in range(len(x)):
            scale.low[i] = min(scale.low[i], x[i]) if scale.open_low[i] else scale.low[i]
            scale.high[i] = max(scale.high[i], x[i]) if scale.open_high[i] else scale.high[i]
            scale.per[i] = 1 / (scale.high[i] - scale.low[i]) if scale.high[i] > scale.low[i] else 1.0
    return True


@inlined
def unit(scale: Scale, x: Floats, i: int) -> float:
    """0 at the low bound and 1 at the high one."""
    return max(min((x[i] - scale.low[i]) * scale.per[i], 1e9), -1e9)


class Slots(NamedTuple):
    entered: Any  # one number: how many states have been
    stamp: Any  # one number, which changes whenever a slot does
    menu: Indices
    size: Indices  # how many features are active
    feature: Indices  # `width` for each slot
    amount: Floats
    longest: Floats  # one number: the largest squared length of a state's features
    menu_first: Indices
    menu_action: Indices
    width: int


@inlined
def menu_size(slots: Slots, state: int) -> int:
    menu = unsigned(slots.menu[unsigned(state)])
    return signed(slots.menu_first[menu + unsigned(1)]) - signed(slots.menu_first[menu])


@inlined
def action_number(slots: Slots, state: int, action: int) -> int:
    return signed(
        slots.menu_action[unsigned(slots.menu_first[unsigned(slots.menu[unsigned(state)])] + action)]
    )


@inlined
def active(slots: Slots, state: int) -> tuple[int, int]:
    """Where a state's features begin and end."""
    return state * slots.width, state * slots.width + signed(slots.size[unsigned(state)])


@inlined
def _claim(slots: Slots, menu: int, asked: bool) -> int:
    state = ASKED if asked else FIRST + (slots.entered[0] & (len(slots.menu) - FIRST - 1))
    slots.entered[0] += not asked
    slots.menu[unsigned(state)], slots.stamp[0] = menu, slots.stamp[0] + 1
    return state


@methods
class Boxer(NamedTuple):
    """Each menu has its own copy of the boxes, since a table's state has one list of actions."""

    scale: Scale
    sides: Any  # how many boxes along each input
    edge_first: Any
    edges: Floats  # an input that has none is cut evenly
    boxes: int

    def enter(self, x: Floats, menu: int, asked: bool) -> int:
        if not admit(self.scale, x, asked):
            return NOT_FINITE
        box = 0
        for i in range(len(x)):
            place = x[i] if self.scale.kinds[i] else unit(self.scale, x, i) * self.sides[i]
            if self.edge_first[i + 1] > self.edge_first[i]:
                place = 0.0
                for k in range(self.edge_first[i], self.edge_first[i + 1]):
                    place += x[i] >= self.edges[k]
            box = box * self.sides[i] + (signed(min(place, self.sides[i] - 1.0)) if place > 0 else 0)
        return FIRST + (menu - 1) * self.boxes + box


@methods
class Tiler(NamedTuple):
    scale: Scale
    slots: Slots
    tiles: Floats  # across each input
    offsets: Floats  # (input, tiling), in tiles
    keys: Any  # room for one in each tiling
    shift: int  # from 64 bits down to the memory's

    def enter(self, x: Floats, menu: int, asked: bool) -> int:
        if not admit(self.scale, x, asked):
            return NOT_FINITE
        slots, keys = self.slots, self.keys
        state = _claim(slots, menu, asked)
        for t in range(len(keys)):
            keys[t] = t
        for i in range(len(x)):
            place = x[i] if self.scale.kinds[i] else unit(self.scale, x, i) * self.tiles[i]
            for t in range(len(keys)):
                keys[t] = keys[t] * _BASE + math.floor(place + self.offsets[i, t])
        for t in range(len(keys)):  # Fibonacci hashing, which keeps neighbours apart
            spread = unsigned(keys[t]) * unsigned(0x9E3779B97F4A7C15)
            slots.feature[unsigned(state * slots.width + t)] = spread >> unsigned(self.shift)
            slots.amount[unsigned(state * slots.width + t)] = 1.0
        slots.size[unsigned(state)], slots.longest[0] = len(keys), len(keys)
        return state


@methods
class Scaler(NamedTuple):
    """Numbers run from -1 to 1 between their bounds, each category is a feature of its own, and zeros are left out."""

    scale: Scale
    slots: Slots
    constant: bool  # one more feature, always 1

    def enter(self, x: Floats, menu: int, asked: bool) -> int:
        scale, slots = self.scale, self.slots
        if not admit(scale, x, asked):
            return NOT_FINITE
        state = _claim(slots, menu, asked)
        at, feature, square = state * slots.width, 0, 0.0
        for i in range(len(x) + self.constant):
            index, amount = feature, 1.0
            if i < len(x) and scale.kinds[i]:
                index, feature = feature + signed(x[i]), feature + scale.kinds[i]
            elif i < len(x):
                amount = 2 * (x[i] - (scale.low[i] + scale.high[i]) / 2) * scale.per[i]
                amount, feature = amount if amount == amount else 0.0, feature + 1
            slots.feature[unsigned(at)], slots.amount[unsigned(at)] = index, amount
            at, square = at + (amount != 0), square + amount * amount
        slots.size[unsigned(state)] = at - state * slots.width
        slots.longest[0] = slots.longest[0] if asked else max(slots.longest[0], square)
        return state


def enter(coder: Any, x: Floats, menu: int, asked: bool) -> int:
    return coder.enter(x, menu, asked)
