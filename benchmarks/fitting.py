"""How far `fs.fit` can be trusted, on logs from known models, and how fast it is.

python fitting.py study [LOGS FOR EACH ROW] [FIRST SEED] | sepsis | speed
"""

import functools
import multiprocessing
import os
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import sampled_logs as logs
from harness import header, note, row, timed

import farsighted as fs

SEPSIS = Path(__file__).resolve().parents[2] / "shared" / "data" / "tables" / "icu_sepsis"
# Each model, with the units in a small, a medium and an ample log.
MODELS = {
    "random, 5 states": (lambda rng: logs.garnet(rng, 5, 2, 3, 0.6, discount=0.9), (40, 200, 4_000)),
    "random, 30 states": (lambda rng: logs.garnet(rng, 30, 3, 4, 0.5, discount=0.95), (100, 600, 10_000)),
    "random, 300 states": (lambda rng: logs.garnet(rng, 300, 4, 5, 1.0, average=True), (300, 2_000, 20_000)),
    "machine, 8 states": (logs.machine, (30, 200, 2_000)),
    "shop, 66 states": (logs.shop, (50, 400, 5_000)),
    "maze, 47 states": (logs.maze, (30, 200, 2_000)),
}


def apart(*settings):
    """Polars' threads do not survive a fork."""
    return ProcessPoolExecutor(*settings, mp_context=multiprocessing.get_context("spawn"))


def improved(case, log):
    """What is claimed, and the true values of the recommended policy and of practice."""
    better = fs.fit(log, terminal=case.model.terminal).improve(**vars(case.model.objective))
    return better, *logs.truth(case, log, better.policy)


def one_log(name, size, seed):
    rng = np.random.default_rng([seed, size, *name.encode()])
    case, units = MODELS[name][0](rng), MODELS[name][1][size]
    log = logs.sampled(case, units, rng)
    better, value, practice = improved(case, log)
    best, sign = logs.truth(case, log, fs.solve(case.model).policy)[0], case.model.objective.sign
    gain, interval = sign * (value - practice), better.interval
    return {
        "model": name,
        "size": size,
        "steps": len(log),
        "covers": None if interval is None else interval[0] <= gain <= interval[1],
        "worse": gain < -1e-9,
        "captured": gain / (sign * (best - practice)),
        "rejected": better.markov.rejected,
        "caught": fs.fit(logs.sampled(case, units, rng, 0.25), terminal=case.model.terminal).markov.rejected,
    }


def study(count=160, first=0):
    """An ample log is slow to draw, so there are a quarter as many."""
    seeds = range(int(first), int(first) + int(count))
    jobs = [
        (name, size, seed) for name in MODELS for size in range(3) for seed in seeds[:: 4 if size == 2 else 1]
    ]
    os.environ |= {"POLARS_MAX_THREADS": "1", "FARSIGHTED_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with apart() as pool:
        results = pl.DataFrame(
            list(pool.map(one_log, *zip(*jobs, strict=True), chunksize=4)), infer_schema_length=None
        )
    names = (
        "interval covers",
        "worse than practice",
        "gain captured",
        "Markov rejected",
        "wrong states caught",
    )
    header("model", "steps", "logs", *names)
    groups = [
        *results.group_by("model", "size", maintain_order=True),
        (("all ample logs",), results.filter(size=2)),
    ]
    for (name, *size), group in [*groups, (("all logs",), results)]:
        shares = (
            f"{group[column].mean():.1%}" for column in ("covers", "worse", "captured", "rejected", "caught")
        )
        row(name, f"{group['steps'].mean():,.0f}" if size else "", f"{len(group):,}", *shares)


def sepsis():
    if not SEPSIS.is_dir():
        return note(f"Skipping ICU-Sepsis, which is not in {SEPSIS}.")
    case = logs.sepsis(SEPSIS)
    header(
        "stays",
        "states changed",
        "claimed survival",
        "true survival",
        "claimed gain",
        "95% interval",
        "true gain",
    )
    for stays in (1_000, 3_000, 10_000, 30_000, 100_000):
        better, value, practice = improved(case, logs.sampled(case, stays, np.random.default_rng(stays)))
        interval = "none" if better.interval is None else "{:+.3f} to {:+.3f}".format(*better.interval)
        claims = (
            f"{better.value:.3f}",
            f"{value:.3f}",
            f"{better.gain:+.3f}",
            interval,
            f"{value - practice:+.3f}",
        )
        row(f"{stays:,}", len(better.changes), *claims)


def _write(path, rows):
    """A panel as people keep one: text for units, states and actions, dates, and no next state."""
    rng = np.random.default_rng(0)
    log = logs.sampled(logs.garnet(rng, 1_000, 4, 5, 0.5, discount=0.95), rows // 25, rng)
    texts = {name: pl.format(f"{name} {{}}", name) for name in ("unit", "state", "action")}
    log.select(
        **texts, date=pl.date(2020, 1, 6) + pl.duration(weeks="time"), reward=pl.col("reward").round(3)
    ).write_csv(path)


def _fit(path):
    def work():
        better = fs.fit(path).improve(discount=0.95)
        return better.to_frame(), better.interval

    return timed(work)[0], resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def speed():
    header("rows", "seconds, imports included", "peak MB")
    with tempfile.TemporaryDirectory() as folder:
        for rows in (100_000, 1_000_000, 10_000_000):
            path = Path(folder, "log.csv")
            for work in (functools.partial(_write, path, rows), functools.partial(_fit, path)):
                with apart(1) as pool:
                    found = pool.submit(work).result()
            row(f"{rows:,}", f"{found[0]:.1f}", f"{found[1]:,.0f}")


if __name__ == "__main__":
    {"study": study, "sepsis": sepsis, "speed": speed}[sys.argv[1]](*sys.argv[2:])
