"""Time the expected-reward queries on the public DRN files, beside Storm in its sound mode.

Both are asked for a relative error of 1e-6. Loading, from an unpacked copy, is timed apart from solving.
"""

import argparse
import csv
import gzip
import math
import sys
import tempfile
from pathlib import Path

from families import SHARED
from harness import child, header, installed, row, timed

import farsighted as fs

FOLDER = SHARED / "data" / "drn"


def ours(query, path):
    """A function that loads the model, and one that gives its value at the start."""

    def solve(model):
        minimize = query["direction"] == "min"
        return fs.solve(model, goal=query["goal_label"], missed=math.inf, minimize=minimize, rtol=1e-6).value

    return lambda: fs.load(path, reward=query["reward_model"]), solve


def storm(query, path):
    import stormpy

    def solve(model):
        text = 'R{{"{reward_model}"}}{direction}=? [F "{goal_label}"]'.format(**query)
        environment = stormpy.environments.sound()
        result = stormpy.model_checking(model, stormpy.parse_property(text), environment=environment)
        return float(result.get_value(model.initial_states[0]))

    return lambda: stormpy.build_model_from_drn(str(path)), solve


def attempts(tool, query, folder):
    path = Path(folder) / "model.drn"
    path.write_bytes(gzip.decompress((FOLDER / query["file"]).read_bytes()))
    load, solve = tool(query, path)
    while True:
        loading, model = timed(load)  # afresh, so that nothing learnt about the model is reused
        yield loading
        yield timed(solve, model)


def measure(tool, query, options):
    """The least seconds to solve and to load, and the relative error; or why there is no answer."""
    loading, solving = [], []
    try:
        with tempfile.TemporaryDirectory() as folder, child(attempts, tool, query, folder) as take:
            for run in range(options.runs):
                loading.append(take())
                seconds, value = take(None if tool is ours and run == 0 else options.limit)  # may compile
                solving.append(seconds)
    except TimeoutError:
        return f"> {options.limit:g}"
    except ChildProcessError as error:
        return str(error).partition(":")[0]
    truth = float(query["value"])
    return min(solving), min(loading), 0.0 if value == truth else abs(value - truth) / (abs(truth) or 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="file", help="only the files whose names start so")
    parser.add_argument("--only-ours", action="store_true", help="leave out Storm")
    parser.add_argument("--runs", type=int, default=3, help="take the best of this many")
    parser.add_argument("--limit", type=float, default=10.0, help="seconds for one solve")
    options = parser.parse_args()
    if not FOLDER.is_dir():
        sys.exit(f"The DRN files are not in {FOLDER}.")
    with open(FOLDER / "reference.csv", newline="") as file:
        queries = [q for q in csv.DictReader(file) if q["file"].startswith(tuple(options.names) or "")]
    tools = {"farsighted": ours} | (
        {"Storm": storm} if not options.only_ours and installed("stormpy") else {}
    )

    header(
        "model", "query", *(f"{name} {part}" for name in tools for part in ("solve, s", "load, s", "error"))
    )
    answered = []
    for query in queries:
        outcomes = [measure(tool, query, options) for tool in tools.values()]
        cells = [
            (found, "", "") if isinstance(found, str) else map(format, found, (".4f", ".4f", ".0e"))
            for found in outcomes
        ]
        name, asked = query["file"].removesuffix(".drn.gz"), "{direction} {reward_model}".format(**query)
        row(name, asked, *(cell for three in cells for cell in three))
        if not any(isinstance(found, str) for found in outcomes):
            answered.append(outcomes)
    print(f"\nTotals over the {len(answered)} of {len(queries)} queries that every tool answered:\n")
    header("tool", "solve, s", "load, s", "solve / ours")
    totals = [[sum(found[i][part] for found in answered) for part in (0, 1)] for i in range(len(tools))]
    for name, (solving, loading) in zip(tools, totals, strict=True):
        row(name, f"{solving:.3f}", f"{loading:.3f}", f"{solving / totals[0][0]:.2f}" if answered else "")


if __name__ == "__main__":
    main()
