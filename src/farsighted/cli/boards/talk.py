"""What every game asks of the person at the terminal."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

from farsighted._core.errors import Error, suggest
from farsighted.report.plain import printable

T = TypeVar("T")


class Left(Exception):
    """The person asked to leave."""


def ask(prompt: str, understood: Callable[[str], T]) -> T:
    """Ask until `understood` raises no `fs.Error`."""
    while (typed := input(prompt).strip()).lower() not in ("q", "quit", "exit"):
        try:
            return understood(typed)
        except Error as mistake:
            print(printable(str(mistake)))
    raise Left


def side_among(side: str | None, names: Sequence[str]) -> int:
    """The position of the side that --side names; the first by default."""
    known = [name.lower() for name in names]
    if side is not None and side.lower() not in known:
        raise Error(f"--side must be {' or '.join(names)}, not {side!r}.")
    return 0 if side is None else known.index(side.lower())


def opponent_among(opponent: str | None, names: Sequence[str], load: Callable[[str | None], T]) -> T | str:
    """One of `names`, or else a trained player: from its file, or the shipped one for None or "learned"."""
    if opponent is None or opponent.lower() == "learned":
        return load(None)
    if opponent.lower() in names:
        return opponent.lower()
    if not os.path.exists(os.path.expanduser(opponent)):
        hint = (
            suggest(opponent, ["learned", *names])
            or f" Give {', '.join(['learned', *names])} or a player's file."
        )
        raise Error(f"There is no opponent or file {opponent!r}.{hint}")
    return load(opponent)
