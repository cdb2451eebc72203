"""A game of OpenSpiel as an `fs.Game`."""

from functools import cached_property
from typing import Any

from farsighted._core.errors import ModelError
from farsighted.games.spiel.loading import loaded, short_name, side_names
from farsighted.problem.draws import Draws
from farsighted.problem.game import Game

# In these, a state's text, the turn and the count of moves settle all that can follow.
_TRANSPOSING = {
    "breakthrough", "clobber", "connect_four", "dots_and_boxes", "gomoku", "hex", "mnk", "nim", "othello", "pentago",
    "pig", "tic_tac_toe",
}  # fmt: skip


class Position:
    """OpenSpiel's `state`, made hashable. Do not change it."""

    __slots__ = ("_key", "moves_made", "state")

    def __init__(self, state: Any, moves_made: int, merge: bool) -> None:
        self.state, self.moves_made = state, moves_made
        self._key = (state.current_player(), moves_made, str(state)) if merge else tuple(state.history())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Position) and self._key == other._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __repr__(self) -> str:
        return f"<after {self.state.history()}>"


class Spiel(Game):
    """The game of this name, such as "connect_four(rows=4,columns=4)". Moves are OpenSpiel's action numbers.

    With `merge`, states that print alike after as many moves are one position. That is wrong where the rules look
    back, as chess's do; so by default it is on only for the games where it is known to be right.
    """

    name: str
    merge: bool | None = None

    def __post_init__(self) -> None:
        vars(self)["players"] = side_names(self._game)

    @cached_property
    def _game(self) -> Any:
        return loaded(self.name)

    @cached_property
    def _merge(self) -> bool:
        return short_name(self._game) in _TRANSPOSING if self.merge is None else self.merge

    def start(self, rng: Draws) -> Position:
        return self._settled(self._game.new_initial_state(), 0, rng)

    def turn(self, position: Position) -> int:
        return position.state.current_player()

    def moves(self, position: Position) -> list[int]:
        return position.state.legal_actions()

    def play(self, position: Position, move: int, rng: Draws) -> Position:
        if move not in (legal := self.moves(position)):  # OpenSpiel does not check
            raise ModelError(
                f"The moves in position {position!r:.200} are {legal!r:.200}, and not {move!r:.60}."
            )
        return self._settled(position.state.child(int(move)), position.moves_made + 1, rng)

    def terminal(self, position: Position) -> bool:
        return position.state.is_terminal()

    def outcome(self, position: Position) -> float:
        return position.state.returns()[0]

    def show(self, position: Position) -> str:
        return str(position.state).rstrip()

    def _settled(self, state: Any, moves_made: int, rng: Draws) -> Position:
        while state.is_chance_node():
            outcomes, odds = zip(*state.chance_outcomes(), strict=True)
            state.apply_action(int(rng.choice(outcomes, p=odds)))
        return Position(state, moves_made, self._merge)
