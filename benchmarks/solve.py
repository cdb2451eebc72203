"""Time loading plus solving, to an absolute error of 1e-6, beside the best method of each peer.

Every attempt runs in a process of its own. A peer's error is measured against values proved to 1e-8,
and a method that misses 1e-6 is tried again with a tighter setting.
"""

import argparse
import math
import statistics
from itertools import count, zip_longest
from typing import NamedTuple

import numpy as np
from families import FAMILIES, SHARED, baselines, dense, line
from harness import apart, child, header, installed, note, row, timed
from peers import PEERS

import farsighted as fs

ACCURACY = 1e-6
LONGEST = 8.0  # seconds for any one attempt of a peer
SHORTEST = 0.3  # no attempt is stopped sooner


class Farsighted:
    def load(self, model, method):
        return fs.MDP(model.P, model.R, allowed=model.allowed)

    def solve(self, loaded, model, method, tolerance):
        return fs.solve(loaded, atol=tolerance, rtol=0, method=method, **model.objective)

    def values(self, answer, model):
        return answer.values


class Timing(NamedTuple):
    seconds: float  # loading plus solving
    loading: float
    error: float
    method: str
    tolerance: float

    def __str__(self):
        tighter = f", tolerance {self.tolerance:.0e}" * (self.tolerance < ACCURACY)
        verdict = " **inaccurate**" * (not self.error <= ACCURACY)
        details = f"{self.method}{tighter}; load {self.loading:.2g}; error {self.error:.0e}"
        return f"{self.seconds:.3g} ({details}){verdict}"


class SlowToLoad(TimeoutError):
    """No other method of this peer can do better."""


def measure(tool, model, truth, method, tolerance, limit=None, runs=1):
    """The best of several runs, each stopped after `limit` seconds."""

    def attempts():
        for _ in count():
            loading, loaded = timed(tool.load, model, method)
            yield loading
            solving, answer = timed(tool.solve, loaded, model, method, tolerance)
            yield solving
            yield float(np.abs(tool.values(answer, model) - truth).max())
            del loaded, answer

    timings = []
    with child(attempts) as take:
        for _ in range(runs):
            try:
                loading = take(limit)
            except TimeoutError:
                raise SlowToLoad from None
            solving = take(limit and max(limit - loading, 0))
            timings.append(Timing(loading + solving, loading, take(), method, tolerance))
    return min(timings)


def tightened(tool, model, truth, method, limit):
    """One run that is accurate enough; failing that, the last one that finished."""
    timing = measure(tool, model, truth, method, ACCURACY, limit)
    for _ in range(3):
        if not ACCURACY < timing.error < math.inf:
            break
        tolerance = max(timing.tolerance * ACCURACY / timing.error / 2, 1e-15)
        try:
            before, timing = timing, measure(tool, model, truth, method, tolerance, limit)
        except TimeoutError:
            break
        if timing.error == before.error:  # the setting has no effect
            return before
    return timing


def race(peers, model, truth, options):
    """Each peer's best accurate timing, and the table's cell for each peer."""
    best, cells, hopeless = {}, dict.fromkeys(peers, "cannot"), set()
    entries = ([(name, method) for method in tool.methods(model)] for name, tool in peers.items())
    for name, method in (entry for turn in zip_longest(*entries) for entry in turn if entry):
        if name in hopeless:
            continue
        limits = [(1.2 if who == name else options.patience) * timing.seconds for who, timing in best.items()]
        limit = max(SHORTEST, min([options.longest, *limits]))
        try:
            outcome = tightened(peers[name], model, truth, method, limit)
        except TimeoutError as error:
            outcome = f"> {limit:.2g}" + " to load" * isinstance(error, SlowToLoad)
            if isinstance(error, SlowToLoad) and name not in best:
                hopeless.add(name)
        except ChildProcessError as error:
            outcome = "failed"
            note(f"{name}, {method}: {error}")
        if options.verbose:
            note(f"    {name}, {method}: {outcome}")
        if isinstance(outcome, Timing) and outcome.error <= ACCURACY:
            best[name] = min(outcome, best.get(name, outcome))
        elif not isinstance(cells[name], Timing) and (outcome != "failed" or cells[name] == "cannot"):
            cells[name] = outcome
    for name, timing in best.items():
        runs = min(options.runs - 1, math.ceil(1 / timing.seconds))
        if runs:
            again = measure(peers[name], model, truth, timing.method, timing.tolerance, runs=runs)
            best[name] = min(timing, again)
    return best, cells | best


def true_values(model):
    try:
        return fs.solve(Farsighted().load(model, "auto"), atol=1e-8, rtol=0, **model.objective).values
    except fs.NotConverged as error:
        if not (error.upper - error.lower).max() <= ACCURACY:
            raise
        note(f"The next model's reference values are proved only to {(error.upper - error.lower).max():.0e}.")
        return error.solution.values


def warm_up(peers):
    """Import the peers, and compile QuantEcon, once and for all the children."""
    for tool in peers.values():
        __import__(tool.module)
    if tool := peers.get("QuantEcon"):
        for model in (dense(10), line(100)._replace(objective={"discount": 0.5})):
            for method in tool.methods(model):
                tool.solve(tool.load(model, method), model, method, 1.0)


def main():
    models = {name: build for name, build in baselines().items() if name != "tiny"} | FAMILIES
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="model", help=f"any of {', '.join(models)}; all if none")
    parser.add_argument("--only-ours", action="store_true", help="leave out the peers")
    parser.add_argument("--method", default="auto", help="farsighted's method")
    parser.add_argument("--size", type=int, help="states in each family's model, for a quick trial")
    parser.add_argument("--runs", type=int, default=5, help="take the best of at most this many")
    parser.add_argument("--patience", type=float, default=1.5, help="stop at this multiple of the best peer")
    parser.add_argument("--longest", type=float, default=LONGEST, help="stop any peer after these seconds")
    parser.add_argument("--verbose", action="store_true", help="show every attempt")
    options = parser.parse_args()
    if not baselines():
        note(f"Skipping the baseline models: they are not in {SHARED}.")
    if unknown := set(options.names) - set(models):
        parser.error(f"no model is called {min(unknown)}")
    peers = {name: tool for name, tool in PEERS.items() if not options.only_ours and installed(tool.module)}
    warm_up(peers)

    header("model", "states", "transitions", "farsighted, s", *(f"{n}, s" for n in peers), "best peer / ours")
    ratios = []
    for name in options.names or models:
        model = models[name](options.size) if options.size and name in FAMILIES else models[name]()
        sizes = f"{len(model.R):,}", f"{model.P.nnz:,}"
        try:
            truth = apart(true_values, model)
            ours = measure(Farsighted(), model, truth, options.method, ACCURACY, runs=options.runs + 1)
        except ChildProcessError as error:
            note(f"{name}: {error}")
            row(name, *sizes, "**failed**", *[""] * (len(peers) + 1))
            ratios.append(math.nan)
            continue
        best, cells = race(peers, model, truth, options)
        if best:
            ratios.append(min(best.values()).seconds / ours.seconds)
        row(name, *sizes, ours, *cells.values(), f"{ratios[-1]:.1f}" if best else "")
    if ratios:
        mean = math.exp(statistics.fmean(np.log(ratios)))
        print(f"\nOver {len(ratios)} models: geometric mean {mean:.2f}, least {np.min(ratios):.2f}.")


if __name__ == "__main__":
    main()
