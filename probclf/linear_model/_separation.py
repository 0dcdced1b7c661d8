"""Whether one column parts the classes, so that no finite weights are best.

The search sees separation as steps that keep raising some row's odds. But a rare column can
take one step so long that its rows have nothing left to gain, and the search then ends.
"""

import numpy as np

from probclf._kernels.rows import Rows
from probclf._types import Codes, Floats

_BLOCK = 1 << 22  # values


def a_column_separates(
    rows: Rows, labels: Codes, weights: Floats, n_classes: int, fit_intercept: bool
) -> bool:
    """Whether some classes lie on one side of a column's value, and the rest on the other.

    Rows may lie on that value. Without an intercept it must be 0.
    """
    low, high = _ranges(rows, np.where(weights > 0, labels, -1), n_classes)
    order = np.argsort(low / 2 + high / 2, axis=0)
    below = np.maximum.accumulate(np.take_along_axis(high, order, 0))[:-1]
    above = np.minimum.accumulate(np.take_along_axis(low, order[::-1], 0))[-2::-1]
    parts = below <= above if fit_intercept else (below <= 0) & (above >= 0)
    return bool((parts & (low.min(axis=0) < high.max(axis=0))).any())


def _ranges(rows: Rows, labels: Codes, n_classes: int) -> tuple[Floats, Floats]:
    """Return the least and the greatest value of each column in each class."""
    low = np.full((n_classes, rows.n_features), np.inf)
    high = -low
    step = _BLOCK * rows.n_rows // (rows.size + 1) + 1
    for start in range(0, rows.n_rows, step):
        block, some = rows.block(start, start + step), labels[start : start + step]
        X = block.tocsr() if rows.is_sparse else block.toarray()
        for c in np.unique(some[some >= 0]):
            part = X[some == c].tocsc() if rows.is_sparse else X[some == c]
            ends = [part.min(axis=0), part.max(axis=0)]
            least, most = (end.toarray().ravel() if rows.is_sparse else end for end in ends)
            low[c], high[c] = np.minimum(low[c], least), np.maximum(high[c], most)
    return low, high
