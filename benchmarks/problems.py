"""From a problem's class to its answer, beside matrices built by hand. Each run is a process of its own."""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple

from families import SHARED
from harness import header, note, row

import farsighted as fs

SHARED_BASELINES = SHARED / "baselines"


class Stock(NamedTuple):
    on_hand: int
    due: tuple


class Shop(fs.Problem):
    """Lost sales as a user would first write it: every demand is a branch, whatever is in stock."""

    lead_time: int = 4
    penalty: float = 39.0
    cap: int = 35
    average = True
    minimize = True

    def start(self, rng):
        return Stock(0, (0,) * (self.lead_time - 1))

    def actions(self, s):
        return range(self.cap - s.on_hand - sum(s.due) + 1)

    def step(self, s, order, rng):
        demand = rng.poisson(5)
        left = max(s.on_hand - demand, 0)
        return Stock(left + s.due[0], (*s.due[1:], order)), left + self.penalty * max(demand - s.on_hand, 0)


def by_hand():
    sys.path.insert(0, str(SHARED_BASELINES))
    from lost_sales_by_hand import build, rvi

    began = time.perf_counter()
    return rvi(build(4, 39))[0], time.perf_counter() - began


def solved(make):
    began = time.perf_counter()
    return fs.solve(make()).value, time.perf_counter() - began


def plain_python():
    from farsighted.explore.growth import Limits
    from farsighted.explore.plain import PlainExplorer
    from farsighted.problem.dynamics import Dynamics

    dynamics, began = Dynamics(Shop(2, cap=40)), time.perf_counter()
    explorer = PlainExplorer(dynamics, Limits(dynamics, None))
    while not explorer.advance():
        pass
    seconds = time.perf_counter() - began
    return dynamics.branches.calls / seconds, seconds


JOBS = {
    "by hand": by_hand,
    "Shop": lambda: solved(Shop),
    "LostSales": lambda: solved(lambda: fs.domains.LostSales(lead_time=4, penalty=39)),
    "CarRental": lambda: solved(fs.domains.CarRental),
    "PocketCube": lambda: solved(fs.domains.PocketCube),
    "calls a second in plain Python": plain_python,
}


def run(job, cache):
    """The answer, the seconds from class to answer, those of the whole process, and its peak megabytes."""
    began = time.perf_counter()
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    done = subprocess.run(
        [sys.executable, __file__, "--job", job], env=environment, capture_output=True, check=True
    )
    answer, seconds, peak = map(float, done.stdout.split())
    return answer, seconds, time.perf_counter() - began, peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(JOBS)}; all if none")
    parser.add_argument("--job", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.job:
        print(*JOBS[options.job](), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
        return
    header("job", "run", "answer", "class to answer, s", "whole process, s", "peak, MB")

    def show(job, which, runs):
        answer, seconds, whole, peak = min(runs, key=lambda figures: figures[1])
        row(job, which, f"{answer:,.7g}", f"{seconds:.2f}", f"{whole:.2f}", f"{peak:.0f}")

    with tempfile.TemporaryDirectory() as cache:
        for job in options.names or JOBS:
            if job == "by hand" and not SHARED_BASELINES.is_dir():
                note(f"Skipping the hand-built model: it is not in {SHARED_BASELINES}.")
                continue
            first = run(job, cache)
            if job == "Shop":
                show(job, "very first: nothing compiled", [first])
            elif job in vars(fs.domains):
                show(job, "first for this problem", [first])
            show(job, "later", [run(job, cache) for _ in range(1 if first[1] > 8 else 3)])


if __name__ == "__main__":
    main()
