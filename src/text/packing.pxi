# Lists of Python strings as packed terms.

from cpython.unicode cimport (
    PyUnicode_AsEncodedString,
    PyUnicode_DATA,
    PyUnicode_GET_LENGTH,
)
from libc.stdint cimport uint8_t
from libc.string cimport memcpy


cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)

cdef enum:
    END = 0xFF  # follows each packed term

END_OF_TERM = END


def pack(terms):
    """Return an iterable of strings as packed bytes."""
    cdef Buffer packed = Buffer()
    cdef uint8_t* target = <uint8_t*>packed.reserve(0)
    cdef const char* source
    cdef bytes encoded
    cdef Py_ssize_t size, used = 0
    for term in terms:
        if not isinstance(term, str):
            raise TypeError(f"a term must be a string; got {term!r}: convert it with str")
        if PyUnicode_IS_ASCII(term):
            source, size = <const char*>PyUnicode_DATA(term), PyUnicode_GET_LENGTH(term)
        else:
            encoded = PyUnicode_AsEncodedString(term, "utf-8", "surrogatepass")
            source, size = encoded, len(encoded)
        target = <uint8_t*>packed.reserve(used + size + 1)
        memcpy(target + used, source, size)
        target[used + size] = END
        used += size + 1
    return target[:used]
