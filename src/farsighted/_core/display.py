"""How a result shows itself in a notebook."""

import importlib


class Displayed:
    def _repr_html_(self) -> str | None:
        # Pages are made on a higher floor, which is loaded only when a notebook asks.
        return importlib.import_module("farsighted.report.page").fragment(self)
