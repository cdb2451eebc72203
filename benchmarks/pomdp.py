"""Solve the public POMDP files, beside SARSOP's recorded bounds and times.

    python benchmarks/pomdp.py [--seconds 10] [--folder ../shared/data/pomdp] [NAME ...]

SARSOP's figures come from another, busier run, with a precision of 1e-3 and a limit of 10 s. As in its times,
loading is left out. The last column is the 95% interval of the policy's simulated return.
"""

import argparse
import csv
import statistics
import sys
import time
from pathlib import Path

import farsighted as fs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument(
        "--folder", type=Path, default=Path(__file__).resolve().parents[2] / "shared/data/pomdp"
    )
    args = parser.parse_args()
    if not args.folder.is_dir():
        print(f"Skipped: this needs the public model files in {args.folder}.")
        return
    with (args.folder / "reference.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["sarsop_lower"]]
    fs.solve(fs.load(args.folder / "tiger_95.pomdp"))  # compile
    print("| file | bounds | gap | s | CPU s | SARSOP's bounds | gap | s | ratio of gaps | simulated |")
    print("| --- " * 10 + "|")
    ratios, misses = [], []
    for row in sorted(rows, key=lambda row: row["sarsop_status"] == "time limit"):
        name = row["file"].removesuffix(".gz").removesuffix(".pomdp")
        if args.names and name not in args.names:
            continue
        model, began = fs.load(args.folder / row["file"]), time.process_time()
        best = fs.solve(model, atol=1e-3, rtol=0, seconds=args.seconds)
        used, run = time.process_time() - began, fs.evaluate(model, best)
        (low, high), theirs = best.bounds, (float(row["sarsop_lower"]), float(row["sarsop_upper"]))
        gap, their_gap, slack = high - low, theirs[1] - theirs[0], 1e-5 * abs(high)  # they have six digits
        if ran_out := row["sarsop_status"] == "time limit":
            ratios.append(gap / their_gap)
        in_time = best.converged and best.seconds <= max(float(row["sarsop_seconds"] or 0), 1)
        checks = {
            "overlap": low <= theirs[1] + slack and theirs[0] <= high + slack,
            "speed": gap <= their_gap if ran_out else in_time,
            "simulation": run.value + 2 * (run.bounds[1] - run.value) + slack >= low,
        }
        misses += [f"{name} ({check})" for check, passed in checks.items() if not passed]
        cells = [
            name, f"{low:.6g} to {high:.6g}", f"{gap:.2g}", f"{best.seconds:.2f}", f"{used:.2f}",
            f"{theirs[0]:.6g} to {theirs[1]:.6g}", f"{their_gap:.2g}", row["sarsop_seconds"],
            f"{gap / their_gap:.2g}" * ran_out, "{:.4g} to {:.4g}".format(*run.bounds),
        ]  # fmt: skip
        print(f"| {' | '.join(cells)} |", flush=True)
    if ratios:
        print(
            f"\nWhere SARSOP ran out of time, the ratios' geometric mean is {statistics.geometric_mean(ratios):.2g}."
        )
    if misses:
        sys.exit(f"Missed: {', '.join(misses)}")


if __name__ == "__main__":
    main()
