"""A 30-point sweep of a cost, beside 30 separate solves."""

import dataclasses

import numpy as np
from harness import header, row, timed

import farsighted as fs
from farsighted.domains import CarRental, ControlledQueue, LostSales

CASES = {
    "lost sales, lead time 2": (LostSales(lead_time=2, cap=23), "penalty", (4, 33)),
    "lost sales, lead time 3": (LostSales(lead_time=3, cap=29), "penalty", (4, 33)),
    "lost sales, lead time 4": (LostSales(lead_time=4, cap=34), "penalty", (4, 33)),
    "lead time 3, the cap following the penalty": (LostSales(lead_time=3), "penalty", (4, 33)),
    "lead time 4, the cap following the penalty": (LostSales(lead_time=4), "penalty", (4, 33)),
    "car rental": (CarRental(), "move_cost", (0.5, 5)),
    "queue": (ControlledQueue(), "holding", (0.5, 3)),
}


def separately(problem, name, values):
    return [fs.solve(dataclasses.replace(problem, **{name: value})).value for value in values]


if __name__ == "__main__":
    header("problem", "states", "sweep, s", "30 solves, s", "ratio")
    for title, (problem, name, ends) in CASES.items():
        values = np.linspace(*ends, 30).tolist()
        fs.sweep(problem, {name: values[:3]})  # compiling counts for neither side
        ours, swept = timed(fs.sweep, problem, {name: values})
        theirs, found = timed(separately, problem, name, values)
        assert np.allclose(swept.values, found, rtol=1e-6)
        row(
            title,
            f"{swept.solutions[-1].model.n_states:,}",
            f"{ours:.2f}",
            f"{theirs:.2f}",
            f"{ours / theirs:.2f}",
        )
