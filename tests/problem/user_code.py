"""Problems written into files, as a user's are, and a comparison of their models."""

import importlib.util
import itertools
import sys
import textwrap

import numpy as np

import farsighted as fs

HEADER = """
import dataclasses, enum, functools, itertools, math, random
from typing import NamedTuple
import numpy as np
import farsighted as fs
"""
_numbers = itertools.count()


def module(folder, source):
    path = folder / f"user_{next(_numbers)}.py"
    path.write_text(HEADER + textwrap.dedent(source))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    spec.loader.exec_module(sys.modules.setdefault(path.stem, importlib.util.module_from_spec(spec)))
    return sys.modules[path.stem]


def assert_same(one, other):
    assert list(one.states) == list(other.states)
    assert list(one.actions) == list(other.actions)
    assert np.array_equal(one.row_action, other.row_action)
    for name, mine, theirs in zip(one.rows._fields, one.rows, other.rows, strict=True):
        if not np.array_equal(mine, theirs):
            where = one.describe(int((mine != theirs).argmax())) if name == "reward" else ""
            raise AssertionError(f"{name} differs: {where}")
    for name in ("wait", "flow", "start", "folded"):
        assert np.array_equal(getattr(one, name, None), getattr(other, name, None)), name


def both_ways(problem):
    """The model, which must be the same to the bit whether compiled or not."""
    compiled = fs.from_problem(problem, compile=True)
    assert_same(compiled, fs.from_problem(problem, compile=False))
    return compiled
