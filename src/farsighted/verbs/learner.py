"""`fs.Learner`: any agent, one step at a time, in a loop of the user's own."""

from collections.abc import Callable, Iterable
from typing import Any, Unpack

from farsighted._core.errors import ModelError
from farsighted._core.files import PathLike
from farsighted.agents import Agent
from farsighted.interact import loop
from farsighted.interact.session import NEVER, Session, Territory
from farsighted.interact.world import Met, World, as_label, never_ending
from farsighted.problem.dynamics import Unfit, check_label, parts_of
from farsighted.problem.objective import Keywords, Objective
from farsighted.verbs.arrange import new_session, teach_policy
from farsighted.verbs.checkpoints import copied, reopen
from farsighted.verbs.run import Run


class _OwnLoop(World):
    """What a `Run` needs to know of a world that the user drives."""

    def __init__(self, session: Session, actions: Callable[[Any], Iterable[Any]]) -> None:
        super().__init__(session, NEVER)
        self.met, self._actions = Met(session), actions

    def number(self, state: Any) -> int:
        met = self.met
        try:
            return met.numbers[state]
        except (KeyError, TypeError):
            label = as_label(state)
        try:
            if check_label(label, "a state") in met.numbers:
                return met.numbers[label]
            actions = [check_label(action, "an action") for action in self._actions(state)]
        except Unfit as error:
            raise ModelError(f"In your loop, {error}.") from None
        if not 0 < len(actions) == len(set(actions)):
            raise ModelError(
                f"State {state!r} needs at least one action, and none twice; it has {actions!r:.200}."
            )
        return met.add(label, actions)

    def territory(self) -> Territory:
        return self.met.territory()

    def describe(self, state: int) -> tuple[Any, list[Any]]:
        return self.met.labels[state], self.met.actions[state]

    def first_action(self, label: Any) -> Any:
        return next(iter(self._actions(label)), None)


class Learner:
    """Call `act` for each decision, and `observe` with what came of it.

    `actions` lists them, or is a function that lists a state's. `resume` goes on from a `.run` or its file.
    """

    def __init__(
        self,
        agent: Agent | None,
        actions: Iterable[Any] | Callable[[Any], Iterable[Any]],
        *,
        seed: int | None = None,
        resume: Run | PathLike | None = None,
        **objective: Unpack[Keywords],
    ) -> None:
        if not (callable(actions) or isinstance(actions, Iterable)):
            raise ModelError(
                f"actions must list them, as range(4) does, or be a function of the state; not {actions!r}."
            )
        fixed = [] if callable(actions) else list(actions)
        if resume is None:
            session, territory = new_session(agent, Objective().completed(objective), seed), None
        else:
            session, territory, _ = reopen(resume, fixed or actions, agent, seed, Objective(), objective)
        if session.objective.horizon is not None or session.objective.goal is not None:
            raise ModelError(
                "In your own loop, end episodes with terminated=True, in place of horizon= or goal=."
            )
        self._session, self._free = session, 0
        self._world = _OwnLoop(session, actions if callable(actions) else lambda state: fixed)
        if territory is not None:
            self._world.met.resume(territory)
        teach_policy(session, self._world.describe, None)

    def act(self, state: Any) -> Any:
        """The action to take, exploration included."""
        number = self._world.number(state)
        self._arrive(number)
        self._session.prepare()
        return self._world.met.actions[number][self._session.choose(number)]

    def observe(
        self, state: Any, action: Any, reward: float, after: Any, terminated: bool = False, truncated: bool = False,
        *, duration: Any = None,
    ) -> None:  # fmt: skip
        """Learn from one step. `truncated` cuts the episode off, where `terminated` says that nothing follows."""
        session, met, number = self._session, self._world.met, self._world.number(state)
        try:
            _, reward, timing = parts_of((None, reward) if duration is None else (None, reward, duration))
            taken = met.actions[number].index(as_label(action))
        except Unfit as error:
            raise ModelError(f"In state {state!r}, with action {action!r}: {error}.") from None
        except ValueError:
            raise ModelError(
                f"State {state!r} has no action {action!r}; it has {met.actions[number]!r:.200}."
            ) from None
        if terminated and session.objective.average:
            raise never_ending(state)
        following = met.end() if terminated else self._world.number(after)
        self._arrive(number)
        ending = loop.TERMINATED if terminated else loop.CUT_OFF if truncated else loop.GOES_ON
        session.respond(
            *session.lanes[0], number, taken, reward, *(timing or (1.0, 0.0)), following, ending, -1
        )
        session.lanes[0][1].place[loop.STATE] = -1 if ending else following
        self._free -= 1

    @property
    def run(self) -> Run:
        """A copy of what has been learned so far."""
        return copied(Run(self._session, self._world, None))

    def _arrive(self, number: int) -> None:
        """A jump from where the last step led starts a new episode, so that no trace leaks across."""
        if self._free <= 0:
            self._free = self._session.between_steps()
        place = self._session.lanes[0][1].place
        if place[loop.STATE] != number:
            self._session.give_up()
            place[loop.STATE] = number
