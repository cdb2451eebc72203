"""How much memory a job may use."""

import contextlib
import math
import re
from numbers import Real
from pathlib import Path
from typing import Any

from farsighted._core.errors import ModelError

_POWERS = {"": 0, "k": 1, "m": 2, "g": 3, "t": 4}


def allowed(memory: Any) -> float:
    """In bytes, from a number of them or a text such as '4 GB'. For None, most of what is free."""
    if memory is None:
        import psutil

        free = float(psutil.virtual_memory().available)
        with contextlib.suppress(OSError, ValueError):  # a container sees its host's memory
            free = min(free, float(Path("/sys/fs/cgroup/memory.max").read_text()))
        return 0.8 * free
    number = memory
    if isinstance(memory, str) and (
        found := re.fullmatch(r"(\d+\.?\d*(?:e\d+)?) *([kmgt]?)(i?)b?", memory.strip().lower())
    ):
        number = float(found[1]) * (1024 if found[3] else 1000) ** _POWERS[found[2]]
    if isinstance(number, bool) or not isinstance(number, Real) or not 0 < float(number) < math.inf:
        raise ModelError(f"memory must be a number of bytes, or a text such as '4 GB', not {memory!r:.40}.")
    return float(number)


def size_text(size: float) -> str:
    if size < 1e4:
        return f"{size:,.0f} bytes"
    return f"{size / 1e9:,.1f} GB" if size >= 999.5e6 else f"{size / 1e6:,.3g} MB"
