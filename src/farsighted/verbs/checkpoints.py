"""Runs in .fsz files, with all that is needed to go on exactly. What is loaded is checked before a kernel sees it."""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np

from farsighted import agents
from farsighted._core.errors import ModelError
from farsighted._core.files import PathLike
from farsighted.formats.archive import Archive, read_archive, write_archive
from farsighted.formats.label_json import decode_labels, encode_labels
from farsighted.formats.revive import revived
from farsighted.formats.streams import extension
from farsighted.interact.audit import check_indices
from farsighted.interact.session import Point, Session, Territory
from farsighted.model.labels import Labels
from farsighted.problem.objective import Keywords, Objective
from farsighted.verbs.run import Run

_SETTINGS = ("discount", "horizon", "average", "minimize")
_KINDS = {name: np.dtype(name) for name in ("float64", "int64", "uint32", "uint16", "uint8")}
_GIVEN_AGAIN = "given again on resuming"  # stands for a policy or a goal, which may be code


class Saved(NamedTuple):
    header: dict[str, Any]
    arrays: dict[str, Any]
    territory: Territory
    source: Run | None = None  # if it has not been through a file

    def agent(self, given: Any) -> Any:
        """The saved agent, which `given` may repeat."""
        if given is not None:
            if not isinstance(given, agents.Agent) or _encode(given) != self.header["agent"]:
                raise ModelError(f"The run to resume has another agent: {_decode(self.header['agent'])}.")
            return given
        agent = self.source.agent if self.source else self.plain_agent()
        if isinstance(policy := getattr(agent, "policy", None), str) and policy == _GIVEN_AGAIN:
            raise ModelError("A predictor's policy is not saved. To resume, give the agent again.")
        return agent

    def plain_agent(self) -> Any:
        return _decode(self.header["agent"])

    def objective(self, defaults: Objective, keywords: Keywords) -> Objective:
        """The saved objective, which `keywords` may repeat."""
        saved = self.header["objective"]
        goal = (
            keywords.get(
                "goal", self.source.objective.goal if self.source and self.source.world else defaults.goal
            )
            if saved["goal"]
            else None
        )
        if saved["goal"] and goal is None:
            raise ModelError("A run's goal is not saved. To resume, give goal= again.")
        objective = Objective(**{name: saved[name] for name in _SETTINGS}, goal=goal)
        if _encode_objective(objective.completed(keywords)) != saved:
            raise ModelError(f"The run to resume has another objective: {saved}.")
        return objective


def _encode_objective(objective: Objective) -> dict[str, Any]:
    return {name: getattr(objective, name) for name in _SETTINGS} | {"goal": objective.goal is not None}


def _encode(setting: Any) -> Any:
    if isinstance(setting, agents.Agent | agents.Linear | agents.Decay):
        fields = {field.name: getattr(setting, field.name) for field in dataclasses.fields(setting)}  # type: ignore[arg-type]
        if not isinstance(fields.get("policy", ""), str):
            fields["policy"] = _GIVEN_AGAIN
        return {"class": type(setting).__name__} | {name: _encode(value) for name, value in fields.items()}
    if isinstance(setting, str | bool):
        return setting
    return float(setting) if math.isfinite(setting) else {"float": str(setting)}


def _decode(saved: Any) -> Any:
    if not isinstance(saved, dict):
        return saved
    if "float" in saved:
        return float(saved["float"])
    if saved["class"] not in agents.__all__:
        raise ModelError(f"its agent, {saved['class']}, is not one of fs.agents; to resume, give it again")
    return getattr(agents, saved["class"])(
        **{name: _decode(value) for name, value in saved.items() if name != "class"}
    )


def snapshot(run: Run) -> Saved:
    """A view of the run as it is now."""
    session, world, store = run.session, run.world, run.session.store
    arrays = {name: store.used(name) for name in store.arrays}
    for name in ("lengths", "returns"):
        arrays[name] = arrays[name][: session.episodes]
    for i, point in enumerate(session.points):
        arrays |= {
            f"point {i} {name}": array
            for name in ("choice", "tries")
            if (array := getattr(point, name)) is not None
        }
    header = {
        "kind": "run",
        "agent": _encode(session.agent),
        "objective": _encode_objective(session.objective),
        "seed": session.seed,
        "points": [point[:4] for point in session.points],
    }
    header |= run.saved or {"limit": world.limit, "progress": world.progress()}  # type: ignore[union-attr]
    return Saved(header, arrays, run.territory if run.saved else world.territory(), run)  # type: ignore[union-attr]


def restore(saved: Saved, session: Session, problem: Any) -> Territory:
    """Fill a new session with copies of the saved arrays. Labels become the problem's own classes again."""
    arrays = {name: array for name, array in saved.arrays.items() if not name.startswith("point ")}
    session.store.restore(arrays)
    session.rebuild(sum(name.startswith("place.") for name in arrays))
    session.points = [
        Point(*point, saved.arrays[f"point {i} choice"], saved.arrays.get(f"point {i} tries"))  # type: ignore[call-arg]
        for i, point in enumerate(saved.header["points"])
    ]
    if saved.source is not None or problem is None:
        return saved.territory
    states, actions, row_action = saved.territory
    return Territory(
        *(Labels(revived(each.items, problem), each.noun) for each in (states, actions)), row_action
    )  # type: ignore[call-arg, arg-type]


def write_run(run: Run, path: PathLike) -> None:
    if extension(path) != ".fsz":
        raise ModelError(f"{path}: a checkpoint's name must end in .fsz.")
    header, arrays, territory, _ = snapshot(run)
    arrays |= {"row_action": territory.row_action}
    header |= {name: encode_labels(getattr(territory, name).items) for name in ("states", "actions")}
    write_archive(path, header | {"arrays": {name: str(a.dtype) for name, a in arrays.items()}}, arrays)


def read_run(path: PathLike) -> Saved:
    with read_archive(path) as archive:
        if archive.header["kind"] != "run":
            raise ModelError(f"{path} holds a {archive.header['kind']}, not a run of fs.learn.")
        return saved_run(archive)


def saved_run(archive: Archive) -> Saved:
    header = archive.header
    arrays = {name: archive.array(name, _KINDS[kind]) for name, kind in header["arrays"].items()}
    row_action, size = arrays.pop("row_action"), int(arrays["counts"][0])
    states, actions = (
        Labels.of(decode_labels(header["states"]), size, "state"),
        decode_labels(header["actions"]),
    )
    if len(row_action) != arrays["first"][size] or (row_action >= len(actions)).any():
        raise ValueError("its actions do not fit its states")
    check_indices(arrays)
    return Saved(header, arrays, Territory(states, Labels.of(actions, len(actions), "action"), row_action))
