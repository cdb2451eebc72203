"""`fs.Learner`: any agent, one step at a time, in a loop of the user's own."""

from collections.abc import Callable, Iterable
from typing import Any, Unpack

from farsighted._core.errors import ModelError
from farsighted._core.files import PathLike
from farsighted.agents import Agent
from farsighted.interact import loop
from farsighted.interact.session import Territory
from farsighted.interact.world import Met, World, as_label, never_ending
from farsighted.problem.dynamics import Unfit, check_label, parts_of
from farsighted.problem.objective import Keywords, Objective
from farsighted.verbs.checkpoints import read_run, restore, snapshot
from farsighted.verbs.learn import chances_under, new_session
from farsighted.verbs.run import Run


class Learner(World):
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
        saved = None if resume is None else snapshot(resume) if isinstance(resume, Run) else read_run(resume)
        aim = saved.objective(Objective(), objective) if saved else Objective().completed(objective)
        if aim.horizon is not None or aim.goal is not None:
            raise ModelError(
                "In your own loop, end episodes with terminated=True, in place of horizon= or goal=."
            )
        session = new_session(
            saved.agent(agent) if saved else agent, aim, saved.header["seed"] if saved else seed
        )
        super().__init__(session, 2**62)
        fixed = None if callable(actions) else list(actions)
        self._actions: Any = actions if fixed is None else lambda state: fixed
        self._met, self._free = Met(session), 0
        if saved:
            self._met.resume(restore(saved, session, actions))
        if session.agent.predicts:
            session.policy_for = chances_under(session, self.describe, None)

    def act(self, state: Any) -> Any:
        """The action to take, exploration included."""
        session, number = self.session, self._number(state)
        self._keep_up()
        self._arrive(number)
        session.prepare()
        return self._met.actions[number][
            session.respond(*session.lanes[0], -1, 0, 0.0, 0.0, 0.0, -1, 0, number)
        ]

    def observe(
        self, state: Any, action: Any, reward: float, after: Any, terminated: bool = False, truncated: bool = False,
        *, duration: Any = None,
    ) -> None:  # fmt: skip
        """Learn from one step. `truncated` cuts the episode off, where `terminated` says that nothing follows."""
        session, met, number = self.session, self._met, self._number(state)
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
        following = met.end() if terminated else self._number(after)
        self._keep_up()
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
        saved = snapshot(Run(self.session, self, None))
        session = new_session(self.session.agent, self.session.objective, self.session.seed)
        copy = Run(session, self, None, restore(saved, session, None))
        copy.saved = {"limit": self.limit, "progress": {}}
        return copy

    def _keep_up(self) -> None:
        if self._free <= 0:
            self._free = self.session.between_steps()

    def _arrive(self, number: int) -> None:
        """A jump from where the last step led starts a new episode, so that no trace leaks across."""
        learner, tally = self.session.lanes[0]
        if (expected := int(tally.place[loop.STATE])) not in (-1, number):
            self.session.respond(learner, tally, -1, 0, 0.0, 0.0, 0.0, expected, 0, -1)
        tally.place[loop.STATE] = number

    def _number(self, state: Any) -> int:
        try:
            return self._met.numbers[state]
        except (KeyError, TypeError):
            label = as_label(state)
        try:
            if check_label(label, "a state") in self._met.numbers:
                return self._met.numbers[label]
            actions = [check_label(action, "an action") for action in self._actions(state)]
        except Unfit as error:
            raise ModelError(f"In your loop, {error}.") from None
        if not 0 < len(actions) == len(set(actions)):
            raise ModelError(
                f"State {state!r} needs at least one action, and none twice; it has {actions!r:.200}."
            )
        return self._met.add(label, actions)

    def territory(self) -> Territory:
        return self._met.territory()

    def describe(self, state: int) -> tuple[Any, list[Any]]:
        return self._met.labels[state], self._met.actions[state]

    def first_action(self, label: Any) -> Any:
        return next(iter(self._actions(label)))
