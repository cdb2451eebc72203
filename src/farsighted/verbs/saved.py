"""Whole models and results in .fsz files. What is loaded is checked like any other input."""

import os
import zipfile
from typing import Any, Unpack

import numpy as np

from farsighted._core.arrays import Indices
from farsighted._core.errors import ModelError
from farsighted._core.files import PathLike
from farsighted.formats.archive import Archive, read_archive, write_archive
from farsighted.formats.label_json import decode_labels, encode_labels
from farsighted.model.blocks import Stored
from farsighted.model.labels import Labels
from farsighted.model.large import LargeMDP
from farsighted.model.mdp import MDP
from farsighted.model.policy import Policy, as_policy
from farsighted.model.rows import row_sums
from farsighted.model.validate import MAX_SIZE, ROUNDING
from farsighted.problem.objective import Keywords, Objective
from farsighted.problem.problem import Problem
from farsighted.verbs.accept import as_model
from farsighted.verbs.checkpoints import loaded, policy_in, rule_in
from farsighted.verbs.compact_run import CompactRun
from farsighted.verbs.results import Evaluation, Result, Solution
from farsighted.verbs.run import Run

_RESULTS: dict[str, type[Result]] = {"solution": Solution, "evaluation": Evaluation}
_SETTINGS = ("discount", "horizon", "average", "minimize")
_FACTS: dict[str, type] = {"converged": bool, "method": str, "sweeps": int, "seconds": float}
_VALUES = ("values", "lower", "upper", "relative")
_INDICES = ("first", "offsets", "successor", "row_action")
_NUMBERS = ("probability", "reward", "reward_error", "transition_reward", "start", "wait", "flow")


def write_saved(thing: MDP | Result, path: PathLike) -> None:
    model = thing if isinstance(thing, MDP) else thing.model
    stored = model.supply if isinstance(model, LargeMDP) and isinstance(thing, MDP) else None
    if isinstance(stored, Stored):
        arrays = {name: array for name, array in stored._asdict().items() if name != "describe"}
        arrays |= {
            name: np.asarray(arrays[name], np.float64) for name in _NUMBERS if arrays.get(name) is not None
        }
    else:
        arrays = model.rows._asdict()
    arrays["row_action"] = model.row_action
    arrays["start"] = None if model.start.min() == model.start.max() else model.start
    if model.transition_reward is not None:  # the means follow from these
        arrays |= {"reward": None, "reward_error": None, "transition_reward": model.transition_reward}
    arrays |= model.timing._asdict() if model.timing else {}
    arrays |= {f"group{i}": members for i, members in enumerate(model.groups.values())}
    header: dict[str, Any] = {
        "kind": "model",
        "states": encode_labels(model.states.items),
        "actions": encode_labels(model.actions.items),
        "groups": list(map(str, model.groups)),
        "large": stored is not None,
        "state_names": model.state_names,
        "folded": model.folded if model.explored else None,
        "defaults": _encode_objective(model.objective, model),
    }
    if isinstance(thing, Result):
        header["kind"] = "solution" if isinstance(thing, Solution) else "evaluation"
        header["objective"] = _encode_objective(thing.objective, model)
        header |= {name: kind(getattr(thing, name)) for name, kind in _FACTS.items()}
        choice = None if thing.policy.choice is None else thing.policy.choice.astype(np.uint32, copy=False)
        arrays |= {name: getattr(thing, name) for name in _VALUES}
        arrays |= {"idle": thing.policy.idle, "choice": choice, "weight": thing.policy.weight}
    write_archive(path, header, arrays)


def _encode_objective(objective: Objective, model: MDP) -> dict[str, Any]:
    goal = objective.goal
    if goal is not None and not isinstance(goal, str):
        goal = np.flatnonzero(model.mask(goal, "goal")).tolist()
    missed = None if objective.missed is None else str(objective.missed)
    return {name: getattr(objective, name) for name in _SETTINGS} | {"goal": goal, "missed": missed}


def _decode_objective(saved: dict[str, Any], states: Labels) -> Objective:
    goal, missed = saved["goal"], saved["missed"]
    return Objective(
        **{name: saved[name] for name in _SETTINGS},
        goal=[states[i] for i in goal] if isinstance(goal, list) else goal,
        missed=None if missed is None else float(missed),
    )


def read_saved(
    path: PathLike,
    *,
    start: Any = None,
    terminal: Any = None,
    features: Any = None,
    mmap: bool = False,
    **objective: Unpack[Keywords],
) -> MDP | Result | Run:
    """The model, result or run in the file. A model takes another start, more terminal states or new defaults."""
    Objective().overridden(objective)  # so that a wrong keyword is not blamed on the file
    with read_archive(path) as archive:
        kind = archive.header["kind"]
        given = any(option is not None for option in (start, terminal, *objective.values()))
        if kind == "run":
            if given:
                raise ModelError(f"{path} holds a run, which options cannot change.")
            return loaded(archive, features)
        if kind == "unfinished solve":
            raise ModelError(
                f"{path} is a solve's checkpoint. To go on, solve its problem again with checkpoint=..."
            )
        if kind != "model" and kind not in _RESULTS:
            raise ModelError(
                f"{path} holds a player of {kind!r:.40}, which its own `load` reads with no options."
            )
        if features is not None:
            raise ModelError(f"features= is for a run, and {path} holds a {kind}.")
        if kind != "model" and given:
            raise ModelError(
                f"{path} holds a finished {kind}, which options cannot change. Solve its .model."
            )
        model = _model(
            archive, start, terminal, objective, kind == "model" and (mmap or archive.header.get("large"))
        )
        if isinstance(model, LargeMDP):  # mapping passes over the checksums that reading tests
            with zipfile.ZipFile(os.path.expanduser(path)) as members:
                if (damaged := members.testzip()) is not None:
                    raise ValueError(f"{damaged} fails its checksum")
        return model if kind == "model" else _result(archive, model)


def _model(archive: Archive, start: Any, terminal: Any, objective: Keywords, mapped: bool = False) -> MDP:
    header = archive.header
    if mapped and "wait" in archive:
        raise ModelError("a model with durations cannot be memory-mapped.")
    parts = {name: archive.array(name, None if mapped else np.uint32, None, mapped) for name in _INDICES}
    parts |= {name: archive.array(name, np.float64, None, mapped) for name in _NUMBERS if name in archive}
    kind = LargeMDP if mapped else MDP
    states = Labels.of(decode_labels(header["states"]), len(parts["first"]) - 1, "state")
    if len(actions := decode_labels(header["actions"])) > MAX_SIZE:
        raise ValueError(f"it claims {len(actions):,} actions")
    groups = {name: archive.array(f"group{i}", np.uint32) for i, name in enumerate(header["groups"])}
    parts |= {
        "states": states,
        "actions": actions,
        "terminal": archive.array("terminal", np.bool_, (len(states),)),
        "groups": {name: _members(states, positions) for name, positions in groups.items()},
        "objective": _decode_objective(header["defaults"], states).overridden(objective),
    }
    if terminal is not None:
        parts["terminal"] = parts["terminal"] | kind.from_rows(**parts).mask(terminal, "terminal")
    model = kind.from_rows(**parts | ({} if start is None else {"start": start}))
    model.state_names = tuple(map(str, header.get("state_names", ())))
    if (folded := header.get("folded")) is not None:
        model.explored, model.folded = True, float(folded)
    return model


def _members(states: Labels, positions: Indices) -> Any:
    return positions if states.items == range(len(states)) else [states[i] for i in positions.tolist()]


def _result(archive: Archive, model: MDP) -> Result:
    header = archive.header
    objective = _decode_objective(header["objective"], model.states).completed({})
    numbers = {
        name: archive.array(name, np.float64, (model.n_states,))
        for name in _VALUES
        if name != "relative" or name in archive
    }
    if not ((numbers["lower"] <= numbers["values"]) & (numbers["values"] <= numbers["upper"])).all():
        raise ValueError("its values are not within their bounds")
    facts: dict[str, Any] = {name: kind(header[name]) for name, kind in _FACTS.items()} | {"relative": None}
    policy = _policy(archive, model, objective.horizon)
    return _RESULTS[header["kind"]](model, objective, policy, **facts | numbers)


def _policy(archive: Archive, model: MDP, horizon: int | None) -> Policy:
    rows, idle = model.rows, archive.array("idle", np.bool_, (model.n_states,))
    if "choice" in archive:
        choice = archive.array("choice", np.uint32)
        shaped = choice.shape in ((model.n_states,), (horizon, model.n_states))
        policy, sound = Policy(model, idle, choice), shaped and ((choice < np.diff(rows.first)) | idle).all()
    else:
        weight = archive.array("weight", np.float64, rows.reward.shape)
        whole = ((weight >= 0) & (weight <= 1)).all()
        policy = Policy(model, idle, weight=weight)
        sound = whole and (np.abs(row_sums(rows.first, weight) - ~idle) <= ROUNDING).all()
    if not sound or (rows.terminal & ~idle).any():
        raise ValueError("its policy does not fit its model")
    return policy


def read_saved_policy(path: PathLike, problem: Any, features: Any = None) -> Any:
    """The policy of a saved result, as a `Policy` of the problem's model; of a compact run, as a function."""
    result = read_saved(path, features=features)
    if isinstance(result, MDP):
        raise ModelError(f"{path} holds a model, not a solution, so it has no policy.")
    if isinstance(result, CompactRun):
        return rule_in(problem, result) if isinstance(problem, MDP | Problem) else result.policy
    model = as_model(problem)
    if isinstance(result, Run):
        return policy_in(model, result)
    policy, saved = result.policy, result.model
    alike = saved.states.items == model.states.items and saved.actions.items == model.actions.items
    given = (
        policy.to_array() if alike and policy.weight is None else policy
    )  # which spares a loop over labels
    return as_policy(model, given, model.rows.terminal, policy.steps)
