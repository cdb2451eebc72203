"""The exceptions that users meet."""

import difflib
from collections.abc import Iterable
from itertools import islice
from typing import Any


class Error(Exception):
    """Anything that farsighted refuses or cannot do."""


class ModelError(Error, ValueError):
    """A model, policy, objective or file is not valid."""


class Diverged(ModelError):
    """A learner's values grew beyond all bounds. If it has weights, `run` holds the last good ones."""


class NotConverged(Error):
    """The tolerance could not be proved. `solution` holds the best valid bounds."""

    def __init__(self, message: str, solution: Any) -> None:
        super().__init__(message, solution)
        self.solution = solution
        self.bounds, self.lower, self.upper = solution.bounds, solution.lower, solution.upper

    def __str__(self) -> str:
        return str(self.args[0])


class Interrupted(KeyboardInterrupt):
    """Ctrl-C during a solve. `solution` holds the bounds proved so far; after `learn`, it and `run` hold the run."""

    def __init__(self, solution: Any) -> None:
        super().__init__()
        self.solution = self.run = solution


def suggest(wrong: object, known: Iterable[object]) -> str:
    """' Did you mean ...?' for the nearest of `known`, or '' if none is near."""
    by_text = {str(name).casefold(): name for name in islice(known, 20_000)}
    near = difflib.get_close_matches(str(wrong).casefold()[:200], by_text, n=1)
    return f" Did you mean {by_text[near[0]]!r}?" if near else ""
