"""Count the backups that search and value iteration need for the optimal value of a racetrack.

    python benchmarks/search.py [MAP ...]

A backup looks at every action of one state. Value iteration starts from 0, or from the same heuristic, and is
stopped by an oracle at the first sweep that brings the start within the tolerance. Search has to find that out
for itself, and its checks count as backups.
"""

import math
import sys
from pathlib import Path

import numpy as np

import farsighted as fs

RTOL = 1e-4


def fewest_moves(track):
    """A heuristic, and the backups that it costs: one for each cell.

    A move at speed v crosses at most v cells along its longer axis, and speed grows by at most 1 a move. A
    car may also crash on purpose, to begin again. Distances are counted in the moves of a chess king.
    """
    queue = [cell for cell, symbol in track.cells.items() if symbol == "G"]
    distance = dict.fromkeys(queue, 0)
    for row, column in queue:
        for cell in ((row + down, column + right) for down in (-1, 0, 1) for right in (-1, 0, 1)):
            if cell in track.cells and cell not in distance:
                distance[cell] = distance[row, column] + 1
                queue.append(cell)

    def moves(car):
        speed, left, count = max(abs(car.down), abs(car.right)), distance[car.row, car.column], 0
        while left > 0:
            speed, count = speed + 1, count + 1
            left -= speed
        return count

    afresh = 1 + min(map(moves, track.starts))
    return (lambda car: min(moves(car), afresh)), len(distance)


def value_iteration(model, optimum, in_place, heuristic=lambda state: 0, backwards=False):
    rows, live = model.rows, np.flatnonzero(~model.rows.terminal)
    values = np.array(
        [0.0 if end else heuristic(s) for s, end in zip(model.states, rows.terminal, strict=True)]
    )
    first, offsets, matrix = rows.first.tolist(), rows.offsets.tolist(), rows.matrix()
    entries = list(zip(rows.probability.tolist(), rows.successor.tolist(), strict=True))
    choices = [(cost, entries[offsets[r] : offsets[r + 1]]) for r, cost in enumerate(rows.reward.tolist())]
    sweeps = 0
    while abs(model.start @ values - optimum) > RTOL * optimum:
        sweeps += 1
        if not in_place:
            values[live] = np.minimum.reduceat(rows.reward + matrix @ values, rows.first[live])
            continue
        now = values.tolist()
        for s in live[:: -1 if backwards else 1].tolist():
            least = math.inf
            for total, outcomes in choices[first[s] : first[s + 1]]:
                for chance, after in outcomes:
                    total += chance * now[after]
                if total < least:
                    least = total
            now[s] = least
        values = np.array(now)
    return sweeps * len(live)


def counts(track):
    """Each method's backups, and the states that it looked at."""
    best = fs.solve(track)
    model, optimum, size = best.model, best.value, int((~best.model.rows.terminal).sum())
    heuristic, price = fewest_moves(track)
    table = {}
    for label, guess, extra in (("from 0", lambda car: 0, 0), ("from the heuristic", heuristic, price)):
        table[f"value iteration, {label}"] = value_iteration(model, optimum, False, guess) + extra, size
        table[f"in place, {label}"] = value_iteration(model, optimum, True, guess) + extra, size
        table[f"in place backwards, {label}"] = (
            value_iteration(model, optimum, True, guess, True) + extra,
            size,
        )
        found = fs.search(track, heuristic=guess, rtol=RTOL)
        assert found.converged and found.bounds[0] <= optimum * (1 + 1e-7), found.notes
        table[f"RTDP, {label}"] = found.backups + extra, found.visited
    return optimum, table


if __name__ == "__main__":
    maps = {Path(name).stem: Path(name).read_text() for name in sys.argv[1:]}
    tracks = {name: fs.domains.Racetrack(text) for name, text in maps.items()} or {
        "default": fs.domains.Racetrack()
    }
    for name, track in tracks.items():
        optimum, table = counts(track)
        print(f"{name}: {optimum:.4f} moves")
        for method, (backups, states) in table.items():
            print(f"  {method:42}{backups:12,} backups{states:10,} states")
