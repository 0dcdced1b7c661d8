# Memory that can grow while the GIL is released.

cimport cython
from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.bytearray cimport PyByteArray_AS_STRING, PyByteArray_FromStringAndSize
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy, memset

import numpy as np

cdef enum:
    SLACK = 64  # bytes past the end of every buffer that a wide load or store may touch
    SMALL = 1 << 16  # below this, making an array costs more than using it

# Looked up once, for calls on a single document.
cdef object new_array = np.empty, INT32 = np.dtype(np.int32), INT64 = np.dtype(np.int64)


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
            self.grow(size + SLACK)
        return self.data

    cdef inline void* reserve_zeros(self, size_t size) except NULL nogil:
        """Reserve, with zeros in the bytes that no earlier call asked for."""
        self.reserve(size)
        if size > self.zeroed:
            memset(self.data + self.zeroed, 0, size - self.zeroed)
            self.zeroed = size
        return self.data

    cdef int grow(self, size_t needed) except -1 with gil:
        # Long strides save copies, and pages that are never written take no memory.
        cdef size_t step = min(3 * self.capacity, self.capacity + (1 << 24))
        cdef size_t capacity = max(needed, self.capacity + step, <size_t>448)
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
        cdef Py_buffer view
        array = new_array(count, dtype)
        PyObject_GetBuffer(array, &view, PyBUF_WRITABLE)
        if count:
            memcpy(view.buf, self.data, view.len)
        PyBuffer_Release(&view)
        return array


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
