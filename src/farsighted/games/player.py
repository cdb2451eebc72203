"""A player that learns by playing."""

from collections.abc import Callable
from typing import Any, Self

from farsighted._core.errors import ModelError
from farsighted._core.files import PathLike
from farsighted.interact.trainee import Trainee


class Trained(Trainee):
    @property
    def games(self) -> int:
        """How many it has learned from."""
        return self.episodes

    def train(
        self, games: int | None = None, *, seconds: float | None = None, checkpoint: PathLike | None = None,
        progress: Callable[[Self], None] | None = None,
    ) -> Self:  # fmt: skip
        """Learn from so many more games, or for so long, whichever ends first.

        The player is saved to `checkpoint` every 20 seconds and at the end. Ctrl-C raises `fs.Interrupted`; the player
        keeps what it has learned, and is the error's `solution`.
        """
        return self._train(games, seconds, checkpoint, progress)


def check_function(side: Any, names: str) -> None:
    """Refuse a side of a match that is not the user's own function. Another game's player can be called too."""
    if not callable(side) or isinstance(side, Trainee):
        raise ModelError(f"A side must be a Player of this game, {names} or a function, not {side!r:.60}.")


def checked_switch(name: str, value: Any) -> bool:
    """The text 'false' would count as true."""
    if value not in (True, False):
        raise ModelError(f"{name} must be True or False, not {value!r:.40}.")
    return bool(value)
