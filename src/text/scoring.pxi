# The steps of a text classifier's scoring that are not naive Bayes.

cimport cython
from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t


@cython.final
cdef class GroupWeights:
    """Weights that groups of terms share. Threads may share them.

    Column j of a view is in group groups[view][j], which must be a row of `weights` and
    of `squares`.
    """

    cdef list groups
    cdef const float[:, ::1] weights
    cdef const float[::1] squares

    def __cinit__(self, list groups not None, weights not None, squares not None):
        self.groups, self.weights, self.squares = groups, weights, squares

    def score(self, list views not None, double[:, ::1] out not None):
        """Sum each row's weights in all views, and divide by the root of its squares.

        A view starts with the rows' starts and their columns. The root is at least 1.
        """
        cdef Py_ssize_t row, i, c, n = out.shape[0], k = self.weights.shape[1]
        cdef const int64_t[::1] starts
        cdef const int32_t[::1] columns, group_of
        cdef Buffer found = Buffer(), totals = Buffer()
        cdef double* squares = <double*>totals.reserve_zeros(n * sizeof(double))
        cdef int32_t* groups
        cdef double length
        out[:] = 0
        for view, group_of in zip(views, self.groups, strict=True):
            starts, columns = view[0], view[1]
            if (starts.shape[0] - 1, out.shape[1]) != (n, k):
                raise ValueError("the rows, the weights and the output differ in shape")
            groups = <int32_t*>found.reserve(columns.shape[0] * sizeof(int32_t))
            with nogil:
                for i in range(columns.shape[0]):
                    groups[i] = group_of[columns[i]]
                for row in range(n):
                    squares[row] += self.add(
                        groups, starts[row], starts[row + 1], &out[row, 0]
                    )
        for row in range(n):
            length = sqrt(max(squares[row], 1.0))
            for c in range(k):
                out[row, c] /= length

    cdef double add(
        self, const int32_t* groups, Py_ssize_t start, Py_ssize_t stop, double* sums
    ) noexcept nogil:
        cdef Py_ssize_t i, c, k = self.weights.shape[1]
        cdef const float* weights
        cdef double squares = 0
        for i in range(start, stop):
            weights = &self.weights[groups[min(i + 12, stop - 1)], 0]
            prefetch(weights)
            prefetch(weights + k - 1)
            weights = &self.weights[groups[i], 0]
            for c in range(k):
                sums[c] += weights[c]
        for i in range(start, stop):
            squares += self.squares[groups[i]]
        return squares


def mix_scores(
    const double[:, :, ::1] scores not None,
    const double[:, ::1] factors not None,
    const double[:, ::1] constants not None,
    const double[::1] bias not None,
    list views not None,
    double[:, ::1] out not None,
):
    """Set out[i] to bias + the sum over m of factors[i, m] * (scores[m, i] + constants[m]).

    A row that is empty in every view gets zeros.
    """
    cdef Py_ssize_t i, m, c, n = out.shape[0], k = out.shape[1]
    cdef const int64_t[::1] starts
    cdef Buffer flags = Buffer()
    cdef uint8_t* has_terms = <uint8_t*>flags.reserve_zeros(n)
    for view in views:
        starts = view[0]
        for i in range(n):
            has_terms[i] |= starts[i + 1] > starts[i]
    with nogil:
        for i in range(n):
            for c in range(k):
                out[i, c] = bias[c] if has_terms[i] else 0
            for m in range(scores.shape[0] if has_terms[i] else 0):
                for c in range(k):
                    out[i, c] += factors[i, m] * (scores[m, i, c] + constants[m, c])
