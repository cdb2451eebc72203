"""A player that learns by playing."""

from collections.abc import Callable
from typing import Self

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
