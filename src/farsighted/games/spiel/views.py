"""What search and learning know of a game beyond its rules: in general, only its observation tensor."""

from typing import Any

import numpy as np

from farsighted._core.errors import ModelError
from farsighted.games.spiel.loading import library, short_name


class View:
    """The inputs are player 0's observation tensor; then a constant, who is to move, and who moved before chance."""

    depth = 4  # of play, unless asked

    def __init__(self, game: Any) -> None:
        self.game, self._observation, self._tensor = game, None, np.zeros(0)
        if game.get_type().provides_observation_tensor:
            self._observation = library("open_spiel.python.observation").make_observation(game)
            self._tensor = self._observation.tensor
        if game.max_chance_outcomes() or game.num_distinct_actions() > 100:
            self.depth = 2

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.game,)  # OpenSpiel's observer cannot be copied

    def names(self) -> list[str]:
        shape = self.game.observation_tensor_shape() if self._observation else [0]
        return [*(f"tensor{list(place)}" for place in np.ndindex(*shape)), "constant", "turn", "moved"]

    def prior(self) -> tuple[Any, Any]:
        """The weights to begin with, and the evidence that it takes to move each."""
        return np.zeros(len(self._tensor) + 3), np.full(len(self._tensor) + 3, 30.0)

    def _look(self, state: Any) -> Any:
        if self._observation:
            self._observation.set_from(state, 0)
        return self._tensor

    def inputs(self, state: Any, side: int, before: int) -> Any:
        return np.concatenate([self._look(state), (1.0, side, 0 if side else before)])

    def adopt(self, weights: Any) -> None:
        self._weights, self._rest = weights[:-3].astype(np.float32), weights[-3:].tolist()

    def score(self, state: Any, side: int, before: int) -> float:
        """The inputs times the adopted weights."""
        constant, turn, moved = self._rest
        return (
            float(self._look(state).dot(self._weights)) + constant + (turn * side if side else moved * before)
        )

    def ordered(self, state: Any, depth: int, last: int) -> list[int]:
        """The moves to search, the likeliest first. Past the horizon, they are those that settle an exchange."""
        return state.legal_actions() if depth > 0 else []

    def quiet(self, state: Any, best: int) -> bool:
        return True

    def show(self, state: Any, below: int) -> str:
        """A bare grid gets the numbers of its rows and columns."""
        text, name = str(state).rstrip(), short_name(self.game)
        if name not in ("connect_four", "mnk", "tic_tac_toe"):
            return text
        rows = [["" if name == "connect_four" else i, *row] for i, row in enumerate(text.splitlines())]
        rows.append(["", *range(len(rows[0]) - 1)])
        return "\n".join("".join(f"{cell:>3}" for cell in row) for row in rows)

    def spellings(self, state: Any, action: int) -> list[str]:
        """The move's name, and then other ways to type it."""
        name = state.action_to_string(action).strip()
        inside = name.partition("(")[2].rstrip(")")  # x(1,2)
        return [name, inside, name[1:] if name[:1] in "xo" and name[1:].isdigit() else ""]  # x3

    def cased(self, typed: str) -> bool:
        """Whether this would be another move in small letters."""
        return False

    def state_of(self, position: str | None) -> Any:
        if position is not None:
            raise ModelError("Only chess reads a position from text. Give a Board, or a state of OpenSpiel.")
        return self.game.new_initial_state()
