"""Names for the kinds of array in use."""

from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.uint32]
Integers: TypeAlias = NDArray[Any]  # of any width
Mask: TypeAlias = NDArray[np.bool_]

EPSILON = 2.0**-52  # twice the largest relative error of one rounding
NOWHERE = 2**32 - 1  # the index that stands for none

# Casts for kernels. An unsigned index spares Numba a test for wrapping round, but mixed with a signed
# number it makes a float.
signed: Any = np.int64
unsigned: Any = np.uint64

T = TypeVar("T", bound=np.generic)


def frozen(array: Any, kind: type[T]) -> NDArray[T]:
    """A read-only, contiguous view, which is a copy only where the type or layout differs."""
    view = np.ascontiguousarray(array, dtype=kind).view()
    view.flags.writeable = False
    return view


def starts(counts: Integers) -> Indices:
    """Where each of a run of segments with these lengths begins, and where the last ends."""
    out = np.zeros(len(counts) + 1, np.uint32)
    np.cumsum(counts, out=out[1:], dtype=np.uint32)
    return out


def spans(begin: Integers, counts: Integers) -> Indices:
    """The ranges begin[i] .. begin[i] + counts[i], joined end to end."""
    ends = starts(counts)
    # Unsigned arithmetic wraps round, so a negative shift comes out right.
    out = np.repeat(begin.astype(np.uint32) - ends[:-1], counts)
    out += np.arange(len(out), dtype=np.uint32)
    return out
