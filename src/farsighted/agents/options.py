"""Q-learning over options, at every level at once: the top learns from the rewards, and each subgoal from arriving."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from farsighted._core.arrays import Floats, Integers, signed
from farsighted._core.errors import ModelError
from farsighted._core.jit import inlined, methods
from farsighted._core.stream import uniform
from farsighted.agents.agent import Setup, ValueAgent
from farsighted.agents.basics import STEPS, Basics, best, choose
from farsighted.agents.schedules import current
from farsighted.hierarchy.menus import Menus
from farsighted.represent.table import Table


class _Calls(NamedTuple):
    """The calls under way, from the top level's down."""

    depth: Integers  # one number
    level: Integers  # which made the call
    state: Integers  # and where
    cell: Integers
    steps: Floats  # since then
    reward: Floats
    discount: Floats


@inlined
def _draw(menus: Menus, menu: int, u: float) -> int:
    cell = signed(menus.first[menu])
    while cell + 1 < menus.first[menu + 1] and u >= menus.weight[cell]:
        cell, u = cell + 1, u - menus.weight[cell]
    return cell


@inlined
def _worth(menus: Menus, q: Table, level: int, state: int) -> float:
    """What arriving in `state` is worth to a level that learns."""
    return menus.prize[level, state] if menus.ends[level, state] == 1 else best(q, menus.menu[level, state])


@inlined
def _update(learner: Any, frame: int, level: int, cell: int, later: float) -> None:
    """Move a level's cell toward what the call in `frame` brought, and then `later`."""
    inner, stack = learner.inner, learner.stack
    if level == len(learner.menus.learns) - 1:
        target = stack.reward[frame] + stack.discount[frame] * later
    else:
        target = learner.menus.discounts[level] ** stack.steps[frame] * later
    step = current(inner.step_size, inner.numbers[STEPS] - 1, learner.updates[cell])
    learner.q.cells[cell] += step * (target - learner.q.cells[cell])
    learner.updates[cell] += 1


@inlined
def _share(learner: Any, frame: int, after: int) -> None:
    """A call has returned. It speaks for every option that would have made it, to every level that uses one."""
    menus, q, stack = learner.menus, learner.q, learner.stack
    state, call = stack.state[frame], menus.calls[stack.cell[frame]]
    for level in range(len(menus.learns)):
        menu = menus.menu[level, state]
        for cell in range(signed(menus.first[menu]), signed(menus.first[menu + 1])):
            if menus.calls[cell] != call:
                continue
            if menus.learns[level]:
                # An option that learns has explored on the way, so only the calls it agrees with speak for it.
                if call >= 0 or not menus.learns[~call]:
                    _update(learner, frame, level, cell, _worth(menus, q, level, after))
                agrees = q.cells[cell] == best(q, menu)
            else:  # another's choices are no fair sample of a mixed policy
                agrees = menus.weight[cell] == 1 or level == stack.level[frame]
            ends = menus.ends[level, after]
            for link in range(menus.first_link[level], menus.first_link[level + 1] if agrees else 0):
                caller, goes_on = menus.caller[link], q.cells[menus.link_cell[link, after]]
                later = (1 - ends) * goes_on + ends * _worth(menus, q, caller, after)
                _update(learner, frame, caller, menus.link_cell[link, state], later)


@methods
class _OverOptions(NamedTuple):
    basics: Basics
    inner: Basics  # counts by menu and cell, in place of state and action
    menus: Menus
    q: Table
    updates: Floats
    stack: _Calls
    shares: bool

    def act(self, state: int) -> int:
        menus, stack, inner = self.menus, self.stack, self.inner
        while True:
            frame = stack.depth[0]
            level = ~menus.calls[stack.cell[frame - 1]] if frame else len(menus.learns) - 1
            menu = menus.menu[level, state]
            if menus.learns[level]:
                cell = signed(menus.first[menu]) + choose(inner, self.q, menu)
            else:
                cell = _draw(menus, menu, uniform(inner.stream))
            inner.tries[cell] += 1
            inner.visits[menu] += 1
            stack.level[frame], stack.state[frame], stack.cell[frame] = level, state, cell
            stack.steps[frame], stack.reward[frame], stack.discount[frame] = 0.0, 0.0, 1.0
            stack.depth[0] += 1
            if menus.calls[cell] >= 0:
                return menus.calls[cell]

    def observe(
        self, state: int, action: int, reward: float, after: int, discount: float, time: float
    ) -> None:
        menus, stack = self.menus, self.stack
        for frame in range(stack.depth[0]):
            stack.steps[frame] += 1
            stack.reward[frame] += stack.discount[frame] * reward
            stack.discount[frame] *= discount
        while stack.depth[0] > 0:
            stack.depth[0] -= 1
            frame = stack.depth[0]
            level = stack.level[frame]
            if self.shares:
                _share(self, frame, after)
            elif menus.learns[level]:
                _update(self, frame, level, stack.cell[frame], _worth(menus, self.q, level, after))
            ends = menus.ends[level, after]
            if ends == 0 or (ends < 1 and uniform(self.inner.stream) >= ends):
                break

    def close(self, after: int) -> None:
        self.stack.depth[0] = 0


@dataclass(frozen=True)
class SmdpQLearning(ValueAgent):
    """Q-learning in which an option is one long step (Bradtke and Duff 1995), at every level at once.

    `options` defaults to the problem's own `options()`. Those made from subgoals learn their policies from the
    same steps, unless `given`, which solves for them beforehand. Without `primitives`, the top level takes a
    plain action only where no option can start. `initial` is for the top level.
    """

    _: KW_ONLY
    options: Any = None
    primitives: bool = True
    given: bool = False
    holds: ClassVar[tuple[str, ...]] = ("table",)
    shares: ClassVar[bool] = False

    def build(self, setup: Setup) -> _OverOptions:
        store, menus, basics = setup.store, setup.menus, self._basics(setup)
        if menus is None:
            raise ModelError(f"{type(self).__name__} needs fs.learn, and a problem with a finite model.")
        fresh, levels = "option q" not in store.arrays, len(menus.learns)
        q, tries, updates = (store.fixed(f"option {name}", menus.cells) for name in ("q", "tries", "updates"))
        if fresh:
            top = menus.menu[-1][menus.menu[-1] > 0].min(initial=len(menus.first) - 1)
            q[menus.first[top] : menus.first[-1]] = self._initial(setup)
            q[menus.link_cell[menus.caller == levels - 1]] = self._initial(setup)
        inner = basics._replace(
            first=menus.first, tries=tries, visits=store.fixed("option visits", len(menus.first))
        )
        kinds = zip(_Calls._fields, [np.int64] * 4 + [np.float64] * 3, strict=True)
        stack = _Calls(*(store.fixed(f"call {name}", levels, kind) for name, kind in kinds))
        return _OverOptions(basics, inner, menus, Table(menus.first, q), updates, stack, self.shares)


@dataclass(frozen=True)
class IntraOptionQLearning(SmdpQLearning):
    """Intra-option Q-learning (Sutton, Precup and Singh 1999): each step teaches about every option that would
    have taken it, and teaches every subgoal, whichever is being pursued. A given option's whole run counts too,
    which carries value back much sooner.
    """

    shares: ClassVar[bool] = True
