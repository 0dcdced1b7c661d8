# Memory that can grow while the GIL is released.

cimport cython
from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_FromStringAndSize
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy, memset

import numpy as np

cdef enum:
    SLACK = 64  # bytes past the end of every buffer that a wide load or store may touch
    SMALL = 1 << 16  # below this, making an array costs more than using it


@cython.final
@cython.internal
cdef class Buffer:
    """Bytes held by NumPy, whose large arrays get huge pages and so few page faults."""

    cdef object array
    cdef uint8_t* data
    cdef size_t capacity
    cdef size_t zeroed

    cdef inline void* reserve(self, size_t size) except NULL nogil:
        """Make room for `size` bytes, keeping the contents, and return their address."""
        if size + SLACK > self.capacity:
            self.grow(max(size + SLACK, 2 * self.capacity, <size_t>4096))
        return self.data

    cdef inline void* reserve_zeros(self, size_t size) except NULL nogil:
        """Reserve, with zeros in the bytes that no earlier call asked for."""
        self.reserve(size)
        if size > self.zeroed:
            memset(self.data + self.zeroed, 0, size - self.zeroed)
            self.zeroed = size
        return self.data

    cdef int grow(self, size_t capacity) except -1 with gil:
        cdef uint8_t[::1] view
        cdef uint8_t* larger
        if capacity < SMALL:
            array = PyByteArray_FromStringAndSize(NULL, capacity)
            larger = <uint8_t*>PyByteArray_AS_STRING(array)
        else:
            view = array = np.empty(capacity, np.uint8)
            larger = &view[0]
        if self.capacity:
            with nogil:
                memcpy(larger, self.data, self.capacity)
        self.array, self.data, self.capacity = array, larger, capacity
        return 0

    cdef object copy_as(self, dtype, Py_ssize_t count):
        """Return a copy of the first `count` items."""
        self.reserve(0)
        return np.frombuffer(self.array, dtype, count).copy()


cdef inline uint64_t load64(const uint8_t* source) noexcept nogil:
    cdef uint64_t value
    memcpy(&value, source, 8)
    return value


cdef inline void copy_padded(
    uint8_t* target, const uint8_t* source, size_t size
) noexcept nogil:
    """Copy between buffers. Up to 32 bytes, a fixed size saves a call and its branches."""
    if size <= 32:
        memcpy(target, source, 32)
    else:
        memcpy(target, source, size)
