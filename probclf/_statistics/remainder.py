"""What is left of a table of counts when rows are taken out, a unit of them at a time.

A unit is one row or one group. Taking it out changes only the columns that it uses, so a
formula is evaluated on just those: a *cell* is one column as one unit leaves it.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from probclf import _threads
from probclf._kernels import left_out as kernel
from probclf._statistics.left_out import LeftOut, less
from probclf._statistics.table import Table
from probclf._types import Codes, Floats, Indices

_CHUNK = 1 << 15  # cells x classes: the temporaries of a formula stay in L2
_BLOCK = 1 << 17  # stored values, or rows x classes


class Cells(NamedTuple):
    """Some cells. `unit` is a vector, and the rest broadcast to cells x classes."""

    before: Floats
    after: Floats
    column: Indices
    unit: Indices
    kept: NDArray[np.bool_]
    """False for a column that only the unit uses, and that goes out with it."""


class Remainder:
    """The counts that remain without each of a few units.

    Attributes
    ----------
    unit : ndarray of shape (n_rows,)
        The unit of each row.
    class_count, class_totals : ndarray of shape (n_units, n_classes)
        As in `Table`, without the unit.
    lengths : ndarray of shape (n_rows,)
        The sum of each row over the columns that are kept.
    """

    def __init__(
        self,
        table: Table,
        by_feature: tuple[Indices, Codes, Floats],
        X: Any,
        labels: Codes,
        weights: Floats,
        unit: Indices,
        keep_columns: bool,
    ) -> None:
        self.table, self.unit, self._by_feature = table, unit, by_feature
        self._shape = (int(unit[-1]) + 1, table.n_classes)

        # The rows are sorted by unit, so column by column each cell is one run of entries.
        X = X.tocsc()
        X.sum_duplicates()
        X.eliminate_zeros()
        columns = np.repeat(np.arange(X.shape[1]), np.diff(X.indptr))
        self._rows = X.indices.astype(np.int64)
        units = unit[self._rows]
        firsts = np.flatnonzero(np.diff(columns * self._shape[0] + units, prepend=-1))
        self._columns, self._units = columns[firsts], units[firsts]
        self._starts, self._classes = np.append(firsts, X.nnz), labels[self._rows]
        self._amounts = X.data * weights[self._rows]

        n_terms, total = np.diff(self._starts), table.feature_totals[self._columns]
        others = less(total, np.add.reduceat(self._amounts, firsts), n_terms)
        self._kept = (others > 0) | (total == 0) | keep_columns
        self._values = X.data * self._kept.repeat(n_terms)
        self.lengths = np.bincount(self._rows, self._values, len(unit)).astype(np.float64)

        def by_class(values: Any) -> Any:
            where = unit * table.n_classes + labels
            return np.bincount(where, values, np.prod(self._shape)).reshape(self._shape)

        sizes = np.bincount(X.indices, minlength=len(unit))
        self.class_count = less(table.class_count, by_class(weights), by_class(None))
        self.class_totals = less(
            table.class_totals, by_class(weights * X.sum(axis=1)), by_class(sizes)
        )

    def lost(self, by_column: Floats | float) -> Floats:
        """Sum a number over the columns that each unit takes with it: n_units x 1."""
        lost = ~self._kept
        values = np.broadcast_to(by_column, self.table.n_features)[self._columns[lost]]
        return np.bincount(self._units[lost], values, self._shape[0])[:, None].astype(float)

    def over_rows(self, formula: Callable[[Cells], Floats]) -> Floats:
        """Return the sum of x * formula over the kept columns of each row, by class."""
        return self._sum(formula, self._starts, self._rows, self._values, len(self.unit))

    def over_units(self, formula: Callable[[Cells], Floats]) -> Floats:
        """Return the sum of the formula over all the cells of each unit, by class."""
        n = len(self._units)
        return self._sum(formula, np.arange(n + 1), self._units, np.ones(n), self._shape[0])

    def _sum(
        self,
        formula: Callable[[Cells], Floats],
        starts: Indices,
        targets: Indices,
        factors: Floats,
        n_targets: int,
    ) -> Floats:
        k = self.table.n_classes
        sums, step = np.zeros((n_targets, k)), _CHUNK // k + 1
        for first in range(0, len(self._columns), step):
            part = slice(first, first + step)
            columns = self._columns[part]
            before = np.zeros((len(columns), k))
            kernel.spread(*self._by_feature, columns, before)
            after = before.copy()
            kernel.take_out(self._starts[first:], self._classes, self._amounts, after)
            unit, kept = self._units[part], self._kept[part, None]
            terms = formula(Cells(before, after, columns[:, None], unit, kept))
            terms = np.ascontiguousarray(np.broadcast_to(terms, after.shape), np.float64)
            kernel.add_terms(starts[first:], targets, factors, terms, sums)
        return sums


def map_remainders(
    task: Callable[[Remainder], Floats], table: Table, left: LeftOut, out: Floats
) -> Floats:
    """Fill `out` with what `task` gives for the rows, a few units at a time."""
    X, n = left.counts(), left.rows.n_rows
    weights = np.ones(n) if left.weights is None else left.weights
    groups = np.arange(n) if left.groups is None else left.groups
    T = scipy.sparse.csc_array(
        (table.values, table.columns, table.starts), (table.n_features, table.n_classes)
    ).tocsr()
    by_feature = T.indptr.astype(np.int64), T.indices.astype(np.int32), T.data

    def fill(index: Indices) -> None:
        unit = (groups[index] - groups[index[0]]).astype(np.int64)
        labels, part = left.labels[index], weights[index]
        out[index] = task(
            Remainder(table, by_feature, X[index], labels, part, unit, left.keep_columns)
        )

    order = np.argsort(groups, kind="stable")
    work = (np.diff(X.indptr) + table.n_classes) / _BLOCK
    block = np.bincount(groups, work).cumsum().astype(np.int64)[groups[order]]
    _threads.run(fill, np.split(order, np.flatnonzero(np.diff(block)) + 1) if n else [])
    return out
