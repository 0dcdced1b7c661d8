# Optional memoryviews, as C takes them.

cdef inline const double* address(const double[::1] view) noexcept:
    if view is None:
        return NULL
    return &view[0]
