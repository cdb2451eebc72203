"""From the command line to a learner's settings and its prior knowledge."""

import dataclasses
from collections.abc import Callable
from typing import Any

import farsighted as fs
from farsighted._core.errors import Error, suggest
from farsighted.agents.schedules import Schedule
from farsighted.cli.options import Knowledge, Method, given
from farsighted.cli.scripts import Scripts, function
from farsighted.cli.settings import configured, kebab, pairs, setting
from farsighted.formats.streams import extension
from farsighted.problem.dynamics import Dynamics
from farsighted.problem.sampler import Sampler
from farsighted.represent.settings import Values, name_of, representation

AGENTS: dict[str, Any] = {
    kebab(name): kind
    for name in fs.agents.__all__
    if fs.agents.Agent in getattr(kind := getattr(fs.agents, name), "__mro__", ())[1:]
}


_FOR_VALUES = {"table": "certainty-equivalence", "boxes": "certainty-equivalence", "network": "fitted-q"}


def chosen(method: Method, scripts: Scripts, load_policy: Callable[[str], Any]) -> Any:
    """None leaves the choice to `fs.learn`, or to the run that is resumed."""
    name, settings = method.agent, pairs("--with", method.agent_settings)
    if name is not None and name not in AGENTS:
        hint = suggest(name, AGENTS) or f" The agents are {', '.join(AGENTS)}."
        raise Error(f"There is no agent {name!r}.{hint}")
    if method.policy is not None and not (name and AGENTS[name].predicts):
        predictors = " or ".join(f"--agent {name}" for name, kind in AGENTS.items() if kind.predicts)
        raise Error(f"--policy is the policy whose values are learned by {predictors}.")
    if name is None and settings:
        raise Error("--with sets an agent's settings, so name the agent with --agent.")
    if "policy" in settings:
        raise Error("Give a policy with --policy.")
    values = _values(method.values or settings.pop("values", None), method.features, name, scripts)
    if name is None and values == "auto":
        return None
    name = name or _FOR_VALUES.get(name_of(values), "sarsa")
    agent: Any = configured(AGENTS[name], name, settings)
    agent = dataclasses.replace(agent, values=values)
    return agent if method.policy is None else dataclasses.replace(agent, policy=load_policy(method.policy))


def _values(text: str | None, features: str | None, agent: str | None, scripts: Scripts) -> Any:
    """Features alone mean linear weights on them, if the agent can have those."""
    values = representation(setting("--values", text or "auto", Values))
    if features is None:
        return values
    if values == "auto":
        holds = AGENTS[agent or "sarsa"].holds
        values = representation("linear" if "linear" in holds else holds[-1])
    if values == "table":
        raise Error("A table tells states apart as they are, so it takes no --features.")
    return dataclasses.replace(values, features=function("--features", features, scripts))


def prior(known: Knowledge, problem: Any, scripts: Scripts, load_policy: Callable[[str], Any]) -> Any:
    parts: dict[str, Any] = {}
    for name, text in given(known).items():
        if name == "trust":
            parts[name] = setting("--trust", text, Schedule)
        elif name == "rule":
            parts[name] = load_policy(text)
        elif name == "demonstrations":
            from farsighted.formats.demonstrations import read_demonstrations

            first = Dynamics(problem).start(Sampler(0)) if isinstance(problem, fs.Problem) else None
            parts[name] = read_demonstrations(text, getattr(first, "_fields", ()))
        else:
            saved = extension(text) == ".fsz"
            parts["values" if name == "initial" else name] = (
                fs.load(text) if saved else function(f"--{name}", text, scripts)
            )
    return fs.Prior(**parts) if parts else None
