# The vector loops of simd/loops.h, as the kernels see them.

from cpython.pycapsule cimport PyCapsule_Import
from libc.stdint cimport uint8_t, uint64_t


cdef extern from "simd/loops.h" nogil:
    ctypedef struct Loops:
        const char* name
        void (*scan_ascii)(const uint8_t*, size_t, int, uint8_t*, uint64_t*) noexcept

    const Loops* supported_loops(int rank)


cdef inline const Loops* import_loops() except NULL:
    """Return the table that `cpu.select` fills: one for the whole process."""
    __import__("probclf._kernels.cpu")
    return <const Loops*>PyCapsule_Import("probclf._kernels.cpu._loops", 0)
