"""POMDPs and their solutions in .fsz files. What is loaded is checked like any other input."""

from typing import Any, Unpack

import numpy as np
from scipy.sparse import csr_array

from farsighted._core.errors import ModelError
from farsighted._core.files import PathLike
from farsighted.beliefs.policy import PolicyGraph
from farsighted.formats.archive import read_archive, write_archive
from farsighted.formats.label_json import decode_labels, encode_labels
from farsighted.model.pomdp import POMDP
from farsighted.problem.objective import Keywords, Objective
from farsighted.verbs.hidden import BeliefSolution
from farsighted.verbs.saved import _decode_objective, _encode_objective, _model

_FACTS: dict[str, type] = {"value": float, "converged": bool, "beliefs": int, "seconds": float}


def write_hidden(thing: POMDP | BeliefSolution, path: PathLike) -> None:
    model = thing if isinstance(thing, POMDP) else thing.model
    mdp, seen = model.mdp, model.emissions
    arrays = mdp.rows._asdict() | {"row_action": mdp.row_action, "start": mdp.start}
    if mdp.transition_reward is not None:
        arrays |= {"reward": None, "reward_error": None, "transition_reward": mdp.transition_reward}
    arrays |= {f"group{i}": members for i, members in enumerate(mdp.groups.values())}
    arrays |= {
        "sights": seen.indptr.astype(np.int64),
        "sight": seen.indices.astype(np.int64),
        "odds": seen.data,
    }
    header: dict[str, Any] = {
        name: encode_labels(getattr(model, name).items) for name in ("states", "actions", "observations")
    }
    header |= {
        "kind": "pomdp",
        "groups": list(map(str, mdp.groups)),
        "defaults": _encode_objective(mdp.objective, mdp),
    }
    if isinstance(thing, BeliefSolution):
        header |= {name: kind(getattr(thing, name)) for name, kind in _FACTS.items()}
        header |= {"kind": "pomdp solution", "bounds": thing.bounds, "notes": thing.notes}
        header["objective"] = _encode_objective(thing.objective, mdp)
        arrays |= {name: getattr(thing.policy, name).astype(np.int32) for name in ("action", "following")}
    write_archive(path, header, arrays)


def read_hidden(
    path: PathLike, *, start: Any = None, terminal: Any = None, **keywords: Unpack[Keywords]
) -> POMDP | BeliefSolution:
    Objective().overridden(keywords)  # so that a wrong keyword is not blamed on the file
    with read_archive(path) as archive:
        header = archive.header
        solved = header["kind"] != "pomdp"
        if solved and any(option is not None for option in (start, terminal, *keywords.values())):
            raise ModelError(
                f"{path} holds a finished solution, which options cannot change. Solve its .model."
            )
        mdp, names = _model(archive, start, terminal, keywords), decode_labels(header["observations"])
        parts = (
            archive.array("odds", np.float64),
            archive.array("sight", np.int64),
            archive.array("sights", np.int64),
        )
        seen = csr_array(parts, shape=(mdp.n_actions * mdp.n_states, len(names)))
        seen.check_format()
        model = POMDP.from_mdp(mdp, seen, names)
        if not solved:
            return model
        action = archive.array("action", np.int32).ravel().astype(np.int64)
        following = archive.array("following", np.int32, (len(action), len(names)))
        if (
            action.min() < 0
            or action.max() >= model.n_actions
            or following.min() < -1
            or following.max() >= len(action)
        ):
            raise ValueError("its policy does not fit its model")
        low, high = map(float, header["bounds"])
        facts: dict[str, Any] = {name: kind(header[name]) for name, kind in _FACTS.items()}
        if not low <= facts["value"] <= high:
            raise ValueError("its value is not within its bounds")
        objective = _decode_objective(header["objective"], model.states).completed({})
        policy, notes = PolicyGraph(model, action, following), list(map(str, header["notes"]))
        return BeliefSolution(model, objective, policy, bounds=(low, high), notes=notes, **facts)
