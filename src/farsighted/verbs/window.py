"""`fs.Window`: a problem with hidden state, as it looks to an agent that remembers only the recent past."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Unpack

from farsighted._core.checks import check_whole
from farsighted._core.errors import ModelError
from farsighted.model.policy import takes_step
from farsighted.model.pomdp import POMDP
from farsighted.model.remembered import Joint, Remembered, Watched
from farsighted.problem.dynamics import Dynamics, Unfit, check_label
from farsighted.problem.objective import Keywords, Objective
from farsighted.problem.parts import wander
from farsighted.problem.problem import objective_of
from farsighted.problem.sampler import Sampler
from farsighted.problem.task import Task, goal_test
from farsighted.verbs.accept import has_hidden_state

if TYPE_CHECKING:
    from farsighted.verbs.memoryless import BestPolicy


@dataclass(frozen=True)
class Window:
    """Give it to `fs.learn` in place of `problem`, which is a POMDP or a `Problem` with `observe`.

    The agent's memory is the last observation; or with a `length` above 1, a tuple of so many, oldest first, with
    the `actions` between them. `blank` stands for an observation from before the first action. By default it is None,
    or for a `Problem`, shaped like its observations, with 0.0 for each float and None for all else.
    """

    problem: Any
    length: int = 1
    _: KW_ONLY
    actions: bool = True
    blank: Any = None

    def __post_init__(self) -> None:
        if not has_hidden_state(self.problem):
            raise ModelError(
                "A Window needs hidden state: an fs.POMDP, an fs.Problem with observe, or fs.Sensors; "
                f"not {self.problem!r:.100}."
            )
        object.__setattr__(self, "length", check_whole("length", self.length, 1, 1_000))
        if not isinstance(self.actions, bool):
            raise ModelError(f"actions must be True or False, not {self.actions!r:.100}.")
        try:
            check_label(self.blank, "blank")
        except Unfit as error:
            raise ModelError(f"{error}.") from None

    def __reduce__(self) -> Any:
        return _window, ({field.name: getattr(self, field.name) for field in fields(self)},)

    @cached_property
    def joint(self) -> Remembered:
        """The ordinary problem whose states are `(state, memory)`."""
        problem = self.problem
        if isinstance(problem, POMDP):
            return Remembered(Watched(problem.mdp, problem), self.length, self.actions, self.blank)
        joint, rng = Remembered(problem, self.length, self.actions, self.blank), Sampler(0)
        if self.blank is not None:
            return joint
        after = Dynamics(problem).step(joint.first_state, joint.menu[0], rng)[0]
        return replace(joint, blank=_blanked(joint.sight(joint.menu[0], after, rng)))

    @property
    def objective(self) -> Objective:
        return self.problem.objective if isinstance(self.problem, POMDP) else objective_of(self.problem)

    @property
    def remembers(self) -> tuple[Any, ...]:
        """All that decides a memory, but the problem."""
        return self.length, self.actions or self.length == 1, self.blank

    @property
    def state_boxes(self) -> Any:
        return getattr(self.problem, "observation_boxes", None) if self.length == 1 else None

    @property
    def state_bounds(self) -> Any:
        return getattr(self.problem, "observation_bounds", None) if self.length == 1 else None

    def memories(self) -> Iterator[tuple[Any, list[Any]]]:
        """Those met by acting at random, each with its actions, or none at an end."""
        return ((here.memory, actions) for here, actions in wander(Task(self.joint, Objective())))

    def goal_test(self, goal: Any) -> Callable[[Joint], bool] | None:
        """A goal is one of hidden states."""
        if goal is None:
            return None
        if not isinstance(self.problem, POMDP):
            test = goal_test(goal)
            return lambda here: bool(test(here.state))
        mask, states = self.problem.mdp.mask(goal, "goal"), self.problem.states
        return lambda here: bool(mask[states.position(here.state)])

    def keywords(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """A verb's keywords, with the whole objective among them, for `joint`."""
        own: Any = {name: given[name] for name in Keywords.__annotations__ if name in given}
        objective = self.objective.completed(own)
        return {**given, **vars(objective), "goal": self.goal_test(objective.goal)}

    def evaluate(self, policy: Any, **settings: Any) -> Any:
        """The true value of a policy of the memory: a function, a dict, a run or "uniform", as in `fs.evaluate`.

        It is proved on the product of state and memory if that can be had, and is simulated otherwise.
        """
        from farsighted.verbs.evaluate import evaluate

        if settings.get("start") is not None:
            raise ModelError("A Window begins where its problem does. For a POMDP, use .starting_at(start).")
        own = getattr(policy, "problem", None)
        if isinstance(own, Window) and own.remembers != self.remembers:
            raise ModelError(
                "This run was learned with another window, so its policy knows none of these memories."
            )
        return evaluate(self.joint, _of_memory(getattr(policy, "policy", policy)), **self.keywords(settings))

    def best_deterministic(self, *, seconds: float = 10.0, **objective: Unpack[Keywords]) -> "BestPolicy":
        """The best of all policies that take one action for each memory, if `seconds` are enough to prove it."""
        from farsighted.verbs.memoryless import Policies

        return Policies(self.joint, self.keywords(objective), seconds).deterministic()

    def best_stochastic(
        self, *, starts: int = 5, seconds: float = 10.0, seed: int | None = 0, **objective: Unpack[Keywords]
    ) -> "BestPolicy":
        """The best mixture of actions for each memory that is found by climbing from so many `starts`."""
        from farsighted.verbs.memoryless import Policies

        return Policies(self.joint, self.keywords(objective), seconds).stochastic(starts, seed)


def as_seen(problem: Any) -> Any:
    """Whatever hides its state is learned through a window."""
    return Window(problem) if has_hidden_state(problem) else problem


def _window(settings: dict[str, Any]) -> Window:
    return Window(**settings)


def _blanked(seen: Any) -> Any:
    if isinstance(seen, tuple):
        parts = map(_blanked, seen)
        return seen._make(parts) if hasattr(seen, "_make") else tuple(parts)
    return 0.0 if isinstance(seen, float) else None


def _of_memory(policy: Any) -> Any:
    if isinstance(policy, str) and policy == "uniform":
        return policy
    if isinstance(policy, Mapping):
        return lambda here: policy.get(here.memory)
    if not callable(policy):
        raise ModelError(
            f"A policy of the memory is a function, a dict, a run or 'uniform', not {policy!r:.100}."
        )
    if takes_step(policy):
        return lambda here, step=0: policy(here.memory, step=step)
    return lambda here: policy(here.memory)
