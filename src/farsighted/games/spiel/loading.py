"""Load a game of OpenSpiel, or say why it does not suit."""

import functools
import importlib
import re
from typing import Any

from farsighted._core.errors import Error, ModelError, suggest

# OpenSpiel takes a board with no squares, and may then crash the process.
_EMPTY = re.compile(r"\b((?:num_)?(?:rows|columns|cols)|board_size|m|n)=-?0+\s*[,)]")


def library(name: str = "pyspiel") -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        raise Error("This needs OpenSpiel. Install it with: pip install 'farsighted[openspiel]'") from None


def loaded(name: Any) -> Any:
    """From a name such as "nim(pile_sizes=1;2;3)"; or from a game, which prints as its name."""
    library()
    short, bracket, settings = str(name).strip().partition("(")
    return _loaded(short.lower(), bracket + settings)


@functools.lru_cache(maxsize=64)
def _loaded(short: str, settings: str) -> Any:
    pyspiel = library()
    kinds = {kind.short_name: kind for kind in pyspiel.registered_games()}
    if short not in kinds:
        raise ModelError(f"OpenSpiel has no game {short!r:.60}.{suggest(short, kinds)}")
    if empty := _EMPTY.search(settings):
        raise ModelError(f"OpenSpiel cannot load {short + settings!r:.100}: {empty[1]} must be at least 1.")
    try:
        game = pyspiel.load_game(short + settings)
        game.new_initial_state()
    except (RuntimeError, ValueError, LookupError) as error:
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise ModelError(f"OpenSpiel cannot load {short + settings!r:.100}: {cause:.300}.") from None
    kind = game.get_type()
    faults = {
        "it is not for two players": game.num_players() != 2,
        "its players do not take turns": kind.dynamics.name != "SEQUENTIAL",
        "it has hidden information": kind.information.name != "PERFECT_INFORMATION",
        "it is not zero-sum": kind.utility.name != "ZERO_SUM",
        "it does not state the odds of its chance events": kind.chance_mode.name == "SAMPLED_STOCHASTIC",
    }
    for fault in filter(faults.get, faults):
        raise ModelError(f"OpenSpiel's {short} cannot be played here, because {fault}.")
    return game


def short_name(game: Any) -> str:
    return game.get_type().short_name


def same(one: Any, other: Any) -> bool:
    return (short_name(one), one.get_parameters()) == (short_name(other), other.get_parameters())


def side_names(game: Any) -> tuple[str, str]:
    """In OpenSpiel's order, where player 0 does not always begin."""
    if short_name(game) in ("chess", "antichess", "crazyhouse"):
        return "black", "white"
    return ("second", "first") if game.new_initial_state().current_player() == 1 else ("first", "second")
