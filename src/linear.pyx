"""The weights of a linear scorer, laid out for scoring.

The weight of class c and feature j is, unless `put` gives another,

    class_term[c] + class_scale[c] * feature_term[j].

A feature has either a row of the *table*, with its weight in every class side by side, or
a short list of *entries*, each the excess of one class over that default. With many
classes, only the few common features get a row, and the model grows with the pairs seen.
"""

import numpy as np

cimport cython
from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint8_t, uint32_t

from loops cimport (
    IN_TABLE, Batch, Entry, Linear, Loops, Matrix, Place, import_loops, open_batch
)
from matrix cimport finish_batch, matrix_of
from views cimport address

cdef extern from *:
    void prefetch "__builtin_prefetch"(const void*) noexcept nogil

cdef const Loops* loops = import_loops()


@cython.final
cdef class PackedWeights:
    """Weights that start at their defaults. Once all are put, many threads may score.

    Where `n_seen` is None every feature gets a row. Else `put` must give feature j
    exactly n_seen[j] weights, and it gets a row if those are at least `row_from`.
    """

    cdef Linear w
    cdef double* rows
    cdef Place* places
    cdef Entry* entries
    cdef int64_t n_features
    cdef readonly dict arrays
    cdef readonly object table

    def __init__(
        self,
        int64_t n_features,
        const double[::1] bias not None,
        const double[::1] class_term not None,
        const double[::1] class_scale not None,
        const double[::1] feature_term,
        const int32_t[::1] n_seen,
        int64_t row_from,
    ):
        cdef int64_t k = bias.shape[0], n_rows = n_features, j, c
        cdef double* row
        cdef double term
        self.arrays = {"bias": bias, "class_term": class_term, "class_scale": class_scale}
        if feature_term is not None:
            self.arrays["feature_term"] = feature_term
        self.n_features = n_features
        self.w.n_classes = k
        self.w.bias = &bias[0]
        self.w.class_term, self.w.class_scale = &class_term[0], &class_scale[0]
        self.w.feature_term = address(feature_term)
        if n_seen is not None:
            n_rows = self.assign_places(n_seen, row_from)

        self.w.stride = 2 if k <= 2 else (k + loops.lanes - 1) // loops.lanes * loops.lanes
        size = n_rows * self.w.stride
        memory = np.empty(size + 16)  # room to align it, and to read a vector past its end
        first = -memory.ctypes.data % 64 // 8
        memory[first + size:] = 0
        self.arrays["table"] = memory[first:first + size + 8]
        self.arrays["stride"] = np.array([self.w.stride], np.int64)
        self.table = memory[first:first + size].reshape(n_rows, self.w.stride)[:, :k]
        self.w.table = self.rows = <double*><size_t>memory[first:].ctypes.data
        # Padded with zeros, so that the loop below also writes the padding of each row.
        cdef double[:, ::1] terms = np.zeros((2, self.w.stride))
        terms.base[:, :k] = class_term, class_scale
        with nogil:
            row = self.rows
            for j in range(n_features):
                if self.places == NULL or self.places[j].size == IN_TABLE:
                    term = self.w.feature_term[j] if self.w.feature_term else 0
                    for c in range(self.w.stride):
                        row[c] = terms[0, c] + terms[1, c] * term
                    row += self.w.stride

    cdef int64_t assign_places(self, const int32_t[::1] n_seen, int64_t row_from) except -1:
        cdef uint32_t[:, ::1] places = np.zeros((self.n_features, 2), np.uint32)
        cdef int64_t j, n_rows = 0, n_entries = 0
        self.w.places = self.places = <Place*>&places[0, 0]
        with nogil:
            for j in range(self.n_features):
                if n_seen[j] >= row_from:
                    self.places[j] = Place(n_rows, IN_TABLE)
                    n_rows += 1
                elif n_seen[j]:
                    self.places[j].start = n_entries
                    n_entries += n_seen[j]
        if n_entries >= UINT32_MAX:
            raise ValueError("the model has over 2**32 weights: use fewer features")
        cdef uint8_t[::1] entries = np.empty((n_entries + 1) * sizeof(Entry), np.uint8)
        entries[n_entries * sizeof(Entry):] = 0
        self.w.entries = self.entries = <Entry*>&entries[0]
        self.arrays.update(places=places, entries=entries)
        return n_rows

    @staticmethod
    def restore(int64_t n_classes, int64_t n_features, dict arrays):
        """Return weights that score from the `arrays` of others, once those prove safe."""
        cdef const double[::1] table = arrays["table"], bias = arrays["bias"]
        cdef const double[::1] term = arrays["class_term"], scale = arrays["class_scale"]
        cdef const double[::1] feature_term = arrays.get("feature_term")
        cdef const uint32_t[:, ::1] places = arrays.get("places")
        cdef const uint8_t[::1] entries = arrays.get("entries")
        cdef int64_t stride = arrays["stride"].item(), i
        cdef bint safe = (
            max(n_classes, 2) <= stride < n_classes + 8
            and bias.shape[0] == term.shape[0] == scale.shape[0] == n_classes
            and (feature_term is None or feature_term.shape[0] == n_features)
            and table.shape[0] >= 8 + (n_features * stride if places is None else 0)
        )
        if safe and places is not None:
            safe = entries is not None and (places.shape[0], places.shape[1]) == (
                n_features, 2
            )
        if not safe:
            raise ValueError("its compiled weights have the wrong shape")

        cdef PackedWeights self = PackedWeights.__new__(PackedWeights)
        self.arrays, self.n_features = arrays, n_features
        self.w.n_classes, self.w.stride = n_classes, stride
        self.w.table, self.w.bias = &table[0], &bias[0]
        self.w.class_term, self.w.class_scale = &term[0], &scale[0]
        self.w.feature_term = address(feature_term)
        cdef int64_t n_rows = (table.shape[0] - 8) // stride
        self.table = arrays["table"][:n_rows * stride].reshape(-1, stride)[:, :n_classes]
        if places is None:
            self.table = self.table[:n_features]
            return self

        self.w.places, self.w.entries = <Place*>&places[0, 0], <Entry*>&entries[0]
        cdef int64_t n_entries = entries.shape[0] // sizeof(Entry)
        with nogil:
            for i in range(n_features):
                if places[i, 1] == IN_TABLE:
                    safe &= places[i, 0] < n_rows
                else:
                    safe &= <int64_t>places[i, 0] + places[i, 1] <= n_entries
            for i in range(n_entries):
                safe &= 0 <= self.w.entries[i].class_ < n_classes
        if not safe:
            raise ValueError("its compiled weights point outside themselves")
        return self

    def odds(self):
        """Return weights that score two classes as 0 and the second less the first.

        That is all that a posterior needs, from half the memory. None if there are more
        classes, or features without a row.
        """
        if self.w.n_classes != 2 or self.w.places != NULL:
            return None
        cdef PackedWeights odds = PackedWeights.__new__(PackedWeights)
        cdef double[::1] table = self.table[:, 1] - self.table[:, 0]
        cdef double[::1] bias = np.array([0, self.w.bias[1] - self.w.bias[0]])
        odds.arrays, odds.n_features = {"table": table, "bias": bias}, self.n_features
        odds.w.n_classes, odds.w.stride = 2, 1
        odds.w.table, odds.w.bias = &table[0], &bias[0]
        return odds

    def put(
        self,
        int32_t first_class,
        const int64_t[::1] starts,
        const int32_t[::1] columns,
        const double[::1] weights,
    ):
        """Set the weights of some classes, given as CSR. One thread at a time."""
        cdef int64_t i, j, r, last = columns.shape[0] - 1
        cdef int32_t c
        cdef size_t in_row, in_list, has_row
        cdef Place* place
        cdef Entry* entry
        with nogil:
            for r in range(starts.shape[0] - 1):
                c = first_class + r
                for i in range(starts[r], starts[r + 1]):
                    j = columns[i]
                    if self.places == NULL:
                        prefetch(self.rows + columns[min(i + 16, last)] * self.w.stride + c)
                        self.rows[j * self.w.stride + c] = weights[i]
                        continue
                    # Two steps of look-ahead: the place, then the weight that it names.
                    prefetch(self.places + columns[min(i + 48, last)])
                    place = self.places + columns[min(i + 24, last)]
                    in_row = <size_t>(self.rows + place.start * self.w.stride + c)
                    in_list = <size_t>(self.entries + place.start + place.size)
                    has_row = -<size_t>(place.size == IN_TABLE)
                    prefetch(<void*>(in_row & has_row | in_list & ~has_row))
                    place = self.places + j
                    if place.size == IN_TABLE:
                        self.rows[place.start * self.w.stride + c] = weights[i]
                        continue
                    entry = self.entries + place.start + place.size
                    place.size += 1
                    entry.class_, entry.excess = c, weights[i] - self.w.class_term[c]
                    if self.w.feature_term:
                        entry.excess -= self.w.class_scale[c] * self.w.feature_term[j]

    def score(self, rows, double[:, ::1] out not None, const double[::1] centre=None):
        """Set `out` to (X - centre) @ weights.T + bias. Only dense rows take a centre."""
        cdef const Matrix* m = matrix_of(rows)
        if (
            m.n_columns != self.n_features
            or out.shape[0] != m.n_rows
            or out.shape[1] != self.w.n_classes
        ):
            raise ValueError("the rows, the weights and the output differ in shape")
        cdef Linear w = self.w
        w.centre = address(centre)
        cdef Batch batch
        open_batch(&batch, m)
        with nogil:
            loops.score_linear(&w, &batch, &out[0, 0])
        finish_batch(&batch, rows)


def tally(const int32_t[::1] columns, int32_t[::1] n_seen):
    """Add to n_seen[j] the number of times that j is among `columns`."""
    cdef int64_t i
    with nogil:
        for i in range(columns.shape[0]):
            n_seen[columns[i]] += 1
