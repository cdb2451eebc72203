"""The phrases and tables that every summary uses."""

from typing import Any

from rich.cells import cell_len

from farsighted.formats.naming import text_of
from farsighted.problem.objective import Objective
from farsighted.report.digits import proved
from farsighted.report.plain import printable

_LISTED = 6  # labels in one cell
_LONGEST = 60  # characters in one label


def value_noun(objective: Objective) -> str:
    return "cost" if objective.minimize else "value"


def objective_text(objective: Objective, timed: bool = False) -> str:
    amount = "cost" if objective.minimize else "reward"
    if objective.average:
        return f"long-run average {amount}"
    parts = [f"expected total {amount}"]
    if objective.horizon is not None:
        parts.append(f"over {count(objective.horizon, 'step')}")
    if callable(goal := objective.goal):
        parts.append("until reaching the goal")
    elif goal is not None:
        parts.append(f"until reaching {listed(goal if isinstance(goal, list) else [goal])}")
    if objective.factor < 1:
        parts.append(f"at discount {objective.factor}" + " per unit of time" * timed)
    if objective.missed is not None:
        parts.append(f"(a miss counts as {proved(objective.missed, objective.missed)})")
    return " ".join(parts)


def label_text(label: Any) -> str:
    text = printable(text_of(label)) or "''"
    return text if len(text) <= _LONGEST else f"{text[: _LONGEST // 2 - 3]}...{text[-_LONGEST // 2 :]}"


def listed(labels: list[Any]) -> str:
    more = f" and {len(labels) - _LISTED:,} more" if len(labels) > _LISTED else ""
    return ", ".join(map(label_text, labels[:_LISTED])) + more


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def columns(rows: list[list[str]], right: range = range(0)) -> str:
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def padded(i: int, cell: str) -> str:
        padding = " " * (widths[i] - cell_len(cell))
        return padding + cell if i in right else cell + padding

    return "\n".join("  ".join(padded(*cell) for cell in enumerate(row)).rstrip() for row in rows)
