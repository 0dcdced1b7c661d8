"""Sums over each row of what would be left of its class's counts without it.

Rows are visited class by class, with that class's counts spread over one dense row, which
stays in the cache.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t

from loops cimport (
    NO_FAULT, ROUNDING, Batch, Loops, Matrix, OwnSums, import_loops, open_batch
)
from matrix cimport finish_batch, matrix_of
from views cimport address

cdef const Loops* loops = import_loops()

TOLERANCE = ROUNDING


def sum_own_class(
    rows,
    const int64_t[::1] order,
    const int32_t[::1] labels,
    const double[::1] weights,
    table,
    const int32_t[::1] n_seen,
    double alpha,
    double[:, ::1] out,
):
    """Set out[i] to the `OwnSums` of each row i of `order`, which is sorted by class.

    n_seen[j] is the number of classes that have column j; any but 1 keeps it from loss.
    """
    cdef const Matrix* m = matrix_of(rows)
    cdef const int64_t[::1] starts = table.starts
    cdef const int32_t[::1] columns = table.columns
    cdef const double[::1] values = table.values
    cdef const double* row_weights = address(weights)
    if m.n_columns != table.n_features or out.shape[0] != m.n_rows:
        raise ValueError("the rows, the table and the output differ in shape")

    cdef double[::1] counts = np.zeros(m.n_columns)
    cdef int64_t first = 0, stop = 0, i, c
    cdef Batch batch
    open_batch(&batch, m)
    with nogil:
        while first < order.shape[0] and batch.fault.kind == NO_FAULT:
            c = labels[order[first]]
            while stop < order.shape[0] and labels[order[stop]] == c:
                stop += 1
            for i in range(starts[c], starts[c + 1]):
                counts[columns[i]] = values[i] * (1 - 2 * (n_seen[columns[i]] == 1))
            loops.sum_own_class(
                &batch, &order[first], stop - first, row_weights, &counts[0], alpha,
                <OwnSums*>&out[0, 0],
            )
            for i in range(starts[c], starts[c + 1]):
                counts[columns[i]] = 0
            first = stop
    finish_batch(&batch, rows)
