"""`farsighted compare`."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import farsighted as fs
from farsighted.cli.exits import DONE, INTERRUPTED, say
from farsighted.cli.handover import hand_over
from farsighted.cli.options import Aim, Cluster, Method, Output, Source, flag, given
from farsighted.cli.sweep import axes

if TYPE_CHECKING:
    from farsighted.cli.scripts import Scripts

_agents, _study = (functools.partial(flag, panel) for panel in ("Agents", "Run"))
_AGENT = "A learner, as for learn; or with settings of its own, as in 'sarsa(epsilon=0.2)'. Repeatable."
_WITH = "A setting for each agent that has it; step_size=0.1,0.5 or 0.1:0.5:0.1 tries each value. Repeatable."


@dataclass(frozen=True)
class Entrants:
    agent: Annotated[list[str] | None, _agents("--agent", "NAME", _AGENT)] = None
    grid: Annotated[list[str] | None, _agents("--with", "NAME=VALUES", _WITH)] = None
    values: Annotated[str | None, _agents("--values", "NAME", "How all hold their values, as for learn.")] = (
        None
    )
    features: Annotated[str | None, _agents("--features", "FILE.py:NAME", "As for learn.")] = None
    policy: Annotated[
        str | None, _agents("--policy", "FILE|uniform", "The policy that predictors value.")
    ] = None
    window: Annotated[int | None, _agents("--window", "N", "As for learn.")] = None


@dataclass(frozen=True)
class Size:
    seeds: Annotated[
        int | None, _study("--seeds", "N", "Run each agent from seeds 0 to N-1; 10 by default.")
    ] = None
    steps: Annotated[int | None, _study("--steps", "N", "Steps in each run; 100,000 by default.")] = None
    episode_steps: Annotated[
        int | None, _study("--episode-steps", "N", "Cut an episode off after N steps.")
    ] = None
    evaluation_steps: Annotated[
        int | None,
        _study("--evaluation-steps", "N", "With no optimum, judge by N fresh steps; 10,000 by default."),
    ] = None
    checkpoint: Annotated[
        Path | None, _study("--checkpoint", "DIR", "Store each run here as it ends, and reuse those found.")
    ] = None


@dataclass(frozen=True)
class CompareOutput(Output):
    out: Annotated[Path | None, flag("Output", "--out", "FILE", "Save a row for each agent.")] = None


def compare(
    source: Source, entrants: Entrants, size: Size, cluster: Cluster, aim: Aim, output: CompareOutput
) -> int:
    """Run learners from the same seeds, and say which is best and how sure that is."""
    from farsighted.cli import problems, progress, results, scripts
    from farsighted.cli.cluster import connected
    from farsighted.report.compare_text import compare_json, compare_summary

    if not entrants.agent:
        raise fs.Error("Name the learners to compare, as in --agent q-learning --agent sarsa.")
    named = source.problem, entrants.policy, entrants.features
    results.check_out(output, *(scripts.split(name)[0] for name in named if name is not None))
    with scripts.running() as files, progress.shown() as tell:
        problem, code = problems.load_any(source, files, live=True), DONE
        with problems.in_use(problem, source.problem), connected(cluster.scheduler) as executor:
            if source.start is not None and not isinstance(problem, fs.MDP | fs.POMDP):
                raise fs.Error(
                    f"--start applies only to a model. Learning begins where {source.problem} does."
                )
            keywords = problems.keywords(problem, source, aim) | given(size)
            if "start" in keywords:
                problem = problem.starting_at(keywords.pop("start"))
            if source.max_states is not None:
                raise fs.Error(
                    "compare takes no --max-states. Save the model with fs.save, and compare on that."
                )
            model = functools.cache(functools.partial(problems.explored, problem, source, aim, tell))
            load_policy = functools.cache(functools.partial(problems.load_policy, problem, files, model))
            agents, grid = _lineup(entrants, files, load_policy)
            counted = (
                None if tell is None else lambda count: tell(f"Finished {count:,} runs (Ctrl-C to stop)")
            )
            seen = problem if entrants.window is None else fs.Window(problem, entrants.window)
            try:
                result = fs.compare(seen, agents, grid=grid, executor=executor, progress=counted, **keywords)
            except fs.Interrupted as stop:
                result, code = stop.solution, INTERRUPTED
    hand_over(
        result, lambda: (compare_json if output.json else compare_summary)(result), output, source.problem
    )
    if code == INTERRUPTED:
        say("Interrupted: these are the seeds so far.")
    return code


def _lineup(
    entrants: Entrants, files: "Scripts", load_policy: Callable[[str], Any]
) -> tuple[dict[str, Any], dict[str, list[Any]]]:
    """The agents, named as they were typed, and the grid."""
    from farsighted.cli.agents import chosen
    from farsighted.cli.settings import pairs, parameter, setting, spread

    agents: dict[str, Any] = {}
    for text in entrants.agent or ():
        name, bracket, rest = text.strip().partition("(")
        if text in agents or (bracket and not rest.endswith(")")):
            raise fs.Error(
                f"--agent {text} " + ("is given twice." if text in agents else "lacks its closing bracket.")
            )
        settings = _split(rest[:-1])
        values = None if "values" in pairs("--agent", settings) else entrants.values
        method = Method(name.strip(), settings, entrants.policy, values, entrants.features)
        agents[text] = chosen(method, files, load_policy)
    grid = {}
    for typed, text in axes("--with", entrants.grid).items():
        owners = [title for title, agent in agents.items() if typed.replace("-", "_") in vars(agent)]
        title = (owners or list(agents))[0]
        name, kind = parameter(agents[title], title, typed)
        items = _split(text) if "(" in text else spread(name, text)
        grid[name] = [setting(name, item, kind) for item in items]
    return agents, grid


def _split(text: str) -> list[str]:
    """At the commas that are outside all brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "([{") - (character in ")]}")
        if character == "," and not depth:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts if part.strip()]
