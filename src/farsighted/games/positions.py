"""Every position and move of a game, numbered, for compiled code."""

from collections.abc import Iterable
from typing import Any

from farsighted._core.errors import ModelError
from farsighted.explore.build import explore
from farsighted.explore.growth import TooLarge
from farsighted.model.mdp import MDP
from farsighted.problem.draws import Draws
from farsighted.problem.game import Game, as_game, ask
from farsighted.problem.problem import Problem

MAX_POSITIONS = 2_000_000


class _BothSides(Problem):
    game: Game

    def start(self, rng: Draws) -> Any:
        return ask(self.game, "start", rng)

    def actions(self, s: Any) -> Iterable[Any]:
        return ask(self.game, "moves", s)

    def step(self, s: Any, action: Any, rng: Draws) -> tuple[Any, float]:
        return ask(self.game, "play", s, action, rng), 0.0

    def terminal(self, s: Any) -> bool:
        return ask(self.game, "terminal", s)


def positions(game: Game, limit: int = MAX_POSITIONS) -> MDP:
    """The model whose states are the game's positions, and whose actions are both players' moves."""
    kept = vars(as_game(game))  # as a cached property would keep it
    if "_positions" not in kept:
        name = type(game).__name__
        problem = type(name, (_BothSides,), {})(game)  # so that errors name the game
        try:
            kept["_positions"] = explore(problem, limit, False, lambda count: None).model(problem)
        except TooLarge:
            raise ModelError(f"{name} has over max_positions={limit:,} positions to list.") from None
    return kept["_positions"]
