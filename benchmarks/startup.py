"""Time whole processes on a 25-state model: the very first run, which compiles, and later ones."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from families import baselines, line
from harness import header, installed, note, row, timed

READ = "import sys, numpy; P, R = numpy.load(sys.argv[1]).values()"
OURS = "import farsighted as fs; fs.solve(fs.MDP(P, R), discount=0.99)"
QUANTECON = "from quantecon.markov import DiscreteDP; DiscreteDP(R, P, 0.99).solve('mpi', epsilon=1e-6)"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="take the best of this many later runs")
    options = parser.parse_args()
    if not baselines():
        note("The baseline models are not beside the checkout: using a line of 25 states for the tiny grid.")
    P, R, *_ = baselines()["tiny"]() if baselines() else line(25)

    with tempfile.TemporaryDirectory() as folder:
        model, program = Path(folder) / "tiny.npz", Path(sys.executable).with_name("farsighted")
        np.savez(model, P.toarray().reshape(*R.shape, -1), R)
        commands = {
            "`farsighted --help`": [program, "--help"],
            "`farsighted solve gridworld`": [program, "solve", "gridworld"],
            "the tiny model, farsighted": [sys.executable, "-c", f"{READ}; {OURS}", model],
        }
        if installed("quantecon"):
            commands["the tiny model, QuantEcon"] = [sys.executable, "-c", f"{READ}; {QUANTECON}", model]
        header("process", "very first run, s", "later runs, s")
        for name, command in commands.items():
            environment = os.environ | {"NUMBA_CACHE_DIR": tempfile.mkdtemp(dir=folder)}
            first, *later = (
                timed(subprocess.run, command, env=environment, capture_output=True, check=True)[0]
                for _ in range(1 + options.runs)
            )
            row(name, f"{first:.2f}", f"{min(later):.2f}")


if __name__ == "__main__":
    main()
