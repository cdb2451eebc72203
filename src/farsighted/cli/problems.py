"""From the words on the command line to a problem, a policy and a verb's keywords."""

import contextlib
import os
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, cast

import farsighted as fs
from farsighted._core.errors import Error, suggest
from farsighted.cli.options import Aim, Source, given
from farsighted.cli.scripts import Scripts, is_script, split
from farsighted.cli.settings import configured, kebab, literal, pairs
from farsighted.formats.naming import FIELD_NAMES, label_from_text
from farsighted.formats.streams import extension
from farsighted.model.labels import Labels
from farsighted.problem.dynamics import Dynamics
from farsighted.problem.objective import Keywords
from farsighted.problem.problem import objective_of
from farsighted.problem.sampler import Sampler
from farsighted.verbs.accept import has_hidden_state

DOMAINS: dict[str, type[fs.Problem]] = {kebab(name): getattr(fs.domains, name) for name in fs.domains.__all__}
_GYM = "gym:"
_FOR_ANY_PROBLEM = ("problem", "settings", "start", "max_states")
_MANY_STATES = 200_000  # too many to write out in search of a text


def load(source: Source, scripts: Scripts, live: bool = False) -> Any:
    """As `load_any`, for a command that needs the state in view."""
    found = load_any(source, scripts, live)
    if has_hidden_state(found):
        raise Error(
            f"{source.problem} has hidden state, which this command cannot take: "
            "use `farsighted solve`, `evaluate`, `learn` or `compare`."
        )
    return found


def load_any(source: Source, scripts: Scripts, live: bool = False, **options: Any) -> Any:
    """What PROBLEM names: a model or a problem; or if `live`, for gym:ID, an environment for the caller to close."""
    name, settings = source.problem, pairs("--set", source.settings)
    reading = {key: value for key, value in given(source).items() if key not in _FOR_ANY_PROBLEM} | options
    if name in DOMAINS:
        found: Any = DOMAINS[name]
    elif name.startswith(_GYM):
        found = None
    elif not _exists(name):
        hint = _nearest(split(name)[0], [*DOMAINS]) or f" PROBLEM is a file, {', '.join(DOMAINS)} or gym:ID."
        raise Error(f"There is no file or domain {split(name)[0]!r}.{hint}")
    elif is_script(name):
        found = scripts.problem(name)
    else:
        _refuse_parameters(source)
        return _file(name, reading)
    for key in reading:
        raise Error(f"--{key.replace('_', '-')} applies only to a model file, and {name} is not one.")
    if found is None:
        environment = _environment(name, {key: literal(text) for key, text in settings.items()})
        if live:
            return environment
        with contextlib.closing(environment):
            return _table_of(environment, source)
    if isinstance(found, fs.MDP | fs.POMDP):
        _refuse_parameters(source)
        return found
    return configured(found, name, settings)


@contextlib.contextmanager
def in_use(environment: Any, name: str) -> Iterator[None]:
    """An environment may fail in any way, and is closed whatever happens."""
    if isinstance(environment, fs.MDP | fs.POMDP | fs.Problem):
        yield
        return
    try:
        yield
    except (fs.Error, OSError, MemoryError):
        raise
    except Exception as error:
        raise fs.Error(f"{name} failed with {type(error).__name__}: {error}") from None
    finally:
        environment.close()


def _table_of(environment: Any, source: Source) -> fs.MDP:
    start = source.start
    return fs.from_gymnasium(environment, start=int(start) if start and start.isdecimal() else None)


def explored(problem: Any, source: Source, aim: Aim, tell: Callable[[int], None] | None) -> fs.MDP:
    """The problem's finite model."""
    if not isinstance(problem, fs.Problem):
        return problem if isinstance(problem, fs.MDP) else _table_of(problem, source)
    objective_of(problem).completed(cast(Keywords, given(aim)))  # refuse now, not after the long part
    return fs.from_problem(problem, max_states=source.max_states, progress=tell)


def load_policy(
    problem: Any, scripts: Scripts, model: Callable[[], fs.MDP], name: str, features: Any = None
) -> Any:
    """The policy that --policy names. Only a table or a saved result needs the model."""
    if name == "uniform":
        return name
    if not _exists(name):
        hint = _nearest(split(name)[0], ["uniform"]) or " --policy takes a file, or the word uniform."
        raise Error(f"There is no policy file {split(name)[0]!r}.{hint}")
    if is_script(name):
        return scripts.policy(name)
    if has_hidden_state(problem):  # a saved policy graph needs no model, and all else is refused
        return fs.load_policy(name, problem)
    if extension(name) == ".fsz":
        from farsighted.formats.archive import read_archive

        with read_archive(name) as archive:
            compact = "inputs" in archive.header
        if compact:
            return fs.load_policy(name, problem, features=features)
    return fs.load_policy(name, model())


def keywords(problem: fs.MDP | fs.POMDP | fs.Problem, source: Source, aim: Aim) -> dict[str, Any]:
    """The objective and start that the user gave, with states as the problem's own labels."""
    chosen, problem = given(aim), problem.mdp if isinstance(problem, fs.POMDP) else problem
    if source.start is not None:
        chosen["start"] = _state(problem, source.start, "--start")
    if aim.goal and isinstance(problem, fs.Problem):
        chosen["goal"] = [_state(problem, text, "--goal") for text in aim.goal]
    elif aim.goal and isinstance(problem, fs.MDP):
        named = len(aim.goal) == 1 and aim.goal[0] in problem.groups
        chosen["goal"] = aim.goal[0] if named else _states(problem, aim.goal, "--goal")
    elif aim.goal:  # a live environment
        chosen["goal"] = [literal(text) for text in aim.goal]
    return chosen


def _exists(reference: str) -> bool:
    return os.path.exists(os.path.expanduser(split(reference)[0]))


def _refuse_parameters(source: Source) -> None:
    if source.settings:
        raise Error(
            f"--set applies only to a problem with parameters, and {source.problem} is a finished model."
        )


def _states(model: fs.MDP, texts: list[str], flag: str) -> list[Any]:
    """The states that these texts name, singly or by group."""
    found = []
    for text in texts:
        if text in model.groups:
            found += [model.states[position] for position in model.groups[text].tolist()]
            continue
        try:
            found.append(_state(model, text, flag))
        except Error:
            if not model.groups:
                raise
            hint = suggest(text, model.groups) or f" The groups are {Labels(sorted(model.groups), 'group')}."
            raise Error(f"{flag}: there is no state or group {text!r}.{hint}") from None
    return found


def _state(problem: fs.MDP | fs.Problem, text: str, flag: str) -> Any:
    typed = literal(FIELD_NAMES.sub("", text))
    if isinstance(problem, fs.Problem):  # with no list of states, a first state shows what they look like
        first = Dynamics(problem).start(Sampler(0))
        if isinstance(first, str):
            return text
        if isinstance(first, tuple) and not (isinstance(typed, tuple) and len(typed) == len(first)):
            raise Error(f"{flag}: {text!r} is not a state like {first!r}.")
        return first._make(typed) if hasattr(first, "_make") else typed
    states = problem.states
    if isinstance(typed, tuple) and len(states) > _MANY_STATES and not isinstance(states[0], str):
        if (position := states.find(typed)) is None:
            raise Error(f"{flag}: there is no state {text!r}.")
        return states[position]
    try:
        return label_from_text(states, text)
    except Error as error:
        raise Error(f"{flag}: t{str(error)[1:]}") from None


def _nearest(name: str, words: list[str]) -> str:
    """A suggestion from `words` and the files in the folder where `name` would be."""
    folder = os.path.dirname(name)
    try:
        files = os.listdir(Path(folder).expanduser())
    except OSError:
        files = []
    return suggest(os.path.basename(name), files if folder else [*words, *files])


def _file(name: str, reading: dict[str, Any]) -> Any:
    if "columns" in reading:
        reading["columns"] = pairs("--columns", reading["columns"])
    if "terminal" in reading and extension(name) in (".drn", ".pomdp", ".mdp", ".fsz"):
        # Only a table takes labels as text.
        texts = reading.pop("terminal")
        model = _file(name, reading)
        reading["terminal"] = _states(getattr(model, "mdp", model), texts, "--terminal")
    try:
        found = fs.load(name, **reading)
    except TypeError as error:
        for key in reading:
            if f"unexpected keyword {key!r}" in str(error):
                raise Error(
                    f"--{key.replace('_', '-')} does not apply to {name}, or any {extension(name)} file."
                ) from None
        raise
    if isinstance(found, fs.MDP | fs.POMDP):
        return found
    if isinstance(found, fs.BeliefSolution):
        found.model.mdp.objective = found.objective
        return found.model
    if isinstance(found, fs.Run):
        raise Error(f"{name} holds a run, and no problem. Give it to --resume or --policy.")
    if not isinstance(found, fs.Solution | fs.Evaluation):
        raise Error(
            f"{name} holds a trained player, and no problem. Give it to `farsighted play` or `match`."
        )
    found.model.objective = found.objective  # a saved result poses the question that it answered
    return found.model


def _environment(name: str, settings: dict[str, Any]) -> Any:
    try:
        import gymnasium
    except ImportError:
        raise Error(f"{name} needs Gymnasium: pip install gymnasium") from None
    try:
        with warnings.catch_warnings(record=True):  # an old version warns, and then fails with the same words
            return gymnasium.make(name.removeprefix(_GYM), **settings)
    except Exception as error:  # an environment may refuse its parameters in any way
        raise Error(f"Cannot make {name}: {error}") from None
