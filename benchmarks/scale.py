"""Peak memory against the size of the model's arrays, and the time of a sweep as models grow.

Models are built in one process and solved in another, so that building them is not counted.
"""

import argparse
import resource
import sys
import tempfile
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from families import FAMILIES, Model
from harness import apart, header, row

import farsighted as fs

MEMORY = [  # a family, and an objective if not its own
    ("cube", None),
    ("clusters", None),
    ("shuffled", None),
    ("uneven", None),
    ("maze", None),
    ("ageing", {"horizon": 10}),
    ("roads", None),
    ("clusters", {"average": True}),
]
SWEEPS = ["cube", "clusters", "shuffled"]


def build(name, transitions):
    sample = FAMILIES[name](20_000)
    return FAMILIES[name](round(1.03 * transitions * len(sample.R) / sample.P.nnz))


def solve(model, objective, **settings):
    return fs.solve(
        fs.MDP(model.P, model.R, allowed=model.allowed), **objective or model.objective, **settings
    )


def store(name, transitions, path):
    P, R, allowed, _ = build(name, transitions)
    np.savez(path, P.data, P.indices, P.indptr, R, *[] if allowed is None else [allowed])


def peak():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def memory(name, objective, path, seconds):
    """The cells of one row. The baseline is a process that has solved a small model of the same kind."""
    small = FAMILIES[name](400)
    solve(small, objective)
    before = peak()
    with np.load(path) as file:
        data, indices, offsets, R, *allowed = arrays = list(file.values())
    P = sp.csr_matrix((data, indices, offsets), (R.size, len(R)))
    solution = solve(
        Model(P, R, allowed[0] if allowed else None, small.objective), objective, seconds=seconds
    )
    size, top = sum(array.nbytes for array in arrays), peak()
    return (
        ", ".join(f"{key}={value}" for key, value in (objective or small.objective).items()),
        f"{P.nnz:,}",
        *(f"{amount / 1e6:.0f}" for amount in (size, before, top)),
        f"{(top - before) / size:.2f}",
        f"{solution.seconds:.1f}" + " (stopped)" * (not solution.converged),
    )


def sweep(name, transitions):
    """Nanoseconds for each transition in a sweep of value iteration, setting up and proving included."""
    model = build(name, transitions)
    solutions = (
        solve(model, {"discount": 0.9}, method="value_iteration", rtol=0, atol=1e-3) for _ in range(2)
    )
    return min(solution.seconds / solution.sweeps for solution in solutions) * 1e9 / model.P.nnz


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    sizes = {"nargs": "*", "type": float, "metavar": "millions"}
    parser.add_argument("--memory", default=[10, 30], help="transitions, for peak memory", **sizes)
    parser.add_argument(
        "--sweeps", default=[1, 10, 100], help="transitions, for the time of a sweep", **sizes
    )
    parser.add_argument("--seconds", type=float, default=30.0, help="for each solve whose memory is measured")
    options = parser.parse_args()

    if options.memory:
        megabytes = "arrays, MB", "baseline, MB", "peak, MB"
        header("family", "objective", "transitions", *megabytes, "(peak - baseline) / arrays", "solve, s")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.npz"
        for name, objective in MEMORY if options.memory else ():
            apart(store, name, 500_000, path)
            apart(memory, name, objective, path, options.seconds)  # the compiler's memory is not the solver's
            for millions in options.memory:
                apart(store, name, millions * 1e6, path)
                row(name, *apart(memory, name, objective, path, options.seconds))
    if options.sweeps:
        print("\nNanoseconds for each transition in one sweep:\n")
        header("family", *(f"{millions:g} million" for millions in options.sweeps))
        for name in SWEEPS:
            row(name, *(f"{apart(sweep, name, millions * 1e6):.2f}" for millions in options.sweeps))


if __name__ == "__main__":
    main()
