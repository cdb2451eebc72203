"""`farsighted solve`."""

import farsighted as fs
from farsighted.cli.options import Aim, Effort, Output, Source, given


def solve(source: Source, aim: Aim, effort: Effort, output: Output) -> int:
    """Find an optimal policy, with proved bounds on its value."""
    from farsighted.cli import problems, progress, results, scripts

    results.check_out(output, scripts.split(source.problem)[0])
    with scripts.running() as files, progress.shown() as tell:
        model = problems.explored(problems.load(source, files), source, aim, tell)
        keywords = problems.keywords(model, source, aim) | given(effort)
        ending = results.attempt(lambda: fs.solve(model, progress=tell, **keywords))
    return results.deliver(ending, output, source.problem)
