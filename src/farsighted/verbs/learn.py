"""`fs.learn`."""

import math
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, Unpack

import numpy as np

from farsighted._core.arrays import Floats
from farsighted._core.errors import Interrupted, ModelError
from farsighted._core.files import PathLike
from farsighted._core.threads import thread_count
from farsighted._core.watch import Watch
from farsighted.agents import Agent, CertaintyEquivalence
from farsighted.exact.search import Search
from farsighted.interact.session import Session, episode_limit
from farsighted.interact.world import World
from farsighted.model.mdp import MDP
from farsighted.model.playable import Playable
from farsighted.model.policy import as_policy
from farsighted.model.rows import Rows
from farsighted.problem.objective import Keywords, Objective
from farsighted.problem.problem import Problem, objective_of
from farsighted.problem.task import check_count, check_seconds, check_seed, goal_test
from farsighted.simulate.rules import as_rule, mixture
from farsighted.verbs.accept import as_model
from farsighted.verbs.results import ends_of
from farsighted.verbs.run import Run

DEFAULT_STEPS = 100_000
_SLICE = 0.05  # seconds between looks at the clock
_SAVE_EVERY = 60.0  # seconds


def learn(
    problem: Any,
    agent: Agent | None = None,
    *,
    steps: int | None = None,
    episodes: int | None = None,
    seconds: float | None = None,
    seed: int | Iterable[int] | None = None,
    episode_steps: int | None = None,
    resume: Run | PathLike | None = None,
    checkpoint: PathLike | None = None,
    compile: bool | None = None,
    progress: Callable[[int], None] | None = None,
    **objective: Unpack[Keywords],
) -> Any:
    """Learn by interacting with a `Problem`, an `MDP` or a Gymnasium environment, and return the `Run`.

    It stops at the first of `steps`, `episodes` and `seconds`; with none given, after 100,000 steps. With no
    `agent`, one that needs no tuning is used. Several seeds give a list of runs. An episode is cut off, but not
    ended, after `episode_steps`. `resume` goes on from a run or its file, exactly as if it had never stopped, and
    `checkpoint` is a file to save it in, every minute and at the end. `progress` is told the steps so far.

    Ctrl-C, or a fault in the problem, raises an exception whose `.run` holds what was learned.
    """
    budget = _Budget(check_count("steps", steps), check_count("episodes", episodes), check_seconds(seconds))
    limit = check_count("episode_steps", episode_steps)
    if isinstance(seed, Iterable):
        if resume is not None or checkpoint is not None:
            raise ModelError("resume= and checkpoint= are for one run, so for one seed.")
        runs = [_begin(problem, agent, each, limit, objective) for each in seed]
        return _together(runs, budget, compile, threaded=isinstance(problem, MDP | Problem))
    if resume is None:
        run = _begin(problem, agent, seed, limit, objective)
    else:
        run = _resume(problem, resume, agent, seed, limit, objective)
    with Watch(budget.seconds) as watch:
        _train(run, budget, compile, watch, checkpoint, progress)
    if watch.interrupted:
        raise Interrupted(run)
    return run


class _Budget(NamedTuple):
    steps: int | None
    episodes: int | None
    seconds: float | None


def plan(rows: Rows, discount: float) -> Floats:
    """The solver, for a learner that plans. Its estimates need no proof."""
    search, sizes = Search(rows, discount, "auto", Watch()), np.abs(rows.reward)
    with np.errstate(all="ignore"):
        search.advance(1e-7 * float(np.quantile(sizes[sizes > 0], 0.1)) if sizes.any() else 1.0)
    return search.v


def new_session(agent: Any, objective: Objective, seed: Any) -> Session:
    agent = CertaintyEquivalence() if agent is None else agent
    if not isinstance(agent, Agent):
        hint = f" Did you mean {agent.__name__}()?" if isinstance(agent, type) else ""
        raise ModelError(
            f"agent must be one of fs.agents, such as fs.agents.QLearning(), not {agent!r}.{hint}"
        )
    return Session(agent, objective, check_seed(seed), plan)


def _begin(problem: Any, agent: Any, seed: Any, limit: int | None, keywords: Keywords) -> Run:
    session = new_session(agent, _defaults(problem).completed(keywords), seed)
    return Run(session, _world(problem, session, limit or episode_limit(session.objective)), problem)


def _resume(problem: Any, old: Any, agent: Any, seed: Any, limit: int | None, keywords: Keywords) -> Run:
    from farsighted.verbs.checkpoints import read_run, restore, snapshot

    saved = snapshot(old) if isinstance(old, Run) else read_run(old)
    objective = saved.objective(_defaults(problem), keywords)
    session = new_session(saved.agent(agent), objective, saved.header["seed"])
    if seed is not None and seed != session.seed:
        raise ModelError(f"The run to resume has the seed {session.seed}, not {seed}.")
    territory = restore(saved, session, problem)
    world = _world(problem, session, limit or saved.header["limit"])
    world.resume(territory, saved.header["progress"])
    return Run(session, world, problem)


def _is_environment(problem: Any) -> bool:
    gymnasium = sys.modules.get("gymnasium")
    return gymnasium is not None and isinstance(problem, gymnasium.Env | gymnasium.vector.VectorEnv)


def _defaults(problem: Any) -> Objective:
    if isinstance(problem, Problem):
        return objective_of(problem)
    return Objective() if _is_environment(problem) else as_model(problem).objective


def _world(problem: Any, session: Session, limit: int) -> World:
    objective, world = session.objective, None
    goal = objective.goal
    if _is_environment(problem):
        from farsighted.interact.gym import GymWorld, VectorWorld

        kind = VectorWorld if hasattr(problem, "num_envs") else GymWorld
        world = kind(session, limit, problem, None if goal is None else goal_test(goal))
    elif isinstance(problem, MDP) and objective.horizon is None:
        from farsighted.interact.tables import TableWorld

        reached = None if goal is None else problem.mask(goal, "goal")
        world = TableWorld(session, limit, problem, ends_of(problem, objective), reached)
    else:
        from farsighted.interact.problems import ProblemWorld

        if isinstance(problem, MDP) and goal is not None:
            goal = [problem.states[i] for i in np.flatnonzero(problem.mask(goal, "goal")).tolist()]
        simulator = Playable(problem) if isinstance(problem, MDP) else problem
        world = ProblemWorld(
            session, limit, simulator, goal if goal is None or callable(goal) else _among(goal)
        )
    if session.agent.predicts:
        session.policy_for = chances_under(session, world.describe, problem)
    return world


def _among(goal: Any) -> Callable[[Any], bool]:
    """A test that can be compiled."""
    members = goal_test(goal).__self__  # type: ignore[attr-defined]
    return lambda state: state in members


def chances_under(
    session: Session, describe: Callable[[int], Any], problem: Any
) -> Callable[[int], list[float]]:
    """For a state's number, the chance of each of its actions under a predictor's policy."""
    policy, objective = session.agent.policy, session.objective  # type: ignore[attr-defined]
    policy = getattr(policy, "policy", policy)
    if isinstance(policy, str) and policy != "uniform":
        raise ModelError(f"The only policy with a name is 'uniform', not {policy!r}.")
    rule = None if isinstance(policy, str) else as_rule(policy, objective.horizon)
    if rule is None and not isinstance(policy, str):
        model = as_model(problem)
        rule = as_rule(
            as_policy(model, policy, ends_of(model, objective), objective.horizon), objective.horizon
        )

    def chances(state: int) -> list[float]:
        key, actions = describe(state)
        if rule is None:
            return [1 / len(actions)] * len(actions)
        label, step = key if objective.horizon else (key, 0)
        given = dict(mixture(rule(label, step), {action: action for action in actions}, label))
        return [given.get(action, 0.0) / sum(given.values()) for action in actions]

    return chances


def _train(
    run: Run,
    budget: _Budget,
    compile: bool | None,
    watch: Watch,
    checkpoint: Any = None,
    progress: Any = None,
) -> None:
    session, world = run.session, run.world
    assert world is not None
    open_ended = budget.seconds is not None or budget.episodes is not None
    last_step = session.steps + (budget.steps or (math.inf if open_ended else DEFAULT_STEPS))
    last_episode = session.episodes + (budget.episodes or math.inf)
    if last_step == math.inf and budget.seconds is None and session.objective.average and world.limit > 2**60:
        raise ModelError("Average reward has no episodes to count. Give steps= or seconds=.")
    size, saved_at, first_step = 256, time.perf_counter(), session.steps
    _save(run, checkpoint)  # so that a bad path is found now
    try:
        while session.steps < last_step and session.episodes < last_episode and not watch.tick():
            # With no number of steps to go by, expect as many more as have been taken, ten times over.
            world.expect(
                min(last_step - first_step, 10 * (session.steps - first_step) if open_ended else math.inf),
                compile,
            )
            free, began = session.between_steps(), time.perf_counter()
            world.play(int(min(free, size, last_step - session.steps)), last_episode)
            size = (
                min(4 * size, 1 << 24)
                if time.perf_counter() - began < _SLICE / 4
                else size // 2 + 1
                if time.perf_counter() - began > 2 * _SLICE
                else size
            )
            if progress:
                progress(session.steps)
            if checkpoint is not None and began - saved_at > _SAVE_EVERY:
                _save(run, checkpoint)
                saved_at = time.perf_counter()
        session.check_health()
    except (Exception, KeyboardInterrupt) as error:
        error.run = run  # type: ignore[union-attr]
        raise
    finally:
        _save(run, checkpoint)


def _save(run: Run, path: Any) -> None:
    if path is not None:
        from farsighted.verbs.checkpoints import write_run

        write_run(run, path)


def _together(runs: list[Run], budget: _Budget, compile: bool | None, threaded: bool) -> list[Run]:
    """Each run has the whole budget. A live environment can serve only one at a time."""
    with Watch() as whole, ThreadPoolExecutor(thread_count() if threaded else 1) as pool:

        def train(run: Run) -> None:
            watch = Watch(budget.seconds, lambda _: whole.stopped and watch.flag.fill(True))
            if not whole.stopped:
                _train(run, budget, compile, watch)

        futures = [pool.submit(train, run) for run in runs]
        try:
            for future in futures:
                future.result()
        except BaseException:
            whole.flag[0] = True
            raise
    if whole.interrupted:
        raise Interrupted(runs)
    return runs


def loaded(archive: Any) -> Run:
    """The run in a file, which knows its policy and values but has no problem to go on with."""
    from farsighted.verbs.checkpoints import restore, saved_run

    saved = saved_run(archive)
    session = new_session(saved.plain_agent(), saved.objective(Objective(goal=()), {}), saved.header["seed"])
    run = Run(session, None, None, restore(saved, session, None))
    run.saved = {name: saved.header[name] for name in ("limit", "progress")}
    return run
