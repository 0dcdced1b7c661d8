"""What is left of a table of counts when rows are taken out, a unit of them at a time.

A unit is one row or one group. Taking it out changes only the columns that it uses, so a
formula is evaluated on just those: a *cell* is one column as one unit leaves it.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from probclf import _threads
from probclf._statistics.left_out import LeftOut, less
from probclf._statistics.table import Table
from probclf._types import Codes, Floats, Indices

_CHUNK = 1 << 16  # cells x classes: the temporaries of a formula stay in L2
_BLOCK = 1 << 18  # stored values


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
        by_feature: Any,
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
        units = unit[X.indices]
        firsts = np.flatnonzero(np.diff(columns * self._shape[0] + units, prepend=-1))
        self._columns, self._units = columns[firsts], units[firsts]
        self._entries = scipy.sparse.csr_array(
            (X.data, X.indices, np.append(firsts, X.nnz)), (len(firsts), len(unit))
        )
        self._labels, self._weights = labels, weights

        self._n_terms = np.diff(self._entries.indptr)
        total = table.feature_totals[self._columns]
        others = less(total, self._entries @ weights, self._n_terms)
        self._kept = (others > 0) | (total == 0) | keep_columns
        self.lengths: Floats = self._entries.T @ self._kept.astype(np.float64)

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
        sums = np.zeros((len(self.unit), self.table.n_classes))
        for entries, cells in self._chunks():
            entries.data *= np.repeat(cells.kept, np.diff(entries.indptr))
            sums += entries.T @ formula(cells)
        return sums

    def over_units(self, formula: Callable[[Cells], Floats]) -> Floats:
        """Return the sum of the formula over all the cells of each unit, by class."""
        sums = np.zeros(self._shape)
        for _, cells in self._chunks():
            n = len(cells.unit)
            members = (np.ones(n), cells.unit, np.arange(n + 1))
            sums += scipy.sparse.csc_array(members, (len(sums), n)) @ formula(cells)
        return sums

    def _chunks(self) -> Iterator[tuple[Any, Cells]]:
        # Each chunk adds to a sum for every row, so it must not have fewer cells than that.
        step = max(_CHUNK // self.table.n_classes, len(self.unit))
        for start in range(0, len(self._columns), step):
            part = slice(start, start + step)
            entries, columns = self._entries[part], self._columns[part]
            before = self._by_feature[columns].toarray()

            cell = np.repeat(np.arange(len(columns)), np.diff(entries.indptr))
            places = cell * self.table.n_classes + self._labels[entries.indices]
            taken = np.bincount(places, entries.data * self._weights[entries.indices])
            after = before.copy()
            after.ravel()[places] = less(
                before.ravel()[places], taken[places], self._n_terms[part][cell]
            )
            kept = self._kept[part, None]
            yield entries, Cells(before, after, columns[:, None], self._units[part], kept)


def map_remainders(
    task: Callable[[Remainder], Floats], table: Table, left: LeftOut, out: Floats
) -> Floats:
    """Fill `out` with what `task` gives for the rows, a few units at a time."""
    X, n = left.counts(), left.rows.n_rows
    weights = np.ones(n) if left.weights is None else left.weights
    groups = np.arange(n) if left.groups is None else left.groups
    by_feature = scipy.sparse.csc_array(
        (table.values, table.columns, table.starts), (table.n_features, table.n_classes)
    ).tocsr()

    def fill(index: Indices) -> None:
        unit = (groups[index] - groups[index[0]]).astype(np.int64)
        labels, part = left.labels[index], weights[index]
        out[index] = task(
            Remainder(table, by_feature, X[index], labels, part, unit, left.keep_columns)
        )

    order = np.argsort(groups, kind="stable")
    work = np.diff(X.indptr) / _BLOCK + table.n_classes / _CHUNK
    block = np.bincount(groups, work).cumsum().astype(np.int64)[groups[order]]
    _threads.run(fill, np.split(order, np.flatnonzero(np.diff(block)) + 1) if n else [])
    return out
