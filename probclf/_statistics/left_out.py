"""Rows to be taken out of some statistics, and the quick way to do it for counts."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from probclf import _threads
from probclf._kernels import left_out as kernel
from probclf._kernels.rows import Rows, csr_rows
from probclf._statistics.table import Table
from probclf._types import Codes, Floats, Indices

_PIECE = 1 << 20  # stored values


@dataclass(frozen=True, eq=False)
class LeftOut:
    """Rows that some statistics hold, each to be scored without itself or its group."""

    rows: Rows
    labels: Codes
    weights: Floats | None = None
    """How much of each row is taken out. None stands for ones."""
    groups: Codes | None = None
    """Numbers from 0 up, none skipped. All the rows of a group go out together."""
    keep_columns: bool = False
    """Whether a column of counts stays although no other row uses it."""
    possible: NDArray[np.bool_] | None = None
    """The classes that the user's prior allows. None: those that still have rows."""

    @property
    def is_plain(self) -> bool:
        """Whether each row goes out alone, with a weight of 1."""
        return self.weights is None and self.groups is None

    def shares_left(self, class_count: Floats) -> tuple[Any, Floats]:
        """Return places in rows x classes, and the share of the class left there."""
        n, k = len(self.labels), len(class_count)
        weights = np.ones(n) if self.weights is None else self.weights
        whole = np.where(class_count, class_count, 1)
        if self.groups is None:
            rest = less(class_count[self.labels], weights)
            return (np.arange(n), self.labels), rest / whole[self.labels]
        cells, size = self.groups * np.int64(k) + self.labels, (self.groups.max() + 1) * k
        taken, n_terms = (
            np.bincount(cells, w, size).reshape(-1, k) for w in (weights, None)
        )
        return ..., (less(class_count, taken, n_terms) / whole)[self.groups]

    def add_log_prior(self, scores: Floats, class_count: Floats) -> None:
        """Add the log of each class's frequency among the rows that are left."""
        with np.errstate(divide="ignore"):
            log_prior = np.log(class_count) - np.log(class_count.sum())
            if self.is_plain and len(class_count) ** 2 <= scores.size:
                # Row c of the table is the prior of all the rows of class c.
                shares = less(class_count, 1) / np.where(class_count, class_count, 1)
                table = log_prior + np.diag(np.log(shares))
                kernel.add_looked_up(table, self.labels, None, scores)
            else:
                places, shares = self.shares_left(class_count)
                scores += log_prior
                scores[places] += np.log(shares)

    def counts(self) -> Any:
        """Return rows of counts as a CSR array, duplicates and all."""
        shape = self.rows.n_rows, self.rows.n_features
        return scipy.sparse.csr_array(self.rows.read(), shape)

    def take(self, index: Indices) -> Self:
        """Return some of these rows of counts, if there are no groups."""
        X = self.counts()[index]
        rows = csr_rows(X.data, X.indices, X.indptr, len(index), X.shape[1], "counts")
        weights = None if self.weights is None else self.weights[index]
        return replace(self, rows=rows, labels=self.labels[index], weights=weights)


class OwnSums(NamedTuple):
    """For each row, sums over its values x once it is taken out of its class."""

    logs: Floats
    """x log(the count that is left + alpha), over the columns that are kept."""
    kept: Floats
    """x, over those."""
    lost: Floats
    """x, over the columns that no other row uses."""
    n_lost: Floats
    """The number of those."""
    uneven: Floats
    """x, where it is not 1."""


def own_sums(table: Table, left: LeftOut, alpha: float) -> OwnSums:
    """Take each row from the counts of its own class, in one compiled pass."""
    n_seen = np.zeros(table.n_features, np.int32)
    if not left.keep_columns:
        n_seen = table.classes_per_feature
    out = np.empty((left.rows.n_rows, len(OwnSums._fields)))

    def fill(order: Indices) -> None:
        kernel.sum_own_class(
            left.rows, order, left.labels, left.weights, table, n_seen, alpha, out
        )

    # The narrowest type makes NumPy's stable sort a radix sort.
    labels = left.labels.astype(np.min_scalar_type(table.n_classes))
    n_pieces = left.rows.size // max(_PIECE, 8 * table.n_features) + 1
    _threads.run(fill, np.array_split(np.argsort(labels, kind="stable"), n_pieces))
    return OwnSums(*out.T)


def less(total: Any, taken: Any, n_terms: Any = 1) -> Floats:
    """Subtract a sum of so many terms, and give exactly 0 where it was all there was."""
    rest = total - taken
    return np.where(rest > kernel.TOLERANCE * n_terms * total, rest, 0.0)
