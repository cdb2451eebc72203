"""Load and save models, results and policies. The file's extension gives its format."""

import importlib
from typing import Any

from farsighted._core.errors import Error, ModelError
from farsighted._core.files import PathLike
from farsighted.formats.naming import label_from_text
from farsighted.formats.streams import extension
from farsighted.model.mdp import MDP
from farsighted.model.pomdp import POMDP

__all__ = ["label_from_text", "load", "load_policy", "save"]

_TABLES = (".csv", ".tsv", ".xlsx", ".parquet")
_CASSANDRA = (".pomdp", ".mdp")
_HIDDEN = ("pomdp", "pomdp solution")  # kinds of .fsz file
_TRAINEES = {game: (f"games.{game}", "Player") for game in ("backgammon", "checkers", "poker", "spiel")}
_TRAINEES |= {
    "elevator": ("operations.elevators", "Dispatcher"),
    "jobshop": ("operations.jobshop", "Scheduler"),
}


def _format(path: PathLike, *others: str) -> str:
    if (found := extension(path)) not in (*_TABLES, *others):
        known = ", ".join((*_TABLES, *others))
        raise ModelError(f"{path}: the name must end in one of {known}, with or without .gz.")
    return found


def load(path: PathLike, **options: Any) -> Any:
    """The model in a table, a DRN, .pomdp, .mdp or .fsz file; or the result, run or player in an .fsz file.

    A model takes `start=`, `terminal=` and the objective's keywords. A table takes the other options of
    `from_table` too, and a DRN file takes `reward=`, the name of one of its reward models. With `mmap=True`, the
    transitions of a model in an .fsz file stay there, and are read as they are needed. A .pomdp or .mdp file
    takes `renormalize=True`, to rescale rows that are far from summing to 1, and `max_cells=`.
    """
    found = _format(path, ".drn", *_CASSANDRA, ".fsz")
    if found in _CASSANDRA:
        from farsighted.formats.cassandra import read_cassandra

        return read_cassandra(path, **options)
    if found == ".fsz" and _kind_in(path) in _HIDDEN:
        from farsighted.verbs.hidden_files import read_hidden

        return read_hidden(path, **options)
    if found == ".drn":
        from farsighted.formats.drn import read_drn

        return read_drn(path, **options)
    if found == ".fsz":
        from farsighted.verbs.saved import read_saved

        trainee = None if options else _trainee_in(path)
        return read_saved(path, **options) if trainee is None else trainee.load(path)
    from farsighted.formats.transitions import from_table

    return from_table(path, **options)


def _kind_in(path: PathLike) -> str:
    from farsighted.formats.archive import read_archive

    with read_archive(path) as archive:
        return str(archive.header["kind"])


def _trainee_in(path: PathLike) -> Any:
    """The class of the trained player in a file, if it holds one."""
    home = _TRAINEES.get(_kind_in(path))
    return home and getattr(importlib.import_module(f"farsighted.{home[0]}"), home[1])


def save(thing: Any, path: PathLike) -> None:
    """Write a model, a result or a run. Only .fsz keeps everything; a warning lists what a model would lose."""
    from farsighted.verbs.results import Result
    from farsighted.verbs.run import Run

    if isinstance(thing, MDP | POMDP) and extension(path) in _CASSANDRA:
        from farsighted.formats.cassandra_writer import write_cassandra

        return write_cassandra(thing, path)
    if isinstance(thing, POMDP) and extension(path) != ".fsz":
        raise ModelError(f"{path}: a POMDP is saved as .pomdp or .fsz, with or without .gz.")
    if isinstance(getattr(thing, "model", thing), POMDP):
        from farsighted.verbs.hidden import BeliefSolution
        from farsighted.verbs.hidden_files import write_hidden

        if isinstance(thing, POMDP | BeliefSolution) and _format(path, ".fsz") == ".fsz":
            return write_hidden(thing, path)
    if hasattr(thing, "train") and hasattr(thing, "save"):
        if extension(path) != ".fsz":
            raise ModelError(f"{path}: a player is saved as .fsz.")
        return thing.save(path)
    if (
        not isinstance(thing, MDP | Result | Run)
        and hasattr(thing, "to_frame")
        and hasattr(thing, "objective")
    ):
        from farsighted.formats.table_writer import write_table

        _format(path)  # such a result is only a table
        return write_table(thing.to_frame(), path)
    if not isinstance(thing, MDP | Result | Run):
        raise Error(f"save takes a model, a solution, an evaluation or a run, not {type(thing).__name__}.")
    found = _format(path, *[".drn", ".mdp"] * isinstance(thing, MDP), ".fsz")
    if isinstance(thing, Run):
        from farsighted.formats.table_writer import write_table
        from farsighted.verbs.checkpoints import write_run

        write_run(thing, path) if found == ".fsz" else write_table(thing.to_frame(), path)
    elif found == ".fsz":
        from farsighted.verbs.saved import write_saved

        write_saved(thing, path)
    elif isinstance(thing, Result):
        from farsighted.formats.table_writer import write_table
        from farsighted.verbs.frames import result_frame

        write_table(result_frame(thing.policy, thing.values, thing.lower, thing.upper), path)
    else:
        from farsighted.formats import export

        (export.write_drn if found == ".drn" else export.write_transitions)(thing, path)


def load_policy(path: PathLike, model: Any, **options: Any) -> Any:
    """The policy in a saved result or run, or in a table with the columns state and action.

    A probability column mixes actions, and a step column gives a policy for each step of a horizon.
    A table takes the options `columns=`, `sheet=`, `decimal=` and `encoding=`, as in `from_table`.
    A run on a compact representation gives a function of the state, and takes its `features=` if it had any.
    """
    from farsighted.verbs.accept import as_model, has_hidden_state
    from farsighted.verbs.window import Window

    kind = _kind_in(path) if _format(path, ".fsz") == ".fsz" else None
    if kind in _HIDDEN:
        if kind == "pomdp" or not has_hidden_state(model):
            raise ModelError(f"{path} holds a {kind}, and no policy for this model.")
        return load(path).policy
    if kind == "run" and isinstance(model, Window):
        from farsighted.verbs.checkpoints import resumed

        return resumed(path, model, None, None, None, None, {}).policy
    if has_hidden_state(model) or isinstance(model, Window):
        raise ModelError(
            f"{path}: with hidden state, a policy is read only from .fsz: a solution's, or a run's for its fs.Window."
        )
    if kind is not None:
        from farsighted.verbs.saved import read_saved_policy

        return read_saved_policy(path, model, options.get("features"))
    from farsighted.formats.policies import read_policy

    return read_policy(path, as_model(model), **options)
