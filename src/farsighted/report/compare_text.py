"""A comparison of learners in words, and as JSON."""

import math

from farsighted.report.digits import estimated, outward, proved
from farsighted.report.json import dumps
from farsighted.report.plain import printable
from farsighted.report.words import columns, objective_text, value_noun
from farsighted.verbs.compared import Comparison

_SHOWN = 30  # agents


def compare_summary(result: Comparison) -> str:
    lines = [printable(result.headline), "", f"Objective: {objective_text(result.objective)}"]
    if (best := result.optimum) is not None:
        what = f"{'True' if result.predicts else 'Optimal'} {value_noun(result.objective)}"
        lines.append(f"{what}: {proved(*best.bounds) or ' to '.join(outward(*best.bounds))}")
    rows = [
        ["agent", f"mean {result.measure}", "95% interval", "behind by", "95% interval", "worse in", "clear"]
    ]
    for position, lead in zip(result.ranking[:_SHOWN], [None, *result.leads], strict=False):
        behind = [""] * 4
        if lead is not None:
            seeds = f"{lead.wins} of {len(result.seeds)}"
            behind = [*_cells(lead.difference, lead.low, lead.high), seeds, "yes" if lead.clear else "no"]
        rows.append([printable(result.names[position]), *_cells(*result.means[position]), *behind])
    lines += ["", columns(rows if result.leads else [row[:3] for row in rows], right=range(1, 6))]
    if len(result.names) > _SHOWN:
        lines.append(f"... and {len(result.names) - _SHOWN:,} more; --out saves them all.")
    if result.notes:
        lines += ["", *(f"Note: {printable(note)}" for note in result.notes)]
    return "\n".join(lines)


def _cells(mean: float, low: float, high: float) -> list[str]:
    if math.isnan(mean):
        return ["unknown", ""]
    if math.isinf(mean):
        return [estimated(mean, mean, mean), ""]
    if not high - low > 1e-6 * abs(mean):  # the seeds differ only by rounding
        return [f"{mean:.6g}", f"{mean:.6g} to {mean:.6g}"]
    return [estimated(mean, low, high), " to ".join(outward(low, high)) if math.isfinite(high - low) else ""]


def compare_json(result: Comparison) -> str:
    best = result.optimum
    names = "headline best names seeds steps measure gaps values diverged checks curves curve_label notes"
    fields = {name: getattr(result, name) for name in names.split()}
    return dumps(
        fields
        | {
            "objective": vars(result.objective),
            "optimum": None if best is None else {"value": best.value, "bounds": best.bounds},
            "summary": result.to_frame().to_dicts(),
            "differences": result.differences.to_dicts(),
        }
    )
