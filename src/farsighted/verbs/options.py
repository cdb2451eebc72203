"""`fs.with_options`."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Unpack

import numpy as np

from farsighted._core.arrays import EPSILON, Floats, Integers
from farsighted._core.errors import Interrupted, ModelError, NotConverged, suggest
from farsighted.hierarchy.execution import Controller, unrolled
from farsighted.hierarchy.levels import Hierarchy, Level
from farsighted.hierarchy.models import Models, settled
from farsighted.hierarchy.option import Option, options_of
from farsighted.model.mdp import MDP
from farsighted.model.policy import as_policy
from farsighted.model.rows import Rows
from farsighted.model.timing import LEAST
from farsighted.problem.objective import Keywords, Objective
from farsighted.verbs.accept import as_model
from farsighted.verbs.evaluate import evaluate
from farsighted.verbs.solve import solve


def with_options(
    problem: Any, options: Iterable[Option] | None = None, *, primitives: bool = True, max_states: int | None = None,
    **objective: Unpack[Keywords],
) -> "OptionMDP":  # fmt: skip
    """The semi-Markov model in which each option is one action, known by its name. `fs.solve` takes it.

    `options` defaults to the problem's own `options()`. Without `primitives`, the problem's own actions are offered
    only where no option can start. The options' models depend on the objective, so give it here.
    """
    chosen, model = options_of(problem, options), as_model(problem, max_states)
    return OptionMDP(
        Hierarchy(model, model.objective.completed(objective), chosen, primitives, solve_subgoal)
    )


def solve_subgoal(hierarchy: Hierarchy, level: Level) -> Level:
    return settled(hierarchy, level, _best_rows)


def _best_rows(rows: Rows) -> Integers:
    parts = {
        name: getattr(rows, name)
        for name in ("first", "offsets", "successor", "probability", "reward", "terminal")
    }
    try:  # values far from a subgoal are tiny, and still decide the way
        result = solve(MDP.from_rows(**parts), discount=1, atol=1e-12)
    except NotConverged as error:
        result = error.solution
    except Interrupted:
        raise KeyboardInterrupt from None
    assert result.policy.choice is not None
    return result.policy.choice


class OptionModel(NamedTuple):
    """What comes of running an option from one state to its end."""

    reward: float  # expected, and discounted
    transitions: dict[Any, float]  # each state's probability, times the expected discount on ending there
    probabilities: dict[Any, float]
    duration: float  # expected


@dataclass(frozen=True)
class _Fixed(Objective):
    """An objective that is built into a model."""

    def overridden(self, keywords: Keywords) -> Objective:
        new = super().overridden(keywords)
        same_goal = new.goal is self.goal or (isinstance(new.goal, list) and new.goal == self.goal)
        if (new.average, new.factor) != (self.average, self.factor) or not same_goal:
            raise ModelError(
                "The options' models hold for one objective only. Give this one to fs.with_options."
            )
        return new


class OptionMDP(MDP):
    """A model whose actions include options. `flat` is the problem's own."""

    def __init__(self, hierarchy: Hierarchy) -> None:
        flat, objective, top = hierarchy.model, hierarchy.objective, hierarchy.top
        self.flat, self._hierarchy, discount = flat, hierarchy, objective.factor
        if discount == 0:
            raise ModelError("Options need a discount above 0.")
        self._plain, self._discounted = Models(hierarchy, 1.0, durations=True), Models(hierarchy, discount)
        plain, effects = self._plain.of_calls(top), self._discounted.of_calls(top)
        chances = plain.moves
        chances.sum_duplicates()
        sizes, error = np.diff(chances.indptr), effects.reward_error
        wait = np.repeat(plain.reward, sizes)
        if discount < 1:  # each outcome gets the fixed wait that discounts it as its real, random one does
            kept = (
                effects.moves[np.repeat(np.arange(len(sizes)), sizes), chances.indices]
                if len(sizes)
                else wait
            )
            wait = np.abs(np.log(np.clip(kept / chances.data, LEAST, 1)) / math.log(discount))
            rounding = EPSILON * (sizes + 16) + np.abs(chances.sum(axis=1) - 1)
            error = (
                error + (effects.moves_error + rounding * effects.moves.sum(axis=1)) * self._largest_value()
            )
        if objective.goal is not None and not isinstance(objective.goal, str):
            goal = np.flatnonzero(flat.mask(objective.goal, "goal")).tolist()
            objective = replace(objective, goal=[flat.states[i] for i in goal])
        own = flat.row_action[flat.first[top.owners()] + np.maximum(top.calls, 0)]
        fair = np.abs(effects.reward) <= effects.reward_error  # or repeating it might be worth infinity
        self._build(
            first=top.first, offsets=chances.indptr, successor=chances.indices, probability=chances.data,
            reward=np.where(fair, 0.0, effects.reward), reward_error=error + fair * np.abs(effects.reward),
            wait=wait, flow=np.zeros(len(wait)), row_action=np.where(top.calls < 0, flat.n_actions + ~top.calls, own),
            states=flat.states, actions=[*flat.actions, *(level.name for level in hierarchy.levels)],
            start=np.array(flat.start), terminal=hierarchy.stops, objective=_Fixed(**vars(objective)),
        )  # fmt: skip
        self.groups, self.state_names, self.folded = flat.groups, flat.state_names, flat.folded

    def _largest_value(self) -> float:
        """What turns an error in the transitions into one in the rewards; 0 if no such bound is known."""
        steps, live = self._discounted.steps, self.flat.rows.but(terminal=self._hierarchy.stops).live()
        leak: Floats = (1 - steps.moves.sum(axis=1) - steps.moves_error)[live]
        return float((np.abs(steps.reward[live]) / leak).max(initial=0)) if (leak > 0).all() else 0.0

    @cached_property
    def _numbers(self) -> Mapping[str, int]:
        return {level.name: k for k, level in enumerate(self._hierarchy.levels)}

    def option_model(self, option: Option | str, state: Any) -> OptionModel:
        """The exact model of an option, or of one that it calls, when it starts in `state`."""
        name, position = option.name if isinstance(option, Option) else option, self.states.position(state)
        if name not in self._numbers:
            raise ModelError(f"There is no option {name!r}.{suggest(name, self._numbers)}")
        if not self._hierarchy.levels[number := self._numbers[name]].start[position]:
            raise ModelError(f"Option {name!r} cannot start in state {state!r}.")
        discounted, plain = self._discounted.of_option(number), self._plain.of_option(number)
        transitions, chances = (
            {self.states[i]: p for i, p in zip(row.indices.tolist(), row.data.tolist(), strict=True)}
            for row in (discounted.moves[[position]], plain.moves[[position]])
        )
        return OptionModel(
            float(discounted.reward[position]), transitions, chances, float(plain.reward[position])
        )

    def _levels(self, policy: Any) -> list[Level]:
        top, plan = self._hierarchy.top, as_policy(self, policy, self.stops)
        weight = plan.weight
        if weight is None:
            weight = np.zeros(len(top.calls))
            weight[(top.first[:-1] + plan.choice)[~plan.idle]] = 1
        first = np.append(0, np.cumsum(weight > 0))[top.first]
        top = replace(top, first=first, calls=top.calls[weight > 0], weight=weight[weight > 0])
        return [*self._hierarchy.levels, top]

    def evaluate_flat(self, policy: Any, **settings: Any) -> Any:
        """A policy's value from the flat problem's own steps, with no use of the options' models.

        The `Evaluation` is of pairs: a state, and the options under way. `settings` go to `fs.evaluate`.
        """
        start = self.starting_at(settings.pop("start")).start if "start" in settings else self.start
        return evaluate(unrolled(self._hierarchy, self._levels(policy), start), "uniform", **settings)

    def controller(self, policy: Any, seed: int | None = None) -> Controller:
        """What carries a policy out in the flat problem, one action at a time."""
        return Controller(self._hierarchy, self._levels(policy), seed)
