"""A random stream for kernels: NumPy's SFC64, with its four words of state in an array."""

from typing import Any

import numpy as np

from farsighted._core.arrays import signed, unsigned
from farsighted._core.jit import inlined

UNIT = 2.0**-53


def seeded(seed: Any) -> Any:
    return np.random.SFC64(seed).state["state"]["state"].view(np.int64).copy()


@inlined
def bits(words: Any, at: int) -> int:
    """53 random bits from the state in words[at : at + 4]."""
    a, b, c, count = (
        unsigned(words[at]),
        unsigned(words[at + 1]),
        unsigned(words[at + 2]),
        unsigned(words[at + 3]),
    )
    out = a + b + count
    words[at], words[at + 1] = b ^ (b >> unsigned(11)), c + (c << unsigned(3))
    words[at + 2], words[at + 3] = ((c << unsigned(24)) | (c >> unsigned(40))) + out, count + unsigned(1)
    return signed(out >> unsigned(11))


@inlined
def uniform(words: Any) -> float:
    return bits(words, 0) * UNIT
