"""What `operations.elevators.evaluate` returns."""

from functools import partial
from typing import Any

import numpy as np

from farsighted.operations.elevators.evaluation import MEASURES, Service
from farsighted.report import elevator_text as text
from farsighted.report.canvas import COLOURS, FAINT, INK, finite, short
from farsighted.report.parts import Page, Panel, Table, View, page_of, panels_of


@panels_of.register
def _panels(service: Service, view: View) -> list[Panel]:
    caption, height = "Shorter is better. The line is the 95% interval.", 1.6 + 0.3 * len(service.totals)
    return [
        Panel(measure, MEASURES[measure].capitalize(), partial(_bars, service, measure), caption, "", height)
        for measure in ("squared_wait", "wait")
    ]


def _bars(service: Service, measure: str, ax: Any) -> None:
    names = service.ranking
    means, places = finite(np.array([service.mean(name, measure) for name in names])), range(len(names))
    ax.barh(places, means[:, 0], 0.6, color=COLOURS[0])
    ax.hlines(places, means[:, 1], means[:, 2], color=INK)
    ax.set_yticks(places, [short(name, 26) for name in names])
    ax.set(ylim=(len(names) - 0.4, -0.6), xlabel=MEASURES[measure])
    ax.grid(axis="x", color=FAINT)


@page_of.register
def _page(service: Service, seconds: float) -> Page:
    tables = [Table("The four measures", text.mean_rows(service), first=True)]
    if rows := text.difference_rows(service):
        tables.append(Table("Differences, on the same passengers", rows))
    return Page(
        "Elevator dispatchers compared",
        text.headline(service),
        figures=[("Hours", f"{service.hours:,}"), ("Passengers", f"{service.passengers.sum():,.0f}")],
        warnings=service.notes,
        tables=tables,
        panels=panels_of(service, View()),
        trust=[
            text.setting(service),
            "These are simulated waits, and hold for these timings and this traffic.",
        ],
        details=text.service_summary(service),
    )
