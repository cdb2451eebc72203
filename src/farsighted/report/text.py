"""The readable summary of a result. It is plain text: nothing in a label is interpreted."""

import math
from typing import Any

import numpy as np
from rich.cells import cell_len

from farsighted.formats.naming import text_of
from farsighted.model.mdp import MDP
from farsighted.problem.objective import Objective
from farsighted.report.digits import estimated, outward, proved
from farsighted.report.plain import printable
from farsighted.verbs.estimate import Estimate
from farsighted.verbs.results import Result, Solution

_ALL_ROWS = 30  # a model with more states than this shows only a few
_FEW_ROWS = 10
_LISTED = 6  # labels in one cell
_LONGEST = 60  # characters in one label


def summary(result: Result | Estimate) -> str:
    """The answer and any notes on it, then what it is the answer to, then the policy."""
    if isinstance(result, Estimate):
        answer, *rest = "\n".join(_estimate(result)), _trials(result)
    else:
        answer, *rest = "\n".join(_answer(result)), _facts(result), _policy(result)
    notes = "\n".join(f"Note: {printable(note)}" for note in getattr(result, "notes", []))
    return "\n\n".join(filter(None, [answer, notes, *rest]))


def _estimate(result: Estimate) -> list[str]:
    value = "undefined" if math.isnan(result.value) else estimated(result.value, *result.bounds)
    lines = [
        f"The policy's estimated {'average ' * result.objective.average}{_noun(result.objective)}: {value}"
    ]
    low, high = outward(*result.bounds)
    lines.append(f"Simulated, with no proof: the 95% confidence interval is {low} to {high}")
    if not result.converged:
        lines.append("Not converged: the simulation was cut short, or had not settled")
    return lines


def _trials(result: Estimate) -> str:
    runs = _count(result.episodes, "run" if result.objective.average else "episode")
    effort = f"simulation, {runs}, {_count(result.steps, 'step')}, {result.seconds:.2f} s"
    return _columns([["Objective", _objective(result.objective)], ["Method", effort]])


def _facts(result: Result) -> str:
    model = result.model
    sizes = [(model.n_states, "state"), (model.n_actions, "action"), (model.n_transitions, "transition")]
    effort = [result.method.replace("_", " "), _count(result.sweeps, "sweep"), f"{result.seconds:.2f} s"]
    facts = [
        ["Objective", _objective(result.objective, getattr(model, "timing", None) is not None)],
        ["Start", _start(model)],
        ["Model", ", ".join(_count(*size) for size in sizes)],
        ["Method", ", ".join(filter(None, effort))],
    ]
    return _columns(facts)


def _answer(result: Result) -> list[str]:
    unit = " per step" if getattr(result.model, "timing", None) is None else " per unit of time"
    noun = _noun(result.objective) + unit * result.objective.average
    title = f"Optimal {noun}" if isinstance(result, Solution) else f"The policy's {noun}"
    if math.isnan(result.value) and result.converged:
        return [f"{title}: undefined, since it is infinity from one start state and -infinity from another"]
    low, high = outward(*result.bounds)
    lines = [f"{title}: {proved(*result.bounds) or 'known only roughly'}"]
    lines.append("Proved exactly" if low == high else f"Proved to lie between {low} and {high}")
    if not result.converged:
        lines.append("Not converged: the bounds hold, but some are further apart than was asked")
    return lines


def _noun(objective: Objective) -> str:
    return "cost" if objective.minimize else "value"


def _objective(objective: Objective, timed: bool = False) -> str:
    amount = "cost" if objective.minimize else "reward"
    if objective.average:
        return f"long-run average {amount}"
    parts = [f"expected total {amount}"]
    if objective.horizon is not None:
        parts.append(f"over {_count(objective.horizon, 'step')}")
    if callable(goal := objective.goal):
        parts.append("until reaching the goal")
    elif goal is not None:
        parts.append(f"until reaching {_listed(goal if isinstance(goal, list) else [goal])}")
    if objective.factor < 1:
        parts.append(f"at discount {objective.factor}" + " per unit of time" * timed)
    if objective.missed is not None:
        parts.append(f"(a miss counts as {proved(objective.missed, objective.missed)})")
    return " ".join(parts)


def _start(model: MDP) -> str:
    states = np.flatnonzero(model.start)
    if len(states) == 1:
        return _label(model.states[int(states[0])])
    evenly = model.start[states].min() == model.start[states].max()
    return f"one of {len(states):,} states, at random" + ", all equally likely" * bool(evenly)


def _policy(result: Result) -> str:
    model, objective = result.model, result.objective
    shown = list(range(min(model.n_states, _ALL_ROWS)))
    if model.n_states > _ALL_ROWS:  # the likeliest start, then the first few
        shown = list(dict.fromkeys([int(model.start.argmax()), *shown]))[:_FEW_ROWS]
    numbers = [_noun(objective)] if result.converged else ["lower", "upper"]
    rows = [_row(result, position) for position in shown]
    heading = ["state", "first action" if objective.horizon else "action", *numbers]
    heading.append("ties with" if any(row[-1] for row in rows) else "")
    table = _columns([heading, *rows], right=range(2, 2 + len(numbers)))
    if hidden := model.n_states - len(shown):
        table += f"\n... and {_count(hidden, 'more state')}"
    return table


def _row(result: Result, position: int) -> list[str]:
    state, bounds = result.states[position], (float(result.lower[position]), float(result.upper[position]))
    chances = result.policy.probabilities(state)
    action = _listed(list(chances)) or ("(ends)" if result.ends[position] else "(none)")
    if len(set(chances.values())) > 1:
        action = _listed([f"{text_of(label)} {chance:.3g}" for label, chance in chances.items()])
    elif len(chances) > 1:
        action = f"any of {action}"
    if not result.converged:  # loose bounds would make every action look like a tie
        return [_label(state), action, *outward(*bounds), ""]
    best = result.best_actions(state) if isinstance(result, Solution) else []
    value = proved(*bounds, digits=7) or " to ".join(outward(*bounds))
    return [_label(state), action, value, _listed([label for label in best if label not in chances])]


def _label(label: Any) -> str:
    text = printable(text_of(label)) or "''"
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST // 2 - 3]}...{text[-_LONGEST // 2 :]}"


def _listed(labels: list[Any]) -> str:
    more = f" and {len(labels) - _LISTED:,} more" if len(labels) > _LISTED else ""
    return ", ".join(map(_label, labels[:_LISTED])) + more


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _columns(rows: list[list[str]], right: range = range(0)) -> str:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(i: int, cell: str) -> str:
        padding = " " * (widths[i] - cell_len(cell))
        return padding + cell if i in right else cell + padding

    return "\n".join("  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in rows)
