# How the other kernels open a `rows.Rows`.

from cpython.pycapsule cimport PyCapsule_GetPointer

from loops cimport NO_FAULT, Batch, Matrix, close_batch


cdef inline const Matrix* matrix_of(rows) except NULL:
    return <const Matrix*>PyCapsule_GetPointer(rows.matrix, "Matrix")


cdef inline int finish_batch(Batch* batch, rows) except -1:
    """Free the batch, and raise the error for its fault if it met one."""
    close_batch(batch)
    if batch.fault.kind != NO_FAULT:
        raise rows.error(
            batch.fault.kind, batch.fault.row, batch.fault.column, batch.fault.value
        )
    return 0
