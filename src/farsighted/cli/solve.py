"""`farsighted solve`."""

import farsighted as fs
from farsighted.cli.options import Aim, Cluster, Effort, Machine, Output, Source, given


def solve(
    source: Source, aim: Aim, effort: Effort, machine: Machine, cluster: Cluster, output: Output
) -> int:
    """Find an optimal policy, with proved bounds on its value."""
    from farsighted.cli import problems, progress, results, scripts
    from farsighted.cli.cluster import connected
    from farsighted.verbs.job import method_named
    from farsighted.verbs.solve import model_to_solve
    from farsighted.verbs.streaming import Means

    results.check_out(output, scripts.split(source.problem)[0])
    with scripts.running() as files, connected(cluster.scheduler) as executor, progress.shown() as tell:
        own = given(machine) | {"executor": executor}
        means, objective = Means(method_named(effort.method or "auto") == "matrix_free", **own), given(aim)
        model = model_to_solve(problems.load(source, files), objective, means, source.max_states, tell)  # type: ignore[arg-type]
        keywords = problems.keywords(model, source, aim) | given(effort) | own
        ending = results.attempt(lambda: fs.solve(model, progress=tell, **keywords))
    return results.deliver(ending, output, source.problem)
