"""`farsighted evaluate`."""

import contextlib
import functools
from typing import Annotated

import typer

import farsighted as fs
from farsighted.cli.options import Aim, Effort, Output, Source, Trials, given

_POLICY = (
    "A table of states and actions, a saved solution, rule.py:function, or 'uniform' for acting at random."
)


def evaluate(
    source: Source,
    policy: Annotated[str, typer.Option(metavar="FILE|uniform", help=_POLICY, show_default=False)],
    aim: Aim,
    effort: Effort,
    trials: Trials,
    output: Output,
) -> int:
    """Find what a given policy is worth: with proved bounds, or by simulation."""
    from farsighted.cli import problems, progress, results, scripts
    from farsighted.explore.growth import TooLarge
    from farsighted.problem.branches import Continuous

    simulated = trials.episodes is not None or trials.steps is not None
    if simulated and output.out is not None:
        raise fs.Error(results.NO_TABLE)
    results.check_out(output, scripts.split(source.problem)[0], scripts.split(policy)[0])
    with scripts.running() as files, progress.shown() as tell:
        problem = problems.load(source, files)
        model = functools.cache(functools.partial(problems.explored, problem, source, aim, tell))
        chosen = problems.load_policy(policy, files, model)
        if not simulated:
            with contextlib.suppress(Continuous, TooLarge):  # fs.evaluate will simulate, and say why
                problem = model()
        keywords = problems.keywords(problem, source, aim) | given(effort) | given(trials)
        keywords["max_states"] = source.max_states
        ending = results.attempt(lambda: fs.evaluate(problem, chosen, progress=tell, **keywords))
    return results.deliver(ending, output)
