"""Runs in .fsz files, with all that is needed to go on exactly. What is loaded is checked before a kernel sees it."""

import contextlib
import copyreg
import dataclasses
import math
from collections.abc import Iterable
from itertools import islice
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from farsighted import agents
from farsighted._core.errors import ModelError
from farsighted._core.files import PathLike
from farsighted.agents.prediction import Predictor
from farsighted.formats.archive import Archive, read_archive, write_archive
from farsighted.formats.label_json import decode_labels, encode_labels
from farsighted.formats.revive import revived
from farsighted.formats.streams import extension
from farsighted.interact.audit import check_indices, check_numbers
from farsighted.interact.session import Point, Session, Territory
from farsighted.interact.world import World
from farsighted.model.labels import Labels
from farsighted.model.mdp import MDP
from farsighted.model.policy import Policy, as_policy
from farsighted.problem.dynamics import Dynamics
from farsighted.problem.objective import Keywords, Objective
from farsighted.problem.problem import Problem
from farsighted.problem.sampler import Sampler
from farsighted.verbs.arrange import defaults_of, new_session, world_for
from farsighted.verbs.run import Run

_SETTINGS = ("discount", "horizon", "average", "minimize")
_KINDS = {name: np.dtype(name) for name in ("float64", "int64", "uint32", "uint16", "uint8")}
_GIVEN_AGAIN = "given again on resuming"  # stands for a policy, which may be code
_EXAMPLES = 200  # labels from which to learn their classes
_UNKNOWN_GOAL = "a goal that was not saved"


class _Saved(NamedTuple):
    header: dict[str, Any]
    arrays: dict[str, Any]
    territory: Territory
    agent: agents.Agent | None  # None for one of the user's own classes, once it has been through a file
    goal: Any


def _agent(saved: _Saved, given: Any) -> agents.Agent:
    """The saved agent, which `given` may repeat."""
    if given is not None:
        if not isinstance(given, agents.Agent) or _encode(given) != saved.header["agent"]:
            raise ModelError(f"The run to resume has another agent: {saved.agent or saved.header['agent']}.")
        return given
    if saved.agent is None:
        raise ModelError(
            f"The run's agent, {saved.header['agent']['class']}, is not one of fs.agents. Give it again."
        )
    if isinstance(saved.agent, Predictor) and saved.agent.policy is _GIVEN_AGAIN:
        raise ModelError("A predictor's policy is not saved. To resume, give the agent again.")
    return saved.agent


def _objective(header: dict[str, Any], goal: Any) -> Objective:
    saved = header["objective"]
    return Objective(**{name: saved[name] for name in _SETTINGS}, goal=goal if saved["goal"] else None)


def _encode_objective(objective: Objective) -> dict[str, Any]:
    return {name: getattr(objective, name) for name in _SETTINGS} | {"goal": objective.goal is not None}


def _encode(setting: Any) -> Any:
    if isinstance(setting, agents.Agent | agents.Linear | agents.Decay):
        fields = {field.name: getattr(setting, field.name) for field in dataclasses.fields(setting)}
        return {"class": type(setting).__name__} | {name: _encode(value) for name, value in fields.items()}
    if isinstance(setting, str | int | None):
        return setting
    if not isinstance(setting, Real):
        return _GIVEN_AGAIN
    return float(setting) if math.isfinite(setting) else {"float": str(setting)}


def _decode(saved: Any) -> Any:
    if not isinstance(saved, dict):
        return _GIVEN_AGAIN if saved == _GIVEN_AGAIN else saved
    if "float" in saved:
        return float(saved["float"])
    if saved["class"] not in agents.__all__:
        return None
    settings = {name: _decode(value) for name, value in saved.items() if name != "class"}
    return getattr(agents, saved["class"])(**settings)


def _snapshot(run: Run) -> _Saved:
    """A view of the run as it is now."""
    session, world, store = run.session, run.world, run.session.store
    arrays = {name: store.used(name) for name in store.arrays}
    for name in ("lengths", "returns"):
        arrays[name] = arrays[name][: session.episodes]
    for i, point in enumerate(session.points):
        arrays[f"point {i} choice"] = point.choice
        if point.tries is not None:
            arrays[f"point {i} tries"] = point.tries
    header = {
        "kind": "run",
        "agent": _encode(session.agent),
        "objective": _encode_objective(session.objective),
        "seed": session.seed,
        "points": [point[:4] for point in session.points],
    }
    if world is None or run.saved:
        whereabouts, territory = run.saved, run.territory
    else:
        whereabouts, territory = {"limit": world.limit, "progress": world.progress()}, world.territory()
    goal = None if session.objective.goal is _UNKNOWN_GOAL else session.objective.goal
    return _Saved(header | whereabouts, arrays, territory, session.agent, goal)


def _restored(saved: _Saved, agent: agents.Agent, objective: Objective) -> Session:
    """A new session, with copies of the saved arrays."""
    session = new_session(agent, objective, saved.header["seed"])
    session.restore({name: array for name, array in saved.arrays.items() if not name.startswith("point ")})
    for i, (steps, episodes, reward, time) in enumerate(saved.header["points"]):
        choice, tries = saved.arrays[f"point {i} choice"], saved.arrays.get(f"point {i} tries")
        session.points.append(Point(steps, episodes, reward, time, choice, tries))
    return session


def _detached(saved: _Saved, world: World | None) -> Run:
    if saved.agent is None:
        raise ModelError("its agent is not one of fs.agents, so it can only be resumed, with that agent")
    session = _restored(saved, saved.agent, _objective(saved.header, _UNKNOWN_GOAL))
    run = Run(session, world, None, saved.territory)
    run.saved = {name: saved.header[name] for name in ("limit", "progress")}
    return run


def copied(run: Run) -> Run:
    """A copy of a run with no goal, which its world's next steps leave alone."""
    return _detached(_snapshot(run), run.world)


def reopen(
    old: Run | PathLike, problem: Any, agent: Any, seed: Any, defaults: Objective, keywords: Keywords
) -> tuple[Session, Territory, dict[str, Any]]:
    """A session to go on with, its states, and its header. What the caller gives again must be as it was."""
    saved = _snapshot(old) if isinstance(old, Run) else _read(old)
    header, goals = saved.header, (keywords.get("goal"), saved.goal, defaults.goal)
    objective = _objective(header, next((goal for goal in goals if goal is not None), None))
    if header["objective"]["goal"] and objective.goal is None:
        raise ModelError("A run's goal is not saved. To resume, give goal= again.")
    if _encode_objective(objective.completed(keywords)) != header["objective"]:
        raise ModelError(f"The run to resume has another objective: {header['objective']}.")
    if seed is not None and seed != header["seed"]:
        raise ModelError(f"The run to resume has the seed {header['seed']}, not {seed}.")
    session, territory = _restored(saved, _agent(saved, agent), objective), saved.territory
    if not isinstance(old, Run) or old.world is None:
        territory = _in_terms_of(problem, territory)
    return session, territory, header


def resumed(
    old: Run | PathLike, problem: Any, agent: Any, seed: Any, limit: int | None, keywords: Keywords
) -> Run:
    session, territory, header = reopen(old, problem, agent, seed, defaults_of(problem), keywords)
    return _attached(session, territory, header, problem, limit)


def _attached(
    session: Session, territory: Territory, header: dict[str, Any], problem: Any, limit: int | None = None
) -> Run:
    world = world_for(problem, session, limit or header["limit"])
    world.resume(territory, header["progress"])
    return Run(session, world, problem)


def _pickled(run: Run) -> Any:
    """A run holds machine code, so it travels between processes as a checkpoint; a live environment stays behind."""
    saved = _snapshot(run)
    states, actions, row_action = saved.territory
    territory = Territory(Labels(list(states), "state"), actions, row_action)
    return _unpickled, (
        saved._replace(territory=territory),
        run.problem if isinstance(run.problem, MDP | Problem) else None,
    )


def _unpickled(saved: _Saved, problem: Any) -> Run:
    if problem is None:
        return _detached(saved, None)
    session = _restored(saved, _agent(saved, None), _objective(saved.header, saved.goal))
    return _attached(session, saved.territory, saved.header, problem)


copyreg.pickle(Run, _pickled)


def _in_terms_of(problem: Any, territory: Territory) -> Territory:
    pairs = zip(territory[:2], _examples(problem), strict=True)
    states, actions = (revived(labels.items, examples, problem) for labels, examples in pairs)
    return Territory(Labels(states, "state"), Labels(actions, "action"), territory.row_action)


def _examples(problem: Any) -> tuple[Iterable[Any], Iterable[Any]]:
    """Some real states and actions. A list is the actions of a user's own loop."""
    if isinstance(problem, MDP):
        return islice(problem.states, _EXAMPLES), problem.actions
    if not isinstance(problem, Problem):
        return (), problem if isinstance(problem, list) else ()
    dynamics, rng, actions = Dynamics(problem), Sampler(0), []
    states = [dynamics.start(rng)]
    with contextlib.suppress(ModelError):  # a fault is for the run itself to meet
        for _ in range(_EXAMPLES):
            if dynamics.terminal(states[-1]):
                states.append(dynamics.start(rng))
            else:
                actions.append(rng.choice(dynamics.actions(states[-1])))
                states.append(dynamics.step(states[-1], actions[-1], rng)[0])
    return states, actions


def write_run(run: Run, path: PathLike) -> None:
    if extension(path) != ".fsz":
        raise ModelError(f"{path}: a checkpoint's name must end in .fsz.")
    header, arrays, territory, *_ = _snapshot(run)
    arrays |= {"row_action": territory.row_action}
    header |= {name: encode_labels(getattr(territory, name).items) for name in ("states", "actions")}
    write_archive(path, header | {"arrays": {name: str(a.dtype) for name, a in arrays.items()}}, arrays)


def _read(path: PathLike) -> _Saved:
    with read_archive(path) as archive:
        if archive.header["kind"] != "run":
            raise ModelError(f"{path} holds a {archive.header['kind']}, not a run of fs.learn.")
        saved = _checked(archive)
        if saved.agent is not None:
            _detached(saved, None)  # so that whatever is wrong with it is blamed on the file
        return saved


def _checked(archive: Archive) -> _Saved:
    header = archive.header
    arrays = {name: archive.array(name, _KINDS[kind]) for name, kind in header["arrays"].items()}
    row_action, actions = arrays.pop("row_action"), decode_labels(header["actions"])
    check_indices(arrays)
    check_numbers(arrays, header["limit"])
    if (
        row_action.dtype != np.uint32
        or row_action.shape != (arrays["first"][-1],)
        or (row_action >= len(actions)).any()
    ):
        raise ValueError("its actions do not fit its states")
    states = Labels.of(decode_labels(header["states"]), len(arrays["first"]) - 1, "state")
    territory = Territory(states, Labels.of(actions, len(actions), "action"), row_action)
    return _Saved(header, arrays, territory, _decode(header["agent"]), None)


def loaded(archive: Archive) -> Run:
    """The run in a file, which knows its policy and values but has no problem to go on with."""
    return _detached(_checked(archive), None)


def policy_in(model: MDP, run: Run) -> Policy:
    """A loaded run's policy, which takes the first action in a state that the run never acted in."""
    own = Run(run.session, None, None, _in_terms_of(model, run.territory))

    def decide(state: Any, step: int = 0) -> Any:
        return own.policy(state, step) if own.acts_in(state, step) else model.allowed_actions(state)[0]

    horizon = run.objective.horizon
    if run.steps and not any((key[0] if horizon else key) in model.states for key in own.states):
        raise ModelError("This run was learned on another problem: the two have no state in common.")
    return as_policy(model, decide, model.rows.terminal, horizon)
