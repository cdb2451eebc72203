"""The readable summary of a result. It is plain text: nothing in a label is interpreted."""

import math

import numpy as np

from farsighted.formats.naming import text_of
from farsighted.model.large import LargeMDP
from farsighted.model.mdp import MDP
from farsighted.report.digits import estimated, outward, proved
from farsighted.report.plain import printable
from farsighted.report.words import columns, count, label_text, listed, objective_text, value_noun
from farsighted.verbs.estimate import Estimate
from farsighted.verbs.results import Result, Solution

_ALL_ROWS = 30  # a model with more states than this shows only a few
_FEW_ROWS = 10


def summary(result: Result | Estimate) -> str:
    """The answer and any notes on it, then what it is the answer to, then the policy."""
    if isinstance(result, Estimate):
        answer, *rest = "\n".join(_estimate(result)), _trials(result)
    else:
        answer, *rest = "\n".join(_answer(result)), _facts(result), _policy(result)
    notes = "\n".join(f"Note: {printable(note)}" for note in result.notes)
    return "\n\n".join(filter(None, [answer, notes, *rest]))


def _estimate(result: Estimate) -> list[str]:
    value = "undefined" if math.isnan(result.value) else estimated(result.value, *result.bounds)
    lines = [
        f"The policy's estimated {'average ' * result.objective.average}{value_noun(result.objective)}: {value}"
    ]
    low, high = outward(*result.bounds)
    lines.append(f"Simulated, with no proof: the 95% confidence interval is {low} to {high}")
    if not result.converged:
        lines.append("Not converged: the simulation was cut short, or had not settled")
    return lines


def _trials(result: Estimate) -> str:
    runs = count(result.episodes, "run" if result.objective.average else "episode")
    effort = f"simulation, {runs}, {count(result.steps, 'step')}, {result.seconds:.2f} s"
    return columns([["Objective", objective_text(result.objective)], ["Method", effort]])


def _facts(result: Result) -> str:
    model = result.model
    sizes = [(model.n_states, "state"), (model.n_actions, "action"), (model.n_transitions, "transition")]
    effort = [result.method.replace("_", " "), count(result.sweeps, "sweep"), f"{result.seconds:.2f} s"]
    facts = [
        ["Objective", objective_text(result.objective, model.timing is not None)],
        ["Start", _start(model)],
        ["Model", ", ".join(count(*size) for size in sizes)],
        ["Method", ", ".join(filter(None, effort))],
    ]
    return columns(facts)


def _answer(result: Result) -> list[str]:
    unit = " per step" if result.model.timing is None else " per unit of time"
    noun = value_noun(result.objective) + unit * result.objective.average
    title = f"Optimal {noun}" if isinstance(result, Solution) else f"The policy's {noun}"
    if math.isnan(result.value) and result.converged:
        return [f"{title}: undefined, since it is infinity from one start state and -infinity from another"]
    low, high = outward(*result.bounds)
    lines = [f"{title}: {proved(*result.bounds) or 'known only roughly'}"]
    lines.append("Proved exactly" if low == high else f"Proved to lie between {low} and {high}")
    if not result.converged:
        lines.append("Not converged: the bounds hold, but some are further apart than was asked")
    return lines


def _start(model: MDP) -> str:
    states = np.flatnonzero(model.start)
    if len(states) == 1:
        return label_text(model.states[int(states[0])])
    evenly = model.start[states].min() == model.start[states].max()
    return f"one of {len(states):,} states, at random" + ", all equally likely" * bool(evenly)


def _policy(result: Result) -> str:
    model, objective = result.model, result.objective
    shown = list(range(min(model.n_states, _ALL_ROWS)))
    if model.n_states > _ALL_ROWS:  # the likeliest start, then the first few
        shown = list(dict.fromkeys([int(model.start.argmax()), *shown]))[:_FEW_ROWS]
    numbers = [value_noun(objective)] if result.converged else ["lower", "upper"]
    rows = [_row(result, position) for position in shown]
    heading = ["state", "first action" if objective.horizon else "action", *numbers]
    heading.append("ties with" if any(row[-1] for row in rows) else "")
    table = columns([heading, *rows], right=range(2, 2 + len(numbers)))
    if hidden := model.n_states - len(shown):
        table += f"\n... and {count(hidden, 'more state')}"
    return table


def _row(result: Result, position: int) -> list[str]:
    state, bounds = result.states[position], (float(result.lower[position]), float(result.upper[position]))
    chances = result.policy.probabilities(state)
    action = listed(list(chances)) or ("(ends)" if result.ends[position] else "(none)")
    if len(set(chances.values())) > 1:
        action = listed([f"{text_of(label)} {chance:.3g}" for label, chance in chances.items()])
    elif len(chances) > 1:
        action = f"any of {action}"
    if not result.converged:  # loose bounds would make every action look like a tie
        return [label_text(state), action, *outward(*bounds), ""]
    forgotten = isinstance(result.model, LargeMDP) and result.objective.horizon  # the later steps' values
    best = result.best_actions(state) if isinstance(result, Solution) and not forgotten else []
    value = proved(*bounds, digits=7) or " to ".join(outward(*bounds))
    return [label_text(state), action, value, listed([label for label in best if label not in chances])]
