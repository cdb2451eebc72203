"""`farsighted evaluate`."""

from typing import Annotated

import typer

import farsighted as fs
from farsighted.cli.options import Aim, Effort, Output, Source, given

_POLICY = "A table of states and actions, a saved solution, or 'uniform' for acting at random."


def evaluate(
    source: Source,
    policy: Annotated[str, typer.Option(metavar="FILE|uniform", help=_POLICY, show_default=False)],
    aim: Aim,
    effort: Effort,
    output: Output,
) -> int:
    """Find what a given policy is worth, with proved bounds."""
    from farsighted.cli import problems, progress, results

    results.check_out(output, source.problem, policy)
    with progress.shown() as tell:
        model = problems.load(source)
        chosen = problems.load_policy(policy, model)
        keywords = problems.keywords(model, source, aim) | given(effort)
        ending = results.attempt(lambda: fs.evaluate(model, chosen, progress=tell, **keywords))
    return results.deliver(ending, output)
