# Logistic regressions on rows of unit length, sixteen at a time. See simd/descent.h.

cimport cython
from libc.stdint cimport int8_t, int32_t, int64_t

import numpy as np


cdef extern from "simd/loops.h":
    enum: PROBLEMS

    ctypedef struct Descent:
        const int64_t* starts
        const int32_t* columns
        const float* gains
        const double* scales
        const double* costs
        const int8_t* signs
        float* weights
        double* duals
        double* logits
        double* scores

    ctypedef struct DescentLoops "Loops":
        double (*descend)(const Descent*, const int64_t*, int64_t) noexcept nogil

PANEL_WIDTH = PROBLEMS


@cython.final
cdef class Panel:
    """The state of `PANEL_WIDTH` regressions. One thread may use it at a time.

    Row i is scales[i] * sqrt(gains) in its columns, which must give it unit length, and
    its loss counts costs[i] times. signs[i, p] is its target in regression p, or 0 to
    leave it out. Its score is scales[i] times the sum of `weights` over its columns, plus
    the intercept; `scores` has those that the rows had when last visited.
    """

    cdef Descent state
    cdef tuple held
    cdef readonly object intercepts, weights, scores

    def __cinit__(
        self,
        const int64_t[::1] starts not None,
        const int32_t[::1] columns not None,
        const float[::1] gains not None,
        const double[::1] scales not None,
        const double[::1] costs not None,
        const int8_t[:, ::1] signs not None,
    ):
        cdef Py_ssize_t n = signs.shape[0], size = (gains.shape[0] + 2) * PROBLEMS
        if signs.shape[1] != PROBLEMS or not (
            starts.shape[0] - 1 == scales.shape[0] == costs.shape[0] == n
        ):
            raise ValueError("the rows, scales, costs and signs differ in shape")
        memory = np.zeros(size + PROBLEMS, np.float32)
        first = -memory.ctypes.data % 64 // 4
        table = memory[first:first + size].reshape(-1, PROBLEMS)
        self.intercepts, self.weights = table[1], table[2:]
        by_row = np.zeros((3, n, PROBLEMS))
        cdef float[:, ::1] weights = self.weights
        cdef double[:, :, ::1] rows = by_row
        self.scores, self.held = by_row[2], (starts, columns, gains, scales, costs, signs)
        self.state = Descent(
            &starts[0], &columns[0], &gains[0], &scales[0], &costs[0], &signs[0, 0],
            &weights[0, 0], &rows[0, 0, 0], &rows[1, 0, 0], &rows[2, 0, 0],
        )

    def descend(self, const int64_t[::1] order not None):
        """Visit these rows, and return the sum of the squared steps."""
        cdef double progress
        with nogil:
            progress = (<const DescentLoops*>loops).descend(
                &self.state, &order[0], order.shape[0]
            )
        return progress
