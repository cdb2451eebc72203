"""The pictures and the page of each kind of result. To add a kind, write a module like these and list it here."""

from farsighted.report import belief_text  # noqa: F401  (it registers)
from farsighted.report.kinds import comparisons, elevators, logs, rules, runs, schedules, solutions, sweeps  # noqa: F401  (they register)
from farsighted.report.parts import page_of, panels_of

__all__ = ["page_of", "panels_of"]
