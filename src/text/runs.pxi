# Tokens of ASCII text that are runs of any set of characters.

cimport cython
from libc.stdint cimport uint8_t, uint64_t


@cython.final
cdef class Runs:
    """A token is a whole run of `joined`: `least` to `most` characters, all `allowed`."""

    cdef uint8_t joins[256]
    cdef uint8_t spoils[256]
    cdef bint may_spoil
    cdef Py_ssize_t least, most

    def __cinit__(self, bytes joined, bytes allowed, Py_ssize_t least, Py_ssize_t most):
        cdef uint8_t character
        for character in joined:
            self.joins[character], self.spoils[character] = True, character not in allowed
            self.may_spoil |= self.spoils[character]
        self.least, self.most = least, most

    cdef void mark(
        self, const uint8_t* text, Py_ssize_t size, uint64_t* blocks
    ) noexcept nogil:
        """Set bit i of size // 64 + 1 blocks where byte i is in a run."""
        cdef Py_ssize_t block, i
        cdef uint64_t bits
        for block in range(size // 64 + 1):
            bits = 0
            for i in range(min(64 * block + 64, size) - 1, 64 * block - 1, -1):
                bits = 2 * bits + self.joins[text[i]]
            blocks[block] = bits

    cdef Py_ssize_t sift(
        self, const uint8_t* text, Span* spans, Py_ssize_t count
    ) noexcept nogil:
        """Keep the runs that are tokens, and return how many."""
        cdef Py_ssize_t i, j, size, kept = 0
        cdef uint8_t spoilt
        for i in range(count):
            size, spoilt = spans[i].stop - spans[i].start, False
            for j in range(size if self.may_spoil else 0):
                spoilt |= self.spoils[text[spans[i].start + j]]
            spans[kept] = spans[i]
            kept += (self.least <= size) & (size <= self.most) & (not spoilt)
        return kept
