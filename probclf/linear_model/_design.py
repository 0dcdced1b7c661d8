"""The columns of X, arranged so that the optimiser has few unknowns and keeps its digits.

Where there is an intercept, a column that lies far from 0 for its spread is centred, so
that its offset costs no precision. It holds next to no zeros, so sparse rows stay sparse.

A vocabulary is mostly *rare* words, which outnumber the rows. The optimal weights of any
set of columns are a combination of the rows, so for those columns the unknowns are the
coefficients of that combination, and the weights themselves are built only at the end.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from probclf._kernels.logistic import Piece
from probclf._kernels.moments import lies_by_column
from probclf._kernels.rows import Rows, csr_rows, dense_rows
from probclf._types import Codes, Floats, Indices, Mask
from probclf._validation.matrix import as_rows
from probclf.linear_model._passes import Passes

_FEW_WEIGHTS = 1 << 16  # so few cost nothing to keep
_CACHED_WEIGHTS = 1 << 15  # a table and its gradient fit in L2
_MOST_COPIED = 1 << 26


@dataclass(frozen=True)
class Design:
    """The columns of X that have weights of their own, and the rare ones."""

    rows: Rows
    centre: Floats
    """What is taken off every column of X. Sparse `rows` have already lost it."""
    columns: Indices
    """Those that `rows` holds."""
    rare: Rows | None = None
    """The rare columns, each as a row."""
    rare_columns: Indices | None = None
    rare_square: float = 0.0
    """The weighted sum of squares of a typical one."""
    rare_lengths: Floats | None = None
    """Each row's sum of squares in them."""

    @property
    def pending_centre(self) -> Floats | None:
        """What the kernels have to subtract."""
        return None if self.rows.is_sparse or not self.centre.any() else self.centre


def arrange(
    rows: Rows,
    labels: Codes,
    weights: Floats,
    n_classes: int,
    penalty: float,
    fit_intercept: bool,
) -> Design:
    """Check all the values of X, and arrange its columns."""
    if lies_by_column(rows) and rows.size <= _MOST_COPIED:
        rows = dense_rows(rows.toarray(), "reals")  # rather than turn it in every pass
    passes = Passes(rows, 1, weights=weights, labels=labels)
    totals, squares = _moments(passes, rows.n_features)
    if not penalty and (tiny := (squares < 1e-270) & (totals != 0)).any():
        raise ValueError(
            f"column {tiny.argmax()} of X is so small that its squares underflow:"
            " scale it up"
        )
    mean = totals / weights.sum() * fit_intercept
    centre = np.where(mean * mean * weights.sum() > 0.9999 * squares, mean, 0)
    if centre.any():
        # A constant column must become exactly 0, which its rounded mean may not achieve.
        typical = Piece(rows).take(np.array([weights.argmax()]))[0, :-1]
        centre = np.where(abs(typical - centre) < 1e-9 * abs(centre), typical, centre)
    whole = Design(rows, centre, np.arange(rows.n_features))
    if not rows.is_sparse:
        return whole

    n_scores = 1 if n_classes == 2 else n_classes
    rare = np.zeros(rows.n_features, bool)
    if (n_cached := _CACHED_WEIGHTS // n_scores + 1) < rows.n_features:
        # One step size serves all rare columns, so the penalty must set their curvature.
        limit = min(np.partition(squares, -n_cached)[-n_cached], 30 * penalty * n_classes)
        rare = (squares > 0) & (squares < limit) & (centre == 0)
        rare &= rare.sum() > 2 * rows.n_rows
    own = (squares > 0) & ~rare
    own[squares.argmax()] = True
    n_spared = (rows.n_features - own.sum()) * n_scores
    if not centre.any() and n_spared < max(_FEW_WEIGHTS, rows.size // 16):
        return whole

    columns = np.flatnonzero(own)
    kept, others, transposed = _split(passes, rows, own)
    if centre.any():
        kept = as_rows(subtract_row(kept.tocsr(), centre[columns]), "reals")
    if not rare.any():
        return Design(kept, centre, columns)
    typical_square = np.average(squares[rare], weights=squares[rare])
    _, lengths = _moments(Passes(transposed, 1, weights=np.ones(len(others))), rows.n_rows)
    return Design(kept, centre, columns, transposed, others, float(typical_square), lengths)


def _split(passes: Passes, rows: Rows, own: Mask) -> tuple[Rows, Indices, Rows]:
    """Return some columns; the numbers of the others that store any value; and those."""
    tallies = np.zeros((rows.n_features, 3), np.int64)
    for piece, _ in passes.pieces:
        piece.tally(tallies)
    lengths, labels, _ = tallies.T
    others = np.flatnonzero(~own & (lengths > 0))
    # A rare word lives mostly in one class, whose rows then stay in the cache. And among
    # columns of equal length the processor foresees where each ends.
    keys = labels[others] << 6 | np.minimum(lengths[others], 63)
    others = others[np.argsort(keys.astype(np.uint16), kind="stable")]
    places = np.cumsum(own, dtype=np.int32) - 1
    places[others] = ~np.arange(len(others))
    bounds = np.cumsum(np.append(lengths[own].sum(), lengths[others]))
    values, indices = np.zeros(bounds[-1]), np.zeros(bounds[-1], np.int32)
    starts, cursors = np.zeros(rows.n_rows + 1, np.int64), bounds.copy()
    for piece, _ in passes.pieces:
        piece.deal(places, cursors, values, indices, starts)
    n, cut = rows.n_rows, bounds[0]
    return (
        csr_rows(values[:cut], indices[:cut], starts, n, int(own.sum()), "reals"),
        others,
        csr_rows(values[cut:], indices[cut:], bounds - cut, len(others), n, "reals"),
    )


def subtract_row(X: Any, row: Floats) -> Any:
    """Return a sparse matrix less a row that is mostly zeros."""
    if not row.any():
        return X
    ones = scipy.sparse.csr_array(np.ones((X.shape[0], 1)))
    return X - ones @ scipy.sparse.csr_array(row[None])


def _moments(passes: Passes, n_features: int) -> tuple[Floats, Floats]:
    """Return each column's weighted sum and sum of squares."""
    sums = np.zeros((2, n_features + 1, 1))
    with np.errstate(over="ignore", invalid="ignore"):
        passes.sum(lambda piece, _, into: piece.moments(None, into[0], into[1]), sums)
    totals, squares = sums[:, :-1, 0]
    if not (squares < 1e300).all():
        raise ValueError(
            f"column {np.argmin(squares < 1e300)} of X is so large that its squares"
            " overflow: scale it down"
        )
    return totals, squares
