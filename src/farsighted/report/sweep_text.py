"""A sweep as a readable summary, or as JSON."""

import math
from typing import Any

from farsighted.report.digits import outward, proved
from farsighted.report.json import dumps
from farsighted.report.plain import printable
from farsighted.report.words import columns, count, label_text, value_noun
from farsighted.verbs.swept import Sweep, as_label

_POINTS = 50
_SWITCHES = 12


def sweep_summary(sweep: Sweep) -> str:
    """The answer, then each point, then the switches that matter most."""
    parts = ["\n".join(map(printable, [sweep.headline, *(f"Note: {note}" for note in sweep.notes)]))]
    more = len(sweep.points) - _POINTS
    table = columns(point_rows(sweep, _POINTS), right=range(len(sweep.parameters) + 3))
    parts.append(table + f"\n... and {count(more, 'more point')}" * (more > 0))
    if len(sweep.switches):
        parts.append("The switches that matter most:\n" + columns(switch_rows(sweep, _SWITCHES)))
    return "\n\n".join(parts)


def point_rows(sweep: Sweep, most: int) -> list[list[str]]:
    """A heading, then at most so many points, evenly spread."""
    rows = [[*map(printable, sweep.parameters), value_noun(sweep.objective), "old policy loses", "switches"]]
    frame, size = sweep.to_frame(), len(sweep.points)
    for i in sorted({round(k * (size - 1) / (most - 1)) for k in range(most)}):
        bounds, (*_, stale, percent, changed) = sweep.solutions[i].bounds, frame.row(i)
        loss = "n/a" if stale is None else f"{stale:.4g}"
        loss += f" ({percent:.1f}%)" if percent and math.isfinite(percent) else ""
        value = proved(*bounds, digits=6) or " to ".join(outward(*bounds))
        rows.append(
            [*map(_setting, sweep.points[i].values()), value, loss, "" if changed is None else f"{changed:,}"]
        )
    return rows


def switch_rows(sweep: Sweep, most: int) -> list[list[str]]:
    """A heading, then the switches with the largest loss, in the order of their points."""
    rows = [[*map(printable, sweep.parameters), "state", "from", "to", "share of time", "loss if kept"]]
    found = sweep.switches.rows()
    for i in sorted(sorted(range(len(found)), key=lambda i: -found[i][-1])[:most]):
        *labels, share, loss = found[i]
        rows.append([*map(_setting, labels), f"{share:.1%}", f"{loss:.3g}"])
    return rows


def _setting(label: Any) -> str:
    return f"{label:.6g}" if isinstance(label, float) else label_text(as_label(label))


def sweep_json(sweep: Sweep) -> str:
    names = ("headline", "notes", "parameters", "points", "values", "baseline", "stale")
    fields = {name: getattr(sweep, name) for name in names}
    fields["bounds"] = [solution.bounds for solution in sweep.solutions]
    return dumps(fields | {"switches": sweep.switches.to_dicts()})
