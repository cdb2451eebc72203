"""`farsighted solve`."""

from dataclasses import dataclass
from typing import Annotated

import farsighted as fs
from farsighted.cli.options import Aim, Cluster, Effort, Machine, Output, Source, flag, given

_PANEL = "Reading a file"


@dataclass(frozen=True)
class Cassandra:
    """How to read a .pomdp or .mdp file."""

    renormalize: Annotated[
        bool | None, flag(_PANEL, "--renormalize", None, "Rescale a .pomdp file's rows to sum to 1.")
    ] = None
    max_cells: Annotated[
        int | None, flag(_PANEL, "--max-cells", "N", "Let a .pomdp file's wildcards fill N cells.")
    ] = None


def solve(
    source: Source,
    reading: Cassandra,
    aim: Aim,
    effort: Effort,
    machine: Machine,
    cluster: Cluster,
    output: Output,
) -> int:
    """Find an optimal policy, with proved bounds on its value."""
    from farsighted.cli import problems, progress, results, scripts
    from farsighted.cli.cluster import connected
    from farsighted.formats.streams import extension
    from farsighted.verbs.accept import as_pomdp, has_hidden_state
    from farsighted.verbs.job import method_named
    from farsighted.verbs.solve import model_to_solve
    from farsighted.verbs.streaming import Means

    results.check_out(output, scripts.split(source.problem)[0])
    with scripts.running() as files, connected(cluster.scheduler) as executor, progress.shown() as tell:
        own = given(machine) | {"executor": executor}
        means, objective = Means(method_named(effort.method or "auto"), **own), given(aim)
        problem = problems.load_any(source, files, **given(reading))
        if has_hidden_state(problem):
            problem = as_pomdp(problem, source.max_states)
            model = problem.mdp
        else:
            problem = model = model_to_solve(problem, objective, means, source.max_states, tell)  # type: ignore[arg-type]
        if isinstance(model, fs.LargeMDP) and output.out is not None and extension(output.out) == ".fsz":
            raise fs.Error("With no transitions in memory, --out must be a table, such as policy.parquet.")
        keywords = problems.keywords(model, source, aim) | given(effort) | own
        ending = results.attempt(lambda: fs.solve(problem, progress=tell, **keywords))
    return results.deliver(ending, output, source.problem)
