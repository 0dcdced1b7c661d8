"""The log loss of a calibration with its derivatives, and the lengths of rows.

    logit[i, c] = sum over m of factors[i, m] * scores[m, i, c] + bias[c]

where log(factors[i, m]) is a line in t[i]. The parameters are the M intercepts and the M
slopes of those lines, then the K biases. Few classes have any probability in a row, and
only those enter its derivatives.
"""

import numpy as np

from libc.math cimport log
from libc.stdint cimport int32_t, int64_t

from loops cimport Batch, Loops, Matrix, import_loops, open_batch
from matrix cimport finish_batch, matrix_of

cdef const Loops* loops = import_loops()

cdef double NEGLIGIBLE = 1e-6  # probability
cdef double RIVAL = 1e-2


def add_derivatives(
    const double[:, :, ::1] scores,
    int64_t start,
    int64_t stop,
    const double[:, ::1] factors,
    const double[::1] t,
    const double[::1] bias,
    const int32_t[::1] labels,
    const double[::1] weights,
    double[::1] gradient,
    double[:, ::1] upper,
    double[::1] diagonal,
    double[:, ::1] pairs,
):
    """Return the weighted loss of rows `start` to `stop`, and add to its derivatives.

    `upper` is the first 2M rows of the Gauss-Newton matrix. Among the biases that matrix is
    the Laplacian of a graph with edges p[c] * p[d]. `pairs`, unless None, gets the heavy
    edges, each in one direction, and `diagonal` the sum of the others at each class.
    """
    cdef int64_t n_models = scores.shape[0], k = scores.shape[2]
    cdef int64_t i, m, n, a, b, c, y, top, n_live, n_rivals
    cdef double[::1] p = np.empty(k), live_p = np.empty(k)
    cdef double[:, ::1] centred = np.empty((n_models, k))
    cdef int64_t[::1] live = np.empty(k + 1, np.int64), rivals = np.empty(k + 1, np.int64)
    cdef const double* row
    cdef double* u
    cdef double* v
    cdef double loss = 0, w, f, mean, term, joined
    with nogil:
        for i in range(start, stop):
            w, y = weights[i], labels[i]
            if w == 0:
                continue
            p[:] = 0
            for m in range(n_models):
                add_multiple(&p[0], factors[i, m], &scores[m, i, 0], k)
            loops.shift(&p[0], 1, k, &bias[0], NULL)
            loss -= w * p[y]
            loops.softmax(&p[0], 1, k)

            n_live = n_rivals = top = 0
            for c in range(k):
                live[n_live] = c
                n_live += p[c] > NEGLIGIBLE / k
            for a in range(n_live):
                c = rivals[n_rivals] = live[a]
                live_p[a] = p[c]
                n_rivals += p[c] > RIVAL
                top = c if p[c] > p[top] else top
                gradient[2 * n_models + c] += w * p[c]
            gradient[2 * n_models + y] -= w
            loss -= w * log(p[top])

            for m in range(n_models):
                row, u, f, mean = &scores[m, i, 0], &centred[m, 0], factors[i, m], 0
                for a in range(n_live):
                    u[a] = row[live[a]]
                    mean += live_p[a] * u[a]
                term = w * f * (mean - row[y])
                gradient[m] += term
                gradient[n_models + m] += term * t[i]
                for a in range(n_live):
                    u[a] = f * (u[a] - mean)
                    term = w * live_p[a] * u[a]
                    upper[m, 2 * n_models + live[a]] += term
                    upper[n_models + m, 2 * n_models + live[a]] += term * t[i]
                for n in range(m + 1):
                    v, term = &centred[n, 0], 0
                    for a in range(n_live):
                        term += live_p[a] * u[a] * v[a]
                    add_symmetric(upper, m, n, n_models, w * term, t[i])

            for a in range(n_live):
                diagonal[live[a]] += w * live_p[a] * (1 - live_p[a])
            for b in range(0 if pairs is None else n_rivals):
                for a in range(n_live):
                    c = live[a]
                    if c < rivals[b] or live_p[a] <= RIVAL:
                        joined = w * live_p[a] * p[rivals[b]]
                        pairs[rivals[b], c] += joined
                        diagonal[rivals[b]] -= joined
                        diagonal[c] -= joined
    return loss


cdef inline void add_multiple(
    double* into, double factor, const double* values, int64_t n
) noexcept nogil:
    cdef int64_t c
    for c in range(n):
        into[c] += factor * values[c]


cdef inline void add_symmetric(
    double[:, ::1] upper, int64_t m, int64_t n, int64_t size, double term, double t
) noexcept nogil:
    """Add the covariance of models m and n to their intercepts and slopes."""
    cdef int _
    for _ in range(1 + (m != n)):
        upper[m, n] += term
        upper[m, size + n] += term * t
        upper[size + m, n] += term * t
        upper[size + m, size + n] += term * t * t
        m, n = n, m


def row_sums(rows):
    """Return the sum of each row."""
    cdef const Matrix* m = matrix_of(rows)
    result = np.empty(m.n_rows)
    cdef double[::1] out = result
    cdef int64_t first = 0, r
    cdef Batch batch
    open_batch(&batch, m)
    with nogil:
        while first < m.n_rows and loops.read_sparse(&batch, first, m.n_rows):
            for r in range(batch.n_rows):
                out[first + r] = total(
                    batch.values + batch.starts[r], batch.starts[r + 1] - batch.starts[r]
                )
            first += batch.n_rows
    finish_batch(&batch, rows)
    return result


cdef inline double total(const double* x, int64_t n) noexcept nogil:
    """Add in four chains, so as not to wait on each addition."""
    cdef double a = 0, b = 0, c = 0, d = 0
    cdef int64_t i
    for i in range(n // 4):
        a, b, c, d = a + x[4 * i], b + x[4 * i + 1], c + x[4 * i + 2], d + x[4 * i + 3]
    for i in range(n // 4 * 4, n):
        a += x[i]
    return (a + b) + (c + d)
