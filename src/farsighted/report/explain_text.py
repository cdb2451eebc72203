"""A readable rule and its overrides, as text and as JSON."""

from collections.abc import Sequence

from farsighted.report.json import dumps
from farsighted.report.plain import printable
from farsighted.report.words import columns, count, label_text
from farsighted.verbs.explain import Explanation
from farsighted.verbs.override import Override

_SHOWN = 8  # of the busiest states


def summary(found: Explanation, overrides: Sequence[Override] = ()) -> str:
    """The rule and its price, any overrides, and then where the time goes."""
    parts = [
        [found.headline],
        [f"  {line}" for line in found.lines],
        [f"Note: {note}" for note in found.notes],
        [str(override) for override in overrides],
    ]
    return "\n\n".join(filter(None, [*("\n".join(map(printable, part)) for part in parts), _busiest(found)]))


def _busiest(found: Explanation) -> str:
    if (frame := found.busiest).is_empty():
        return ""
    title = (
        f"{frame.height:,} of {count(found.base.model.n_states, 'state')} hold{'s' * (frame.height == 1)} "
        f"{frame['cumulative'][-1]:.0%} of the time{', by simulation' * (not found.busiest_exact)}:"
    )
    rows = [
        [label_text(state), f"{share:.1%}", label_text(action), label_text(rule)]
        for state, share, _, action, rule in frame.head(_SHOWN).rows()
    ]
    table = columns([["state", "share", "action", "the rule's"], *rows], right=range(1, 2))
    more = f"\n... and {frame.height - _SHOWN:,} more" * (frame.height > _SHOWN)
    return f"{title}\n{table}{more}"


def as_json(found: Explanation, overrides: Sequence[Override] = ()) -> str:
    """One object, whose keys are named as the attributes."""
    names = (
        "headline",
        "lines",
        "value",
        "bounds",
        "loss",
        "loss_share",
        "within_tolerance",
        "losses",
        "notes",
    )
    theirs = ("state", "action", "once", "habit", "habit_share")
    return dumps(
        {name: getattr(found, name) for name in names}
        | {
            "objective": vars(found.objective),
            "busiest": found.busiest.to_dicts(),
            "busiest_exact": found.busiest_exact,
            "overrides": [{name: getattr(override, name) for name in theirs} for override in overrides],
        }
    )
