"""Kernels check no bounds, so every index in a run that comes from a file is checked here first."""

from typing import Any

import numpy as np


def check_indices(arrays: dict[str, Any]) -> None:
    """Raises ValueError, naming what is out of range."""
    (states, entries), first = arrays["counts"].tolist(), arrays["first"].astype(np.int64)
    options = np.diff(first)

    def need(holds: Any, name: str) -> None:
        if not np.all(holds):
            raise ValueError(f"its array {name!r} is out of range")

    def pairs(name: str, state: Any, action: Any) -> None:
        need((state >= 0) & (state < states), name)
        need((action >= 0) & (action < options[state]), name)

    need(all(array.ndim == 1 for array in arrays.values()) and len(options) == states, "counts")
    need(first[0] == 0 and (options >= 0).all() and len(arrays["tries"]) == first[-1], "first")
    need(entries == 0 or "model head" in arrays, "counts")
    for name, array in arrays.items():
        kind, _, lane = name.partition(".")
        if kind in ("trace size", "episode size", "known"):
            listed = [
                arrays[f"{kind.split()[0]} {part}{f'.{lane}' if lane else ''}"]
                for part in ("state", "action")
            ]
            need(0 <= array[0] <= len(listed[0]) - (kind == "episode size"), name)
            pairs(name, *(column[: array[0]] for column in listed))
        elif kind in ("place", "promise") and (state := array[:1] - (kind == "promise"))[0] != -1:
            pairs(name, state, np.maximum(array[1:2], 0) if kind == "place" else array[1:2])
        elif kind == "place":
            need(array[1] == -1, name)
        elif kind.endswith(" choice"):
            need(len(array) <= states, name)
            need(array.dtype.kind == "f" or array < np.maximum(options[: len(array)], 1), name)
        elif kind.endswith(" tries"):
            need(len(array) <= first[-1], name)
    if (
        "known" in arrays
    ):  # a row is listed at its first try or its state's first visit, so there must be room
        tried = np.repeat(arrays["visits"] > 0, options), arrays["tries"] > 0
        need(arrays["known"][0] in map(np.count_nonzero, tried), "known")
    if "best" in arrays:
        need(arrays["best"] <= options, "best")
    if "model head" in arrays:
        pairs("model source", arrays["model source"][1:], arrays["model action"][1:])
        need(
            len(arrays["model source"]) == entries + 1 and (arrays["model successor"] < max(states, 1)).all(),
            "model successor",
        )
        need(all((arrays[f"model {name}"] <= entries).all() for name in ("head", "arrivals")), "model head")
        for name in ("model sibling", "model fellow"):  # chains lead to earlier entries, and so end
            need(arrays[name][1:] < np.arange(1, entries + 1), name)
    if "queue size" in arrays:
        size, place = int(arrays["queue size"][0]), arrays["queue place"]
        waiting = arrays["queue state"][1 : size + 1]
        need(len(waiting) == size == np.count_nonzero(place) and (waiting < states).all(), "queue state")
        need(place[waiting] == np.arange(1, size + 1), "queue place")


def check_numbers(arrays: dict[str, Any], limit: Any) -> None:
    """Counts decide when a kernel adds to a list, and how long it runs."""
    counts = {name: arrays[name] for name in ("tries", "visits", "lengths")}
    counts |= {
        "totals": arrays["totals"][1:2],
        "numbers": arrays["numbers"][:1],
        "limit": np.array([limit - 1]),
    }
    for name, array in counts.items():
        if (
            not len(array) >= (name in ("totals", "numbers"))
            or not ((array >= 0) & (array < 2**62) & (np.floor(array) == array)).all()
        ):
            raise ValueError(f"its {name!r} are not counts")
    for name in ("stream", "world stream", "start stream"):
        if name in arrays and (arrays[name].dtype != np.int64 or len(arrays[name]) != 4):
            raise ValueError(f"its {name!r} is not the state of a random stream")
