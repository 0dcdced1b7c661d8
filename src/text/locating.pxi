# Where the terms of a document lie, so that an explanation can name its words.

import numpy as np


def locate(Tokenizer tokenizer, str document not None, Py_ssize_t number, Terms terms):
    """Return where each term of one view lies in a document, and its number in `terms`.

    The first array has a row (start, stop) for each, counted in bytes that are not spaces:
    those are the same in every view of Unicode tokens.
    """
    if terms is None or not 0 <= number < tokenizer.n_views:
        raise IndexError(f"there is no view number {number}, or it has no terms")
    cdef View view = tokenizer.view(number)
    cdef Batch batch = Batch(tokenizer, [document])
    batch.cut(0)
    cdef Py_ssize_t extra, i, size, done = 0, count = batch.read(view, terms, False)
    cdef Py_ssize_t[:, ::1] bounds = np.empty((count, 2), np.intp)
    cdef Phrases ngrams
    for extra in range(batch.largest_n(view) - view.min_n + 1):
        batch.find_ngrams(view, view.min_n + extra, &ngrams)
        for i in range(ngrams.count):
            bounds[done, 0], bounds[done, 1] = ngrams.first[i].start, ngrams.last[i].stop
            done += 1
    size = np.max(bounds, initial=0)
    text = np.frombuffer(ngrams.text[:size] if size else b"", np.uint8)
    before = np.append(0, np.cumsum(text != ord(" ")))
    return before[np.asarray(bounds)], batch.numbers.copy_as(INT32, count)
