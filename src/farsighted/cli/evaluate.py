"""`farsighted evaluate`."""

import contextlib
import functools
from pathlib import Path
from typing import Annotated

import typer

import farsighted as fs
from farsighted.cli.options import Aim, Effort, Output, Source, Trials, flag, given

_POLICY = (
    "A table of states and actions, a saved solution or run, rule.py:function, or 'uniform' for acting at random. "
    "Required, but for the problem 'elevator', where it may give a trained dispatcher's file."
)
_FEATURES = "The features that a saved run was learned with, if any."


def evaluate(
    source: Source,
    aim: Aim,
    effort: Effort,
    trials: Trials,
    output: Output,
    policy: Annotated[
        str | None, typer.Option(metavar="FILE|uniform", help=_POLICY, show_default=False)
    ] = None,
    features: Annotated[
        str | None, typer.Option(metavar="FILE.py:NAME", help=_FEATURES, show_default=False)
    ] = None,
    building: Annotated[
        Path | None, flag("Elevators", "--building", "FILE", "A TOML or JSON file of settings.")
    ] = None,
    hours: Annotated[
        int | None, flag("Elevators", "--hours", "N", "Hours of traffic; 500 by default.")
    ] = None,
) -> int:
    """Find what a given policy is worth: with proved bounds, or by simulation. Or compare elevator dispatchers."""
    if source.problem.lower() in ("elevator", "elevators"):
        from farsighted.cli import elevator

        options = given(source) | given(aim) | given(effort) | given(trials) | given(output)
        options |= {} if features is None else {"features": features}
        for name in options:
            if name not in ("problem", "settings", "seed", "json", "report"):
                raise fs.Error(f"--{name.replace('_', '-')} does not apply to elevators.")
        return elevator.evaluate(policy, building, hours, source.settings, trials.seed, output)
    if building is not None or hours is not None:
        raise fs.Error("--building and --hours apply only to `farsighted evaluate elevator`.")
    if policy is None:
        raise fs.Error("Missing option '--policy'. Say which policy to evaluate, as in --policy uniform.")

    from farsighted.cli import problems, progress, results, scripts
    from farsighted.explore.growth import TooLarge
    from farsighted.problem.branches import Continuous
    from farsighted.verbs.accept import has_hidden_state

    simulated = trials.episodes is not None or trials.steps is not None
    if simulated and output.out is not None:
        raise fs.Error(results.NO_TABLE)
    results.check_out(output, scripts.split(source.problem)[0], scripts.split(policy)[0])
    with scripts.running() as files, progress.shown() as tell, contextlib.ExitStack() as stack:
        problem = problems.load_any(source, files, live=True)
        stack.enter_context(problems.in_use(problem, source.problem))
        model = functools.cache(functools.partial(problems.explored, problem, source, aim, tell))
        seen = None if features is None else scripts.function("--features", features, files)
        chosen = problems.load_policy(problem, files, model, policy, seen)
        if has_hidden_state(problem):
            if output.out is not None:
                raise fs.Error("With hidden state there is no table of values, so --out does not apply.")
            if not isinstance(chosen, str | fs.PolicyGraph):
                raise fs.Error(
                    "With hidden state, --policy takes a solution saved as .fsz, or the word uniform."
                )
        elif not isinstance(problem, fs.MDP | fs.Problem):
            with contextlib.suppress(fs.ModelError):  # fs.evaluate will simulate, and say why
                problem = model()
        elif not simulated:
            with contextlib.suppress(Continuous, TooLarge):
                problem = model()
        keywords = problems.keywords(problem, source, aim) | given(effort) | given(trials)
        keywords["max_states"] = source.max_states
        ending = results.attempt(lambda: fs.evaluate(problem, chosen, progress=tell, **keywords))
    return results.deliver(ending, output, source.problem)
