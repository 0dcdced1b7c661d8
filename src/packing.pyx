"""Turning weights that come class by class into the layout of linear.pyx."""

import numpy as np

cimport cython
from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from loops cimport IN_TABLE, Entry, Place

cdef extern from *:
    void prefetch "__builtin_prefetch"(const void*) noexcept nogil

cdef enum:
    MEMO_BITS = 14
    BUCKET = 16384  # entries: a bucket and its copy stay in L2

ctypedef struct Split:
    uint64_t weight
    int32_t before, after


def fill(
    double[:, ::1] table,
    const double[::1] class_term,
    const double[::1] class_scale,
    const double[::1] row_term,
):
    """Set table[r, c] = class_term[c] + class_scale[c] * row_term[r]. None is zeros."""
    cdef int64_t r, c
    cdef double term
    with nogil:
        for r in range(table.shape[0]):
            term = 0 if row_term is None else row_term[r]
            for c in range(table.shape[1]):
                table[r, c] = class_term[c] + class_scale[c] * term


def put(
    double[:, ::1] table,
    int64_t first_class,
    const int64_t[::1] starts,
    const int32_t[::1] rows,
    const double[::1] weights,
):
    """Write the weights of some classes, given as CSR, into their columns of the table."""
    cdef int64_t i, c, last = rows.shape[0] - 1
    with nogil:
        for c in range(first_class, first_class + starts.shape[0] - 1):
            for i in range(starts[c - first_class], starts[c - first_class + 1]):
                prefetch(&table[rows[min(i + 16, last)], c])
                table[rows[i], c] = weights[i]


@cython.final
cdef class Kinds:
    """Features sorted into kinds, within which they have all their weights in common.

    All start as one kind, and each class splits the kinds by its weights. A small memo
    finds the features that split alike. When it forgets, some sharing is lost and no more.
    """

    cdef int32_t[::1] kind_of
    cdef int32_t n_kinds
    cdef Split memo[1 << MEMO_BITS]

    def __init__(self, int64_t n_features):
        self.kind_of, self.n_kinds = np.zeros(n_features, np.int32), 1

    def split(
        self,
        const int64_t[::1] starts,
        const int32_t[::1] columns,
        const double[::1] weights,
    ):
        """Split by the weights of some classes, given as CSR: in all, under 2**31."""
        cdef int64_t c, i
        cdef int32_t before, first_new, known, n_kinds = self.n_kinds
        cdef uint64_t bits = 0
        cdef Split* split
        with nogil:
            for c in range(starts.shape[0] - 1):
                first_new = n_kinds
                for i in range(starts[c], starts[c + 1]):
                    before = self.kind_of[columns[i]]
                    memcpy(&bits, &weights[i], 8)
                    split = self.memo + (
                        (bits + before) * 0x9E3779B97F4A7C15ULL >> 64 - MEMO_BITS
                    )
                    known = (split.weight == bits) & (split.before == before)
                    known &= split.after >= first_new
                    split.after = n_kinds + known * (split.after - n_kinds)
                    split.weight, split.before = bits, before
                    self.kind_of[columns[i]] = split.after
                    n_kinds += 1 - known
        self.n_kinds = n_kinds

    def number(self):
        """Return each feature's kind, numbered from 0, and one feature of each kind."""
        cdef int32_t[::1] member = np.full(self.n_kinds, -1, np.int32)
        cdef int32_t j
        for j in range(self.kind_of.shape[0]):
            member[self.kind_of[j]] = j
        is_left = member.base >= 0
        numbers = is_left.cumsum(dtype=np.int32) - 1
        return numbers.take(self.kind_of.base), member.base[is_left]


@cython.final
cdef class Lists:
    """The places and entries of features, of which only the common get a table row.

    Feature j must be given exactly n_seen[j] weights, and gets a row if those are at least
    `row_from`. Writing each entry straight to its list would miss the cache every time. So
    `put` appends it to the *bucket* of neighbouring features, with the low bits of the
    feature beside its class, and `settle` then sorts a bucket within the cache.
    """

    cdef Place* places
    cdef Entry* entries
    cdef int64_t[::1] bucket_starts, bucket_ends
    cdef int shift
    cdef readonly object place_array, entry_array
    cdef readonly int64_t n_buckets

    def __init__(self, const int32_t[::1] n_seen, int64_t row_from, int64_t n_classes):
        cdef int64_t d = n_seen.shape[0], j, n_rows = 0, n_entries = 0
        for j in range(d):
            n_entries += n_seen[j] if n_seen[j] < row_from else 0
        span = d // min(n_entries // BUCKET + 1, 512)
        self.shift = min(int(span).bit_length(), 31 - int(n_classes).bit_length())
        self.n_buckets = ((d - 1) >> self.shift) + 1
        if n_entries + self.n_buckets >= UINT32_MAX:
            raise ValueError("the model has over 2**32 weights: use fewer features")

        # `put` writes one entry ahead, so each bucket ends with a spare one.
        self.place_array = np.zeros((d, 2), np.uint32)
        self.entry_array = np.empty((n_entries + self.n_buckets) * sizeof(Entry), np.uint8)
        cdef uint32_t[:, ::1] places = self.place_array
        cdef uint8_t[::1] entries = self.entry_array
        self.places, self.entries = <Place*>&places[0, 0], <Entry*>&entries[0]
        self.bucket_starts = np.empty(self.n_buckets, np.int64)
        n_entries = -1
        for j in range(d):
            if j >> self.shift << self.shift == j:
                n_entries += 1
                self.bucket_starts[j >> self.shift] = n_entries
            if n_seen[j] >= row_from:
                self.places[j] = Place(n_rows, IN_TABLE)
                n_rows += 1
            else:
                self.places[j].start = n_entries
                n_entries += n_seen[j]
        self.bucket_ends = self.bucket_starts.copy()

    def put(
        self,
        double[:, ::1] table,
        int64_t first_class,
        const int64_t[::1] starts,
        const int32_t[::1] columns,
        const double[::1] weights,
    ):
        """Take the weights of some classes, given as CSR. One thread at a time."""
        cdef int64_t i, j, c, k, n, begin, stop
        cdef int shift = self.shift
        cdef int64_t* ends = &self.bucket_ends[0]
        cdef Entry* entries = self.entries
        cdef const Place* places = self.places
        cdef Place place
        cdef uint32_t rows[256]
        cdef double row_weights[256]
        with nogil:
            for c in range(first_class, first_class + starts.shape[0] - 1):
                begin, stop = starts[c - first_class], starts[c - first_class + 1]
                while begin < stop:
                    # Both ways are taken and one is kept: a branch would be a coin toss.
                    n = 0
                    for i in range(begin, min(begin + 256, stop)):
                        j = columns[i]
                        place, k = places[j], ends[j >> shift]
                        prefetch(entries + k + 8)
                        entries[k] = Entry(c << shift | j & (1 << shift) - 1, weights[i])
                        rows[n], row_weights[n] = place.start, weights[i]
                        ends[j >> shift] = k + (place.size != IN_TABLE)
                        n += place.size == IN_TABLE
                    for i in range(n):
                        table[rows[i], c] = row_weights[i]
                    begin += 256

    def settle(
        self,
        int64_t bucket,
        const double[::1] class_term,
        const double[::1] class_scale,
        const double[::1] feature_term,
    ):
        """Once all weights are put, move those of a bucket to their lists, as excesses."""
        cdef int64_t start = self.bucket_starts[bucket], i, j, c
        cdef int64_t n = self.bucket_ends[bucket] - start
        cdef uint8_t[::1] memory = np.empty((n + 1) * sizeof(Entry), np.uint8)
        cdef Entry* waiting = <Entry*>&memory[0]
        cdef Entry* entries = self.entries
        cdef Place* places = self.places
        cdef int shift = self.shift
        cdef double excess
        with nogil:
            memcpy(waiting, entries + start, n * sizeof(Entry))
            entries[start + n] = Entry(0, 0)
            for i in range(n):
                c = waiting[i].class_ >> shift
                j = bucket << shift | waiting[i].class_ & (1 << shift) - 1
                excess = waiting[i].excess - class_term[c]
                if feature_term is not None:
                    excess -= class_scale[c] * feature_term[j]
                entries[places[j].start + places[j].size] = Entry(c, excess)
                places[j].size += 1
