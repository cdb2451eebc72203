"""A hidden state and what an agent remembers of it, taken together as one ordinary problem."""

from functools import cached_property
from typing import Any, NamedTuple

from farsighted._core.errors import Error, ModelError
from farsighted.model.playable import Playable, _Lottery
from farsighted.model.pomdp import POMDP
from farsighted.problem.branches import Continuous
from farsighted.problem.draws import Draws
from farsighted.problem.dynamics import Dynamics, _cause, check_label
from farsighted.problem.problem import Problem
from farsighted.problem.sampler import Sampler

_REDRAWS = 10_000  # of a start that is terminal


class Joint(NamedTuple):
    state: Any
    memory: Any


class Watched(Playable):
    """A POMDP as a problem with `observe`. `model` is its `.mdp`."""

    pomdp: POMDP

    @cached_property
    def _sights(self) -> dict[Any, _Lottery]:
        return {}

    def observe(self, action: Any, s: Any, rng: Draws) -> Any:
        if (sight := self._sights.get((action, s))) is None:
            pomdp, seen = self.pomdp, self.pomdp.emissions
            row = pomdp.actions.position(action) * pomdp.n_states + pomdp.states.position(s)
            entries = slice(*seen.indptr[row : row + 2].tolist())
            labels = [pomdp.observations[z] for z in seen.indices[entries].tolist()]
            sight = self._sights[action, s] = _Lottery(labels, seen.data[entries])
        return sight.draw(rng)


class _Inner(Dynamics):
    def fault(self, error: Exception, method: str, *place: Any, **named: Any) -> Error:
        """A continuous draw is no fault here: whoever wanted a model will say so, once."""
        return error if isinstance(error, Continuous) else super().fault(error, method, *place, **named)


class Remembered(Problem):
    """The memory is the last `length` observations, with the actions between them if `with_actions`."""

    hidden: Any
    length: int
    with_actions: bool
    blank: Any  # stands for what came before the first observation
    _plain = True

    @cached_property
    def _own(self) -> Dynamics:
        """So that a fault is blamed on the user's method."""
        return _Inner(self.hidden)

    @cached_property
    def first_state(self) -> Any:
        """Any one in which there is something to decide."""
        rng = Sampler(0)
        for _ in range(_REDRAWS):
            if not self._own.terminal(state := self._own.start(rng)):
                return state
        raise ModelError("Every start state is terminal, so there is nothing to learn.")

    @cached_property
    def menu(self) -> list[Any]:
        return self._own.actions(self.first_state)

    def start(self, rng: Draws) -> Joint:
        earlier = ((self.blank, None) if self.with_actions else (self.blank,)) * (self.length - 1)
        return Joint(self._own.start(rng), (*earlier, self.blank) if earlier else self.blank)

    def terminal(self, s: Joint) -> bool:
        return self._own.terminal(s.state)

    def actions(self, s: Joint) -> list[Any]:
        if (own := self._own.actions(s.state)) != self.menu and set(own) != set(self.menu):
            raise ModelError(
                f"State {s.state!r:.200} has the actions {own!r:.200}, and state {self.first_state!r:.200} has "
                f"{self.menu!r:.200}. An agent that cannot see the state needs the same actions everywhere."
            )
        return self.menu

    def step(self, s: Joint, action: Any, rng: Draws) -> tuple[Joint, float]:
        after, reward, timing = self._own.step(s.state, action, rng)
        if timing is not None:
            raise ModelError("The steps of a problem with hidden state cannot have durations.")
        seen = self.sight(action, after, rng)
        if self.length > 1:
            seen = (*s.memory[2:], action, seen) if self.with_actions else (*s.memory[1:], seen)
        return Joint(after, seen), reward

    def sight(self, action: Any, state: Any, rng: Draws) -> Any:
        try:
            return check_label(self.hidden.observe(action, state, rng), "an observation")
        except Exception as error:
            raise self._own.fault(error, "observe", state, action) from _cause(error)
