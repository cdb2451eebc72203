"""What a log says, as a readable summary or as JSON."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import polars as pl

from farsighted.report.json import dumps
from farsighted.report.plain import printable
from farsighted.report.words import columns, count, label_text, objective_text, value_noun
from farsighted.verbs.findings import ASSUMPTION, Finding, Improvement, Score, rounded
from farsighted.verbs.fit import Fit

_SHOWN = 15  # states


def fit_summary(fit: Fit, finding: Finding | None, reworded: Callable[[str], str] = str) -> str:
    """The answer and how far to trust it, then the recommendations, then the audit."""
    markov = f"Markov test: {printable(reworded(str(fit.markov)))}"
    if finding is None:
        return f"{reworded(str(fit.audit))}\n\n{markov}"
    notes = [f"Note: {printable(reworded(note))}" for note in finding.notes]
    parts = ["\n".join([finding.headline, ASSUMPTION, markov, *notes]), columns(facts(finding))]
    parts += [_recommendations(finding)] if isinstance(finding, Improvement) else []
    return "\n\n".join([*parts, reworded(str(replace(fit.audit, notes=[])))])


def facts(finding: Finding) -> list[list[str]]:
    def figure(number: float, interval: Any = None) -> str:
        ends = [rounded(end, interval) for end in interval or ()]
        return rounded(number, interval or finding.interval) + (
            " (95% interval {} to {})".format(*ends) if ends else ""
        )

    noun = value_noun(finding.objective)
    rows = [
        ["Objective", objective_text(finding.objective, finding.timed)],
        [f"Practice's {noun}", figure(finding.practice)],
    ]
    if not isinstance(finding, Score):
        return [
            *rows,
            [
                f"Recommended {noun}",
                f"{figure(finding.value)}, on the half of the log that did not choose it",
            ],
        ]
    rows.append([f"Policy's {noun}, by the model", figure(finding.value, finding.value_interval)])
    return [*rows, [f"Policy's {noun}, doubly robust", figure(finding.robust, finding.robust_interval)]]


def recommendations(better: Improvement, most: int) -> list[list[str]]:
    """A heading, then the states: all if they are few, or else the changes first, and the most logged first."""
    frame = better.to_frame()
    if len(frame) > most:
        frame = frame.sort(pl.col("action") != pl.col("usual"), "steps", descending=True, maintain_order=True)
    rows = [["state", "recommended", "usual", "confidence", "steps"]]
    for state, action, usual, _, chance, steps, _ in frame.head(most).rows():
        sure = (
            "" if chance is None else ">99%" if chance > 0.99 else "<1%" if chance < 0.01 else f"{chance:.0%}"
        )
        rows.append(
            [
                label_text(state),
                label_text(action),
                "the same" if usual == action else label_text(usual),
                sure,
                f"{steps:,}",
            ]
        )
    return rows


def _recommendations(better: Improvement) -> str:
    states = int((~better.policy.idle).sum())
    more = f"\n... and {count(states - _SHOWN, 'more state')}" * (states > _SHOWN)
    table = columns(recommendations(better, _SHOWN), right=range(3, 5))
    return (
        f"It changes the usual action in {len(better.changes):,} of {count(states, 'state')}.\n{table}{more}"
    )


def fit_json(fit: Fit, finding: Finding | None) -> str:
    fields: dict[str, Any] = {}
    if finding is not None:
        names = ["headline", "gain", "interval", "value", "practice", "notes"]
        names += ["value_interval", "robust", "robust_interval"] * isinstance(finding, Score)
        fields = {name: getattr(finding, name) for name in names}
        fields |= {"assumption": ASSUMPTION, "objective": vars(finding.objective)}
    if isinstance(finding, Improvement):
        frame, states = (
            finding.to_frame(),
            [s for s, idle in zip(finding.states, finding.policy.idle, strict=True) if not idle],
        )
        fields |= {"states": states, "policy": list(map(finding.policy, states))}
        fields |= {name: frame[name].to_list() for name in ("usual", "lead", "confidence", "steps")}
    return dumps(fields | {"markov": fit.markov.to_dict(), "audit": fit.audit.to_dict()})
