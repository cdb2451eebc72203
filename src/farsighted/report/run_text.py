"""The readable summary of a run of `fs.learn`."""

import dataclasses
import math
from typing import Any

import numpy as np

from farsighted.agents.basics import ELAPSED
from farsighted.report.digits import estimated, outward, proved
from farsighted.report.plain import printable
from farsighted.report.words import columns, count, label_text, objective_text, value_noun
from farsighted.represent.settings import Representation
from farsighted.verbs.run import Run
from farsighted.verbs.verdict import Verdict

_POINTS, _STATES = 6, 5  # rows in each table


def run_summary(verdict: Verdict) -> str:
    """The answer, then what it is the answer to, the curve, and the states that matter most."""
    run = verdict.run
    met = 0 if run.compact else int(np.count_nonzero(run.session.store.used("visits")))
    amounts = [(run.steps, "step"), (run.session.episodes, "episode"), (met, "state")]
    facts = [
        ["Objective", objective_text(run.objective, _timed(run))],
        ["Agent", _agent(run.agent)],
        ["Experience", ", ".join(count(*amount) for amount in amounts if amount[0]) or "none"],
        ["Seed", str(run.seed)],
    ]
    notes = [f"Note: {printable(note)}" for note in verdict.notes]
    parts = ["\n".join(_answer(verdict) + notes), columns(facts), _curve(verdict), _states(verdict)]
    return "\n\n".join(filter(None, parts))


def _timed(run: Run) -> bool:
    return float(run.session.store.arrays["numbers"][ELAPSED]) != run.steps


def _answer(verdict: Verdict) -> list[str]:
    run, result, lines = verdict.run, verdict.result, []
    what = (
        value_noun(run.objective)
        + (" per unit of time" if _timed(run) else " per step") * run.objective.average
    )
    if result is not None:
        lines.append(f"The {'given' if run.agent.predicts else 'learned'} policy's {what}: {_value(result)}")
    if verdict.gap is None:
        return [*lines, f"Gap: unknown. {printable(verdict.why_unknown or '')}".rstrip()]
    if run.agent.predicts:
        return [f"Error of the learned values: {_number(verdict.gap)} (root mean square, by visits)", *lines]
    percent = verdict.gap_percent
    share = f" ({_number(percent, 3)}% of the optimum)" if percent and math.isfinite(percent) else ""
    lines.append(f"Optimal {what}: {_value(run.optimum)}")
    lines.append(f"Gap: {_number(verdict.gap)}{share}" + " (the policy is optimal)" * (verdict.gap == 0))
    if verdict.regret is not None:
        lines.append(f"Regret while learning: {_number(verdict.regret)}")
    return lines


def _value(result: Any) -> str:
    if math.isnan(result.bounds[0] + result.bounds[1]):
        return "unknown"
    low, high = outward(*result.bounds)
    if result.proved:
        return proved(result.bounds[0], result.bounds[1], digits=7) or f"between {low} and {high}"
    if low == high:
        return f"{low}, from fresh episodes"
    return (
        f"about {estimated(result.value, *result.bounds)} (95% interval {low} to {high}, from fresh episodes)"
    )


def _agent(agent: Any) -> str:
    """Its name, and the settings that are not its defaults."""
    return ", ".join([type(agent).__name__, *_changed(agent)])


def _changed(settings: Any) -> list[str]:
    changed = []
    for field in dataclasses.fields(settings):
        if field.name != "policy" and (value := getattr(settings, field.name)) != field.default:
            if isinstance(value, Representation):
                value = f"{type(value).__name__}({', '.join(_changed(value))})"
            changed.append(f"{field.name}={getattr(value, '__name__', value)!s:.80}")
    return changed


def _curve(verdict: Verdict) -> str:
    """Points spread evenly over the logarithm of the steps."""
    curve, run = verdict.curve, verdict.run
    last = len(curve) - 1
    stride = next((n for n in (1, 2, 5, 10) if n * (_POINTS - 1) >= last), 20)
    names = {"steps": "steps", "episodes": "episodes"} if run.session.episodes else {"steps": "steps"}
    names["reward"] = f"{'cost' if run.objective.minimize else 'reward'} rate"
    names |= {"gap": "error" if run.agent.predicts else "gap", "regret": "regret"}
    shown = [name for name in names if curve[name].null_count() <= last]
    rows = curve.select(shown)[[*range(0, last, stride), last]].rows()
    return _table([names[name] for name in shown], rows, labels=0)


def _states(verdict: Verdict) -> str:
    run, losses = verdict.run, verdict.losses
    if losses is None and run.compact:
        return ""
    if losses is None:
        title, frame = (
            "The states most visited",
            run.to_frame().sort("visits", descending=True, maintain_order=True),
        )
        kind = "relative" if run.objective.average else "learned"
        frame = frame.rename({"value": f"{kind} {value_noun(run.objective)}"})
        labels = frame.width - 2
    else:
        title, frame, labels = "The states that lose most", losses, 3
    if frame.is_empty():
        return ""
    more = f"\n... and {count(len(frame) - _STATES, 'more state')}" if len(frame) > _STATES else ""
    return f"{title}:\n{_table(frame.columns, frame.head(_STATES).rows(), labels)}{more}"


def _table(heading: list[str], rows: list[tuple[Any, ...]], labels: int) -> str:
    """The first `labels` columns hold labels, and the rest numbers."""
    cells = [[*map(label_text, row[:labels]), *map(_number, row[labels:])] for row in rows]
    return columns([heading, *cells], right=range(labels, len(heading)))


def _number(number: float | None, digits: int = 4) -> str:
    if number is None or math.isnan(number):
        return ""
    if math.isinf(number):
        return "infinity" if number > 0 else "-infinity"
    return f"{number:,.0f}" if 999.5 <= abs(number) < 1e15 else f"{number:z.{digits}g}"
