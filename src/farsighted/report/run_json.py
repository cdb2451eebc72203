"""A run of `fs.learn` as one strictly valid JSON object."""

import dataclasses
from typing import Any

import numpy as np

from farsighted.report.json import dumps
from farsighted.verbs.run import Run
from farsighted.verbs.verdict import Verdict


def run_json(verdict: Verdict) -> str:
    run, result, losses = verdict.run, verdict.result, verdict.losses
    best = run.optimum
    fields = {name: getattr(result, name, None) for name in ("value", "bounds", "proved")}
    fields["optimum"] = None if best is None else {"value": best.value, "bounds": best.bounds}
    fields |= {
        name: getattr(verdict, name) for name in ("gap", "gap_percent", "regret", "why_unknown", "notes")
    }
    fields |= {
        "agent": _settings(run.agent),
        "objective": vars(run.objective),
        "seed": run.seed,
        "steps": run.steps,
        "episodes": run.session.episodes,
        "curve": verdict.curve.to_dict(as_series=False),
        "losses": None if losses is None else losses.to_dict(as_series=False),
    }
    return dumps(
        fields | (dict.fromkeys(("states", "values", "visits", "policy")) if run.compact else _table(run))
    )


def _table(run: Run) -> dict[str, Any]:
    visits = run.session.store.used("visits")
    met = np.flatnonzero(visits)
    states = [run.states[i] for i in met.tolist()]
    fields = {
        "states": states,
        "values": run.values[met].tolist(),
        "visits": visits[met].astype(np.int64).tolist(),
    }
    if not run.agent.predicts:
        fields["policy"] = [run.policy(*key) if run.objective.horizon else run.policy(key) for key in states]
    return fields


def _settings(thing: Any) -> Any:
    """An agent or a schedule, by its class's name and its fields. What may be code is left out."""
    if not dataclasses.is_dataclass(thing):
        return thing
    names = [field.name for field in dataclasses.fields(thing) if field.name not in ("policy", "features")]
    return {"name": type(thing).__name__} | {name: _settings(getattr(thing, name)) for name in names}
