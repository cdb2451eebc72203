"""A run of `fs.learn` as one strictly valid JSON object."""

import dataclasses
from typing import Any

import numpy as np

from farsighted.report.json import dumps
from farsighted.verbs.verdict import Verdict


def run_json(verdict: Verdict) -> str:
    run, result, losses = verdict.run, verdict.result, verdict.losses
    visits = run.session.store.used("visits")
    met = np.flatnonzero(visits)
    states, best = [run.states[i] for i in met.tolist()], run.optimum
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
        "states": states,
        "values": run.values[met].tolist(),
        "visits": visits[met].astype(np.int64).tolist(),
    }
    if not run.agent.predicts:
        fields["policy"] = [run.policy(*key) if run.objective.horizon else run.policy(key) for key in states]
    return dumps(fields)


def _settings(thing: Any) -> Any:
    """An agent or a schedule, by its class's name and its fields. A predictor's policy may be code, so is left out."""
    if not dataclasses.is_dataclass(thing):
        return thing
    names = [field.name for field in dataclasses.fields(thing) if field.name != "policy"]
    return {"name": type(thing).__name__} | {name: _settings(getattr(thing, name)) for name in names}
