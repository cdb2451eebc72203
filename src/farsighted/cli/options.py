"""The options that commands share, in groups. A command asks for a group by naming it as a parameter."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from pathlib import Path
from typing import Annotated, Any

import typer


def flag(panel: str, name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text, rich_help_panel=panel, show_default=False)


_source, _file, _aim, _effort, _trials, _output = (
    functools.partial(flag, panel)
    for panel in ("Problem", "Reading a file", "Objective", "Accuracy", "Simulation", "Output")
)
_agent, _prior, _budget = (functools.partial(flag, panel) for panel in ("Agent", "Prior knowledge", "Run"))
_PROBLEM = (
    "A Python file (shop.py or shop.py:Shop), a model file, gym:ID, or a domain: access-control, bandit, "
    "breakfast, car-rental, controlled-queue, crawler, four-rooms, "
    "gridworld, lost-sales, maze, mountain-car, pocket-cube, pole, racetrack, "
    "recycling-robot, refinery, river-swim."
)
_AGENTS = (
    "certainty-equivalence (the default), fitted-q (the default for continuous states), q-learning, double-q-learning, "
    "expected-sarsa, sarsa, watkins-q, monte-carlo, actor-critic, adaptive-critic, dyna-q, dyna-q-plus, "
    "smdp-q-learning, intra-option-q-learning, posterior-sampling, optimistic, "
    "prioritized-sweeping, genetic-algorithm, cmaes; to predict, td or monte-carlo-prediction."
)
_VALUES = "table, boxes, tiles, linear or network; or with settings, such as 'tiles(tilings=16)'."
_FEATURES = "A function from the state to the numbers that a representation sees."
_SETTING = "A setting, such as step_size=0.1 or 'epsilon=linear(1, 0.05, 10000)'. Repeatable."
_PREDICTED = "The policy whose values to predict, as for evaluate; uniform by default."
_METHODS = "auto (the default), value_iteration, policy_iteration, linear_program or matrix_free."


@dataclass(frozen=True)
class Source:
    """Which problem, and how to read it."""

    problem: Annotated[str, typer.Argument(metavar="PROBLEM", help=_PROBLEM, show_default=False)]
    settings: Annotated[
        list[str] | None,
        _source("--set", "NAME=VALUE", "A parameter; @FILE reads it from a file. Repeatable."),
    ] = None
    start: Annotated[str | None, _source("--start", "STATE", "The state whose value is the answer.")] = None
    max_states: Annotated[
        int | None, _source("--max-states", "N", "List up to N states, even if they seem to have no end.")
    ] = None
    terminal: Annotated[
        list[str] | None, _file("--terminal", "STATE", "A state where everything ends. Repeatable.")
    ] = None
    reward: Annotated[str | None, _file("--reward", "NAME", "Which of a DRN file's rewards to use.")] = None
    outcome: Annotated[str | None, _file("--outcome", "ID", "Which of a table's models to use.")] = None
    columns: Annotated[
        list[str] | None, _file("--columns", "ROLE=NAME", "Such as cost=price, for a table. Repeatable.")
    ] = None
    sheet: Annotated[str | None, _file("--sheet", "NAME", "Which sheet of a workbook to read.")] = None
    decimal: Annotated[str | None, _file("--decimal", "MARK", "A table's decimal mark.")] = None
    encoding: Annotated[str | None, _file("--encoding", "NAME", "Such as cp1252, if not UTF-8.")] = None
    mmap: Annotated[bool | None, _file("--mmap", None, "Leave an .fsz model's transitions in the file.")] = (
        None
    )


@dataclass(frozen=True)
class Aim:
    """The objective's keywords. None leaves the problem's own setting."""

    discount: Annotated[
        float | None, _aim("--discount", "G", "Discount per step, from 0 to 1; 1 sums all rewards.")
    ] = None
    horizon: Annotated[int | None, _aim("--horizon", "N", "Stop after N steps.")] = None
    average: Annotated[
        bool | None, _aim("--average", None, "Long-run reward per step, or per unit of time.")
    ] = None
    goal: Annotated[
        list[str] | None, _aim("--goal", "STATE", "Sum until this state or named group. Repeatable.")
    ] = None
    missed: Annotated[
        float | None, _aim("--missed", "inf|-inf", "What missing the goal is worth; by default, the worst.")
    ] = None
    minimize: Annotated[
        bool | None, _aim("--minimize/--maximize", None, "The numbers are costs, or rewards.")
    ] = None


@dataclass(frozen=True)
class Effort:
    """How close the bounds must be, and how to get there. None leaves the verb's default."""

    rtol: Annotated[float | None, _effort("--rtol", "X", "Relative tolerance; 1e-7 by default.")] = None
    atol: Annotated[
        float | None, _effort("--atol", "X", "Absolute tolerance; 1e-7 of the median reward by default.")
    ] = None
    method: Annotated[str | None, _effort("--method", "NAME", _METHODS)] = None
    seconds: Annotated[
        float | None, _effort("--seconds", "S", "Stop solving after S seconds, with the bounds so far.")
    ] = None


@dataclass(frozen=True)
class Trials:
    """How much to simulate. None leaves the verb's default."""

    episodes: Annotated[int | None, _trials("--episodes", "N", "Estimate by simulating N episodes.")] = None
    steps: Annotated[int | None, _trials("--steps", "N", "Estimate by simulating N steps.")] = None
    seed: Annotated[int | None, _trials("--seed", "N", "The same seed gives the same estimate.")] = None


@dataclass(frozen=True)
class Output:
    """Where the result goes."""

    out: Annotated[Path | None, _output("--out", "FILE", "Save every state's action, value and bounds.")] = (
        None
    )
    json: Annotated[bool, _output("--json", None, "Print one JSON object in place of the summary.")] = False
    report: Annotated[
        Path | None, _output("--report", "PAGE.html", "Write one page with the answer and its pictures.")
    ] = None


@dataclass(frozen=True)
class Method:
    """Which learner, and its settings."""

    agent: Annotated[str | None, _agent("--agent", "NAME", _AGENTS)] = None
    agent_settings: Annotated[list[str] | None, _agent("--with", "NAME=VALUE", _SETTING)] = None
    policy: Annotated[str | None, _agent("--policy", "FILE|uniform", _PREDICTED)] = None
    values: Annotated[str | None, _agent("--values", "NAME", _VALUES)] = None
    features: Annotated[str | None, _agent("--features", "FILE.py:NAME", _FEATURES)] = None
    window: Annotated[int | None, _agent("--window", "N", "With hidden state: observations to remember.")] = (
        None
    )


@dataclass(frozen=True)
class Knowledge:
    """What is known before learning begins."""

    initial: Annotated[
        str | None, _prior("--initial", "FILE", "Each state's first value: FILE.py:NAME or .fsz.")
    ] = None
    potential: Annotated[
        str | None, _prior("--potential", "FILE", "A potential to shape the rewards, likewise.")
    ] = None
    rule: Annotated[str | None, _prior("--rule", "FILE", "A policy to start from, as for evaluate.")] = None
    advice: Annotated[str | None, _prior("--advice", "FILE.py:NAME", "A state's actions worth trying.")] = (
        None
    )
    demonstrations: Annotated[
        str | None, _prior("--demonstrations", "FILE", "A table of states and the actions taken.")
    ] = None
    trust: Annotated[
        str | None, _prior("--trust", "X", "The chance of heeding them; a number or a schedule.")
    ] = None


@dataclass(frozen=True)
class Budget:
    """How long to learn, and from where. None leaves the verb's default."""

    steps: Annotated[
        int | None, _budget("--steps", "N", "Stop after N steps; 100,000 if there is no other limit.")
    ] = None
    episodes: Annotated[int | None, _budget("--episodes", "N", "Stop after N episodes.")] = None
    seconds: Annotated[float | None, _budget("--seconds", "S", "Stop learning after S seconds.")] = None
    seed: Annotated[int | None, _budget("--seed", "N", "The same seed gives the same run.")] = None
    episode_steps: Annotated[
        int | None, _budget("--episode-steps", "N", "Cut an episode off after N steps.")
    ] = None
    checkpoint: Annotated[
        Path | None, _budget("--checkpoint", "FILE", "Keep the run in this .fsz file as it goes.")
    ] = None
    resume: Annotated[Path | None, _budget("--resume", "FILE", "Go on from a saved run.")] = None


@dataclass(frozen=True)
class RunOutput(Output):
    """Where a run goes, and how it is judged."""

    out: Annotated[
        Path | None, _output("--out", "FILE", "Save the learned policy as a table, or the run as .fsz.")
    ] = None
    gap: Annotated[
        bool, _output("--gap/--no-gap", None, "Find the exact gap (the default), which lists every state.")
    ] = True


@dataclass(frozen=True)
class Machine:
    """What a solve may use. None leaves the verb's default."""

    memory: Annotated[
        str | None, _budget("--memory", "SIZE", "Such as 4GB; by default, most of what is free.")
    ] = None
    device: Annotated[str | None, _budget("--device", "cpu|cuda", "Where the backups run.")] = None
    checkpoint: Annotated[
        Path | None, _budget("--checkpoint", "FILE", "Keep the work in this file, and resume from it.")
    ] = None


@dataclass(frozen=True)
class Cluster:
    """Where the work runs. None means threads."""

    scheduler: Annotated[
        str | None, _budget("--scheduler", "ADDRESS", "Run on this Dask cluster, and not in threads.")
    ] = None


def given(options: Any) -> dict[str, Any]:
    """The options of one group that the user set."""
    return {name: value for name, value in vars(options).items() if value is not None}


def flattened(command: Callable[..., int]) -> Callable[..., int]:
    """`command` with each group's fields as parameters of its own, which is the form that Typer reads."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)}
    parameters: list[inspect.Parameter] = []
    for name, parameter in own.items():
        parameters += inspect.signature(groups[name]).parameters.values() if name in groups else [parameter]

    @functools.wraps(command)
    def call(**options: Any) -> int:
        for name, group in groups.items():
            options[name] = group(**{field.name: options.pop(field.name) for field in fields(group)})
        return command(**options)

    signature = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])
    call.__signature__ = signature  # type: ignore[attr-defined]
    call.__annotations__ = {p.name: p.annotation for p in parameters}
    return call
