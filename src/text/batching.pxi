# Gathering documents. In Python this loop would take longer than counting short ones, and
# threads could not share it.

cdef enum:
    DOCUMENT_SIZE = 32  # what an empty document costs, in characters


def next_batch(documents, Py_ssize_t enough, Py_ssize_t first, prepare, bint takes_strings):
    """Take documents from an iterator until they have `enough` characters, or it ends.

    Each becomes ``prepare(document, its position)``, counting from `first`, unless it is
    a string and `takes_strings`.
    """
    cdef list batch = []
    cdef Py_ssize_t size = 0
    for document in documents:
        if not (takes_strings and isinstance(document, str)):
            document = prepare(document, first + len(batch))
        batch.append(document)
        size += len(document) + DOCUMENT_SIZE
        if size >= enough:
            break
    return batch
