"""An order of elimination that keeps the fill low, where a model has one."""

import numpy as np

from farsighted._core.arrays import Indices
from farsighted.model.rows import Rows

_WIDEST = 1_500  # states across the model: the work of elimination grows as the cube of this
_LARGEST = 5_000_000  # transitions


def low_fill_order(rows: Rows, order: Indices) -> tuple[Indices, int] | None:
    """`order` rearranged by minimum degree, and the entries that any policy's factor then needs at most."""
    if len(rows.successor) > _LARGEST:
        return None
    from scipy import sparse
    from scipy.sparse.csgraph import reverse_cuthill_mckee
    from scipy.sparse.linalg import splu

    links = rows.but(offsets=rows.offsets[rows.first]).matrix()[order][:, order]
    links = (links + links.T).tocsr()
    place = np.argsort(reverse_cuthill_mckee(links, symmetric_mode=True))
    if np.abs(np.repeat(place, np.diff(links.indptr)) - place[links.indices]).max(initial=0) > _WIDEST:
        return None
    dominant = (sparse.diags_array(links.sum(axis=1) + 1) - links).tocsc()
    factor = splu(dominant, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return order[np.argsort(factor.perm_c)], int(factor.nnz)
