"""What `explain` returns."""

from farsighted.report.canvas import number
from farsighted.report.explain_text import summary
from farsighted.report.kinds.solutions import ON_THE_MODEL, chart_of, rule_of, value_text
from farsighted.report.maps import map_panels
from farsighted.report.parts import Page, Panel, Table, View, page_of, panels_of
from farsighted.report.words import label_text, objective_text, value_noun
from farsighted.verbs.explain import Explanation

_ROWS = 10


@panels_of.register
def _panels(found: Explanation, view: View) -> list[Panel]:
    """The rule beside what it explains, in the same slice and colours."""
    base, rule = chart_of(found.base, view.step), chart_of(found.evaluation, view.step)
    own = base.but(taken=rule.taken, rival=base.taken, values=None, choices=None, whose="The rule")
    renamed = [panel._replace(name="rule") for panel in map_panels(own, view)]
    return renamed + map_panels(base.but(values=None, rival=rule.taken), view)


@page_of.register
def _page(found: Explanation, seconds: float) -> Page:
    noun, frame = value_noun(found.objective), found.busiest.head(_ROWS)
    rows = [["In state", "the rule does", "the policy does", "share of time"]]
    rows += [
        [*map(label_text, (s, rule, action)), f"{share:.1%}"] for s, share, _, action, rule in frame.rows()
    ]
    figures = [
        (f"The rule's {noun}", value_text(found.evaluation)),
        (f"The policy's {noun}", value_text(found.base)),
    ]
    trust = [
        f"The rule's {objective_text(found.objective)} is proved, as is that of the policy it explains.",
        "The rule was chosen for what it loses, not for how many actions it matches. A shorter one may exist.",
        ON_THE_MODEL,
    ]
    return Page(
        "A simple rule", found.headline, [*figures, ("The price of simplicity", number(found.loss))], [],
        rule_of(found, priced=False), [Table("The commonest decisions", rows, 3)], panels_of(found, View()), trust,
        summary(found),
    )  # fmt: skip
