"""`farsighted evaluate`."""

import contextlib
import functools
from typing import Annotated

import typer

import farsighted as fs
from farsighted.cli.options import Aim, Effort, Output, Source, Trials, given

_POLICY = "A table of states and actions, a saved solution or run, rule.py:function, or 'uniform' for acting at random."
_FEATURES = "The features that a saved run was learned with, if any."


def evaluate(
    source: Source,
    policy: Annotated[str, typer.Option(metavar="FILE|uniform", help=_POLICY, show_default=False)],
    aim: Aim,
    effort: Effort,
    trials: Trials,
    output: Output,
    features: Annotated[
        str | None, typer.Option(metavar="FILE.py:NAME", help=_FEATURES, show_default=False)
    ] = None,
) -> int:
    """Find what a given policy is worth: with proved bounds, or by simulation."""
    from farsighted.cli import problems, progress, results, scripts
    from farsighted.explore.growth import TooLarge
    from farsighted.problem.branches import Continuous

    simulated = trials.episodes is not None or trials.steps is not None
    if simulated and output.out is not None:
        raise fs.Error(results.NO_TABLE)
    results.check_out(output, scripts.split(source.problem)[0], scripts.split(policy)[0])
    with scripts.running() as files, progress.shown() as tell, contextlib.ExitStack() as stack:
        problem = problems.load(source, files, live=True)
        stack.enter_context(problems.in_use(problem, source.problem))
        model = functools.cache(functools.partial(problems.explored, problem, source, aim, tell))
        seen = None if features is None else scripts.function("--features", features, files)
        chosen = problems.load_policy(problem, files, model, policy, seen)
        if not isinstance(problem, fs.MDP | fs.Problem):
            with contextlib.suppress(fs.ModelError):  # fs.evaluate will simulate, and say why
                problem = model()
        elif not simulated:
            with contextlib.suppress(Continuous, TooLarge):
                problem = model()
        keywords = problems.keywords(problem, source, aim) | given(effort) | given(trials)
        keywords["max_states"] = source.max_states
        ending = results.attempt(lambda: fs.evaluate(problem, chosen, progress=tell, **keywords))
    return results.deliver(ending, output, source.problem)
