"""From `--agent` and `--with` to a learner's settings."""

import dataclasses
from collections.abc import Callable
from typing import Any

import farsighted as fs
from farsighted._core.errors import Error, suggest
from farsighted.cli.options import Method
from farsighted.cli.settings import configured, kebab, pairs

AGENTS: dict[str, Any] = {
    kebab(name): kind
    for name in fs.agents.__all__
    if fs.agents.Agent in getattr(kind := getattr(fs.agents, name), "__mro__", ())[1:]
}


def chosen(method: Method, load_policy: Callable[[str], Any]) -> Any:
    """None leaves the choice to `fs.learn`, or to the run that is resumed."""
    name, settings = method.agent, pairs("--with", method.agent_settings)
    if name is not None and name not in AGENTS:
        hint = suggest(name, AGENTS) or f" The agents are {', '.join(AGENTS)}."
        raise Error(f"There is no agent {name!r}.{hint}")
    if method.policy is not None and not (name and AGENTS[name].predicts):
        predictors = " or ".join(f"--agent {name}" for name, kind in AGENTS.items() if kind.predicts)
        raise Error(f"--policy is the policy whose values are learned by {predictors}.")
    if name is None:
        if settings:
            raise Error("--with sets an agent's settings, so name the agent with --agent.")
        return None
    if "policy" in settings:
        raise Error("Give a policy with --policy.")
    agent: Any = configured(AGENTS[name], name, settings)
    return agent if method.policy is None else dataclasses.replace(agent, policy=load_policy(method.policy))
