"""A policy for continuous states, asked for its action at evenly spaced points."""

import contextlib
import dataclasses
import itertools
from typing import Any

import numpy as np

from farsighted._core.errors import Error
from farsighted.analysis.fields import label_fields
from farsighted.report.episode import can_play, episode
from farsighted.report.parts import View
from farsighted.report.slices import Chart, chosen_axes, level_text
from farsighted.verbs.run import Run

_SIDE, _EPISODES, _STEPS, _FIELDS = 41, 3, 300, 64


def lattice(run: Run, view: View) -> tuple[Chart, View] | None:
    """None unless states are flat sets of numbers, which can be made up. The other fields stay at their medians."""
    if not (met := _met(run)):
        return None
    example, fields = met[0], label_fields([_plain(state) for state in met], "state")
    if any(column.dtype == object for column in fields.values()):
        return None
    names, ranges = list(fields), _ranges(run, fields)
    sway = _sway(run, example, fields, view.step)
    liked = sorted(
        (name for name in names if ranges[name][0] < ranges[name][1]), key=lambda name: -sway[name]
    )
    axes, fixed = chosen_axes(names, liked, view)
    if not axes:
        return None
    held = {name: np.sort(fields[name])[len(met) // 2].item() for name in names if name not in axes} | fixed
    sides = [np.linspace(*ranges[name], _SIDE if len(axes) > 1 else 5 * _SIDE) for name in axes]
    sides = [np.unique(side.astype(fields[name].dtype)) for name, side in zip(axes, sides, strict=True)]
    points = [
        held | dict(zip(axes, point, strict=True))
        for point in itertools.product(*(s.tolist() for s in sides))
    ]
    states = [_like(example, [point[name] for name in names]) for point in points]
    actions: dict[Any, int] = {}
    taken, values = np.full(len(states), -1), np.full(len(states), np.nan)
    for i, state in enumerate(states):
        try:
            if run.acts_in(state, view.step):
                taken[i] = actions.setdefault(run.policy(state, view.step), len(actions))
                values[i] = run.value_of(state, view.step) if run.agent.estimates else np.nan
        except Error:  # a made-up state may be one that the problem refuses
            continue
    where = ", ".join(f"{name} = {level_text(value)}" for name, value in held.items())
    chart = Chart(
        states, {name: np.array([point[name] for point in points]) for name in axes}, list(actions), taken,
        values if run.agent.estimates else None, f"learned {'cost' if run.objective.minimize else 'value'}",
        whose="The learned policy", remark=f"At {where}." if held else "",
    )  # fmt: skip
    return chart, View(*axes)  # type: ignore[arg-type]


def _met(run: Run) -> list[Any]:
    """The states of a few episodes; none if they cannot be played, or are not flat."""
    met: list[Any] = []
    for seed in range(_EPISODES if can_play(run.problem) and not run.agent.predicts else 0):
        try:
            met += episode(run.problem, run.policy, run.objective, _STEPS, seed)[0]
        except Error:  # as where only a mask knows the actions
            return []
        first = _plain(met[0])
        first = dataclasses.astuple(first) if dataclasses.is_dataclass(type(first)) else first
        parts = first if isinstance(first, tuple) else (first,)
        if len(parts) > _FIELDS or not all(map(np.isscalar, parts)):
            return []
    return met


def _plain(state: Any) -> Any:
    return tuple(state.ravel().tolist()) if isinstance(state, np.ndarray) else state


def _sway(run: Run, example: Any, fields: dict[str, Any], step: int) -> dict[str, int]:
    """How often the action changes when one field goes from the least that was met to the most."""
    rows = list(zip(*(column.tolist() for column in fields.values()), strict=True))
    sway = dict.fromkeys(fields, 0)
    for row, (place, name) in itertools.product(rows[:: len(rows) // 20 + 1], enumerate(fields)):
        ends = fields[name].min().item(), fields[name].max().item()
        with contextlib.suppress(Error):
            low, high = (run.policy(_like(example, [*row[:place], x, *row[place + 1 :]]), step) for x in ends)
            sway[name] += low != high and None not in (low, high)
    return sway


def _ranges(run: Run, fields: dict[str, Any]) -> dict[str, tuple[float, float]]:
    """The problem's own bounds, or else a little more than what the policy met."""
    bounds: Any = getattr(run.problem, "state_bounds", None)
    if hasattr(space := getattr(run.problem, "observation_space", None), "low"):
        bounds = list(zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True))  # type: ignore[union-attr]
    given = bounds if isinstance(bounds, dict) else dict(zip(fields, bounds or (), strict=False))
    ranges = {}
    for name, column in fields.items():
        low, high = float(column.min()), float(column.max())
        margin, own = (high - low) / 4 * (column.dtype.kind == "f"), given.get(name)
        usable = own is not None and np.shape(own) == (2,) and np.abs(own).max() < 1e15
        ranges[name] = tuple(own) if usable else (low - margin, high + margin)  # type: ignore[arg-type]
    return ranges


def _like(example: Any, parts: list[Any]) -> Any:
    if isinstance(example, np.ndarray):
        return np.array(parts, example.dtype).reshape(example.shape)
    if dataclasses.is_dataclass(example) or hasattr(example, "_fields"):
        return type(example)(*parts)
    return tuple(parts) if isinstance(example, tuple) else parts[0]
