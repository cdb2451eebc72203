"""From the words on the command line to a model, a policy and a verb's keywords."""

import ast
import contextlib
import inspect
import os
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import farsighted as fs
from farsighted._core.errors import Error, suggest
from farsighted.cli.options import Aim, Source, given
from farsighted.formats.naming import label_from_text
from farsighted.formats.streams import extension
from farsighted.model.labels import Labels

DOMAINS: dict[str, Callable[..., fs.MDP]] = {
    "gridworld": fs.domains.Gridworld,
    "recycling-robot": fs.domains.RecyclingRobot,
}
_GYM = "gym:"
_FOR_ANY_PROBLEM = ("problem", "settings", "start")


def load(source: Source) -> fs.MDP:
    """The model that PROBLEM names."""
    name = source.problem
    settings = {key: _literal(text) for key, text in _pairs("--set", source.settings).items()}
    reading = {key: value for key, value in given(source).items() if key not in _FOR_ANY_PROBLEM}
    if name in DOMAINS or name.startswith(_GYM):
        for key in reading:
            raise Error(f"--{key} applies only to a model file, and {name} is not one.")
        return _domain(name, settings) if name in DOMAINS else _environment(name, settings, source.start)
    if not os.path.exists(os.path.expanduser(name)):
        hint = _nearest(name, [*DOMAINS]) or f" PROBLEM is a file, {', '.join(DOMAINS)} or gym:ID."
        raise Error(f"There is no file or domain {name!r}.{hint}")
    if settings:
        raise Error(f"--set applies only to a domain or an environment, and {name} is a file.")
    return _file(name, reading)


def load_policy(name: str, model: fs.MDP) -> Any:
    """The policy that --policy names."""
    if name == "uniform":
        return name
    if not os.path.exists(os.path.expanduser(name)):
        hint = _nearest(name, ["uniform"]) or " --policy takes a file, or the word uniform."
        raise Error(f"There is no policy file {name!r}.{hint}")
    return fs.load_policy(name, model)


def keywords(model: fs.MDP, source: Source, aim: Aim) -> dict[str, Any]:
    """The objective and start that the user gave, with states as the model's own labels."""
    chosen = given(aim)
    if source.start is not None:
        chosen["start"] = _state(model, source.start, "--start")
    if aim.goal and len(aim.goal) == 1 and aim.goal[0] in model.groups:
        chosen["goal"] = aim.goal[0]
    elif aim.goal:
        chosen["goal"] = _states(model, aim.goal, "--goal")
    return chosen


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


def _state(model: fs.MDP, text: str, flag: str) -> Any:
    typed = _literal(text)
    if isinstance(typed, tuple) and text not in model.states and typed in model.states:
        return typed  # which spares writing out every label of a large model
    try:
        return label_from_text(model.states, text)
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


def _pairs(flag: str, texts: list[str] | None) -> dict[str, str]:
    pairs = {}
    for text in texts or ():
        name, equals, value = (part.strip() for part in text.partition("="))
        if not name or not equals:
            raise Error(f"{flag} takes NAME=VALUE, not {text!r}.")
        pairs[name] = value
    return pairs


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, TypeError, SyntaxError):
        return text


def _file(name: str, reading: dict[str, Any]) -> fs.MDP:
    if "columns" in reading:
        reading["columns"] = _pairs("--columns", reading["columns"])
    if "terminal" in reading and extension(name) in (".drn", ".fsz"):  # only a table takes labels as text
        texts = reading.pop("terminal")
        reading["terminal"] = _states(_file(name, reading), texts, "--terminal")
    try:
        found = fs.load(name, **reading)
    except TypeError as error:
        for key in reading:
            if f"unexpected keyword {key!r}" in str(error):
                raise Error(f"--{key} does not apply to {name}, or any {extension(name)} file.") from None
        raise
    if isinstance(found, fs.MDP):
        return found
    found.model.objective = found.objective  # a saved result poses the question that it answered
    return found.model


def _domain(name: str, settings: dict[str, Any]) -> fs.MDP:
    known = inspect.signature(DOMAINS[name]).parameters
    for key, value in settings.items():
        if key not in known:
            hint = suggest(key, known) or f" It has {', '.join(known)}."
            raise Error(f"{name} has no parameter {key!r}.{hint}")
        if isinstance(known[key].default, int | float) and not isinstance(value, int | float):
            raise Error(f"{key} must be a finite number, not {value!r}.")
    return DOMAINS[name](**settings)


def _environment(name: str, settings: dict[str, Any], start: str | None) -> fs.MDP:
    try:
        import gymnasium
    except ImportError:
        raise Error(f"{name} needs Gymnasium: pip install gymnasium") from None
    try:
        with warnings.catch_warnings(record=True):  # an old version warns, and then fails with the same words
            environment = gymnasium.make(name.removeprefix(_GYM), **settings)
    except Exception as error:  # an environment may refuse its parameters in any way
        raise Error(f"Cannot make {name}: {error}") from None
    with contextlib.closing(environment):
        return fs.from_gymnasium(environment, start=int(start) if start and start.isdecimal() else None)
