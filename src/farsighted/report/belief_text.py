"""A POMDP's solution as text, as JSON and as a page."""

import numpy as np

from farsighted.report.digits import outward, proved
from farsighted.report.json import dumps
from farsighted.report.parts import Page, Table, page_of
from farsighted.report.words import columns, count, label_text, objective_text, value_noun
from farsighted.verbs.hidden import BeliefSolution

_ALL_NODES, _FEW_NODES, _EDGES = 30, 8, 6


def _answer(result: BeliefSolution) -> list[str]:
    low, high = outward(*result.bounds)
    promise = f"costs at most {high}" if result.objective.minimize else f"earns at least {low}"
    return [
        f"Optimal {value_noun(result.objective)}: {proved(*result.bounds) or 'known only roughly'}",
        f"Proved to lie between {low} and {high}; the policy {promise}",
        *["Not converged: the bounds hold, but are further apart than was asked"] * (not result.converged),
    ]


def _facts(result: BeliefSolution) -> list[list[str]]:
    model = result.model
    sizes = [
        (model.n_states, "hidden state"),
        (model.n_actions, "action"),
        (model.n_observations, "observation"),
    ]
    return [
        ["Objective", objective_text(result.objective)],
        ["Model", ", ".join(count(*size) for size in sizes)],
        ["Method", f"{result.method}, {count(result.beliefs, 'belief')}, {result.seconds:.2f} s"],
        ["Policy", f"a graph of {count(len(result.policy), 'node')}, which begins at node 0"],
    ]


def _graph(result: BeliefSolution) -> tuple[list[list[str]], str]:
    policy, model, rows = result.policy, result.model, [["node", "action", "next node, by observation"]]
    for node in range(len(policy) if len(policy) <= _ALL_NODES else _FEW_NODES):
        row = policy.following[node]
        seen = np.flatnonzero(row >= 0).tolist()
        edges = [f"{label_text(model.observations[z])}: {row[z]}" for z in seen[:_EDGES]]
        edges = (
            [f"any: {row[seen[0]]}"]
            if len(seen) > 1 and not np.ptp(row[seen])
            else edges + ["..."] * (len(seen) > _EDGES)
        )
        rows.append(
            [str(node), label_text(model.actions[int(policy.action[node])]), ", ".join(edges) or "(ends)"]
        )
    hidden = len(policy) + 1 - len(rows)
    return rows, f"... and {count(hidden, 'more node')}" if hidden else ""


def belief_summary(result: BeliefSolution) -> str:
    rows, rest = _graph(result)
    notes = "\n".join(f"Note: {label_text(note)}" for note in result.notes)
    parts = "\n".join(_answer(result)), notes, columns(_facts(result)), f"{columns(rows)}\n{rest}".rstrip()
    return "\n\n".join(filter(None, parts))


def belief_json(result: BeliefSolution) -> str:
    facts = ("value", "bounds", "proved", "converged", "notes", "method", "seconds", "beliefs")
    policy = result.policy
    return dumps(
        {name: getattr(result, name) for name in facts}
        | {"objective": vars(result.objective)}
        | {name: list(getattr(result.model, name)) for name in ("states", "actions", "observations")}
        | {"policy": {"action": policy.action.tolist(), "following": policy.following.tolist()}}
    )


@page_of.register
def _page(result: BeliefSolution, seconds: float) -> Page:
    (answer, proof, *warnings), (rows, rest) = _answer(result), _graph(result)
    return Page(
        "A policy for hidden state", answer, [(name, text) for name, text in _facts(result)],
        [*warnings, *result.notes], tables=[Table("Policy graph", rows, 3, rest, True)], trust=[f"{proof}."],
        details=belief_summary(result),
    )  # fmt: skip
