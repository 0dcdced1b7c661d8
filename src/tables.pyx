"""Columns of category codes: which occur, how often, and where their weights are.

The levels of all columns are numbered in one run: code v of column j has the *place*
starts[j] + v. A cell that is missing, or is no code of its column, has the one place
after them all, so that no loop over places needs a branch.
"""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t

from loops cimport BAD_VALUE, Batch, Loops, Matrix, import_loops, open_batch
from matrix cimport finish_batch, matrix_of
from views cimport address

cdef const Loops* loops = import_loops()


def mark_codes(rows, const double[::1] weights, uint8_t[:, ::1] seen):
    """Set seen[j, v] where a row of some weight holds v in column j.

    The last but one entry of a column stands for a missing cell, and the last for any
    value that has no entry. The rows must be dense.
    """
    cdef const Matrix* m = dense_matrix(rows, seen.shape[0])
    cdef const double* row_weights = address(weights)
    cdef int64_t d = m.n_columns, width = seen.shape[1], first = 0, r, j, v
    cdef uint8_t* marks
    cdef double x, limit = width - 2
    cdef const double* row
    cdef Batch batch
    open_batch(&batch, m)
    with nogil:
        while first < m.n_rows and loops.read_dense(&batch, first, m.n_rows):
            for r in range(batch.n_rows):
                if row_weights and row_weights[first + r] == 0:
                    continue
                row, marks = batch.values + r * d, &seen[0, 0]
                for j in range(d):
                    x = row[j]
                    v = code_of(x, limit)
                    marks[v if v >= 0 else width - 1 - (x != x)] = 1
                    marks += width
            first += batch.n_rows
    finish_batch(&batch, rows)


def places(rows, const int64_t[::1] starts):
    """Return the place of each cell of dense rows. A negative value is an error."""
    cdef const Matrix* m = dense_matrix(rows, starts.shape[0] - 1)
    cdef int64_t d = m.n_columns, nowhere = starts[d], first = 0, r, j, v
    result = np.empty((m.n_rows, d), np.int32)
    cdef int32_t[:, ::1] out = result
    cdef double[::1] sizes = np.diff(starts).astype(np.float64)
    cdef const double* row
    cdef int32_t* into
    cdef Batch batch
    open_batch(&batch, m)
    with nogil:
        while first < m.n_rows and loops.read_dense(&batch, first, m.n_rows):
            for r in range(batch.n_rows):
                row, into = batch.values + r * d, &out[first + r, 0]
                for j in range(d):
                    v = code_of(row[j], sizes[j])
                    into[j] = starts[j] + v if v >= 0 else nowhere
                    if v < 0 and row[j] < 0:
                        batch.fault.kind, batch.fault.value = BAD_VALUE, row[j]
                        batch.fault.row, batch.fault.column = first + r, j
            first += batch.n_rows
    finish_batch(&batch, rows)
    return result


def count(
    const int32_t[:, ::1] places,
    const int32_t[::1] labels,
    const double[::1] weights,
    double[:, ::1] counts,
):
    """Add each row's weight to counts[its class, each of its places]."""
    cdef const double* row_weights = address(weights)
    cdef int64_t i, j
    cdef double weight
    cdef double* into
    with nogil:
        for i in range(places.shape[0]):
            into, weight = &counts[labels[i], 0], row_weights[i] if row_weights else 1
            for j in range(places.shape[1]):
                into[places[i, j]] += weight


cdef const Matrix* dense_matrix(rows, int64_t n_columns) except NULL:
    if rows.is_sparse or rows.n_features != n_columns:
        raise ValueError(f"expected dense rows of {n_columns} columns")
    return matrix_of(rows)


cdef inline int64_t code_of(double x, double size) noexcept nogil:
    """Return x if it is one of 0, 1, ... size - 1, and else -1."""
    cdef int64_t v = <int64_t>x if 0 <= x < size else -1
    return v if v == x else -1
