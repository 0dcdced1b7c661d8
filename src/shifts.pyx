"""The pairs of a class and a feature whose least count is above 0.

Such a feature is in every row of the class, so there are few of them. Both kernels look
each non-zero up in a table of slots, which is 0 for every other column. A slot sums the
duplicates of its column before anything that is not linear is done with it.
"""

import numpy as np

from libc.math cimport floor
from libc.stdint cimport int32_t, int64_t

from loops cimport Batch, Loops, Matrix, import_loops, open_batch
from matrix cimport finish_batch, matrix_of
from views cimport address

cdef const Loops* loops = import_loops()


def minima(
    rows,
    const int64_t[::1] order,
    const int32_t[::1] labels,
    const double[::1] weights,
    int64_t size,
):
    """Scan the rows `order`, which are grouped by label and hold at most `size` values.

    Returns, for each feature that is at least 1 in every row of a class: the class, the
    column, its least value rounded down, and the weighted sum of the values' excess over
    that. The weights of these rows must be positive.
    """
    cdef const Matrix* m = matrix_of(rows)
    cdef const double* row_weights = address(weights)
    arrays = [np.empty(size + 1, dtype) for dtype in ("i4", "i4", "f8", "f8")]
    cdef int32_t[::1] classes = arrays[0], columns = arrays[1]
    cdef double[::1] least = arrays[2], excess = arrays[3]
    cdef int32_t[::1] slots = np.zeros(m.n_columns, np.int32)
    cdef double[::1] sums = np.zeros(min(size, m.n_columns) + 1)
    cdef int64_t k, i, at, first = 0, stop = 0, kept
    cdef int32_t c = -1
    cdef double x, weight, seen = 0
    cdef Batch batch
    open_batch(&batch, m)
    with nogil:
        # The candidates of class c are those from `first` to `stop`, in slots from 1 up.
        for k in range(order.shape[0]):
            i = order[k]
            if labels[i] == c and first == stop:
                continue
            if not loops.read_sparse(&batch, i, i + 1):
                break
            if labels[i] != c:
                for at in range(first, stop):
                    slots[columns[at]] = 0
                c, first, seen = labels[i], stop, 0
                for at in range(batch.starts[1]):
                    if not slots[batch.columns[at]] and stop < size:
                        slots[batch.columns[at]] = stop - first + 1
                        columns[stop] = batch.columns[at]
                        stop += 1

            gather(&batch, 0, &slots[0], &sums[0], NULL)
            weight, kept = row_weights[i] if row_weights else 1, first
            for at in range(first, stop):
                x, sums[at - first + 1] = sums[at - first + 1], 0
                if x < 1:
                    slots[columns[at]] = 0
                    continue
                if not seen:
                    least[at], excess[at] = floor(x), 0
                elif x < least[at]:
                    excess[at] += seen * (least[at] - floor(x))
                    least[at] = floor(x)
                classes[kept], columns[kept], least[kept] = c, columns[at], least[at]
                excess[kept] = excess[at] + weight * (x - least[at])
                kept += 1
                slots[columns[at]] = kept - first
            stop = kept
            seen += weight
    finish_batch(&batch, rows)
    return tuple([array[:stop].copy() for array in arrays])


def add_steps(
    rows,
    const int32_t[::1] slots,
    const int64_t[::1] starts,
    const int32_t[::1] classes,
    const double[:, ::1] steps,
    const double[::1] bias,
    double[:, ::1] out,
):
    """Add to `out` the bias and, for each value x of a column that has a slot s,

        x * slope + (jump + (x - least) * tail if x >= least else 0)

    for each class classes[p] and steps[p] = (least, slope, jump, tail), where p runs from
    starts[s - 1] to starts[s].
    """
    cdef const Matrix* m = matrix_of(rows)
    cdef double[::1] sums = np.zeros(starts.shape[0])
    cdef int32_t[::1] touched = np.empty(starts.shape[0], np.int32)
    cdef int64_t i = 0, r, t, p, c
    cdef int32_t s
    cdef double x
    cdef double* scores
    cdef const double* step
    cdef Batch batch
    open_batch(&batch, m)
    with nogil:
        while i < m.n_rows and loops.read_sparse(&batch, i, m.n_rows):
            for r in range(batch.n_rows):
                scores = &out[i + r, 0]
                for c in range(bias.shape[0]):
                    scores[c] += bias[c]
                for t in range(gather(&batch, r, &slots[0], &sums[0], &touched[0])):
                    s = touched[t]
                    x, sums[s] = sums[s], 0
                    for p in range(starts[s - 1], starts[s]):
                        step = &steps[p, 0]
                        scores[classes[p]] += x * step[1] + (x >= step[0]) * (
                            step[2] + max(x - step[0], 0.0) * step[3]
                        )
            i += batch.n_rows
    finish_batch(&batch, rows)


cdef inline int64_t gather(
    const Batch* batch, int64_t r, const int32_t* slots, double* sums, int32_t* touched
) noexcept nogil:
    """Add row r of the batch to `sums`, by slot. List the slots met, and count them."""
    cdef int32_t hits[64]
    cdef int64_t i = batch.starts[r], end, k, n_hits, n = 0
    cdef int32_t s
    while i < batch.starts[r + 1]:
        # Hits are listed without a branch, which could not be predicted.
        end, n_hits = min(i + 64, batch.starts[r + 1]), 0
        for k in range(i, end):
            hits[n_hits] = k - i
            n_hits += slots[batch.columns[k]] != 0
        for k in range(n_hits):
            s = slots[batch.columns[i + hits[k]]]
            if touched:
                touched[n] = s
                n += sums[s] == 0 and batch.values[i + hits[k]] > 0
            sums[s] += batch.values[i + hits[k]]
        i = end
    return n
