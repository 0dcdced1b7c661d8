"""Splitting CSV into cells.

The csv module limits the size of a cell for the whole process, tells no row's first line,
and loses rows to a stray quote mark. It is also slower than training on what it reads.
"""

import numpy as np

from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int64_t
from libc.string cimport memchr

cdef enum:
    QUOTE = 34
    NEWLINE = 10


def split_rows(bytes data, char delimiter, bint quotes, bint lenient, bint is_last):
    """Split whole lines of UTF-8 into rows, up to one whose quoted cell does not end well.

    A quote mark at the start of a cell quotes it if the closing mark ends the cell. If
    that comes earlier in the same line, as in ``"Hi" he said``, both are plain text. If it
    comes in the middle of a later line, or never, the row is broken, unless `lenient`.

    Returns the cells of all rows in one list; the width and first line of each row, a
    blank one having width 0; the bytes used; and whether the next row is broken, as opposed
    to waiting for more data.
    """
    if not data.endswith(b"\n"):
        raise ValueError("data must end with a line feed")
    cdef const char* start = data
    cdef const char* end = start + len(data)
    cdef const char* row = start
    cdef const char* p
    cdef const char* line_end
    cdef const char* opening
    cdef const char* closing
    cdef const char* stop
    cdef int64_t[:, ::1] rows = np.empty((2, count_lines(start, end)), np.int64)
    cdef int64_t n_rows = 0, line = 0, first_cell
    cdef bint is_blank, is_quoted, has_pairs, is_stuck = False, is_broken = False
    cdef list cells = []

    while row < end:
        p, line_end = row, find(row, end, NEWLINE)
        first_cell, is_blank = len(cells), True
        rows[1, n_rows] = line
        while p <= line_end:
            opening = skip_spaces(p, delimiter)
            is_quoted = quotes and opening[0] == QUOTE
            if is_quoted:
                closing = find_closing(opening + 1, end, &has_pairs)
                stop = skip_spaces(closing + 1, delimiter) if closing < end else end
                is_quoted = stop < end and (stop[0] == delimiter or stop[0] == NEWLINE)
                if not is_quoted and closing > line_end:
                    is_broken = not lenient and (closing < end or is_last)
                    is_stuck = is_broken or (closing == end and not is_last)
                    if is_stuck:
                        break
            if is_quoted:
                cell = PyUnicode_DecodeUTF8(opening + 1, closing - opening - 1, NULL)
                cells.append(cell.replace('""', '"') if has_pairs else cell)
                # A lone "" is how a file of one column holds an empty cell.
                is_blank &= not cell and (p != row or stop[0] != NEWLINE)
                if stop > line_end:
                    line += count_lines(line_end, stop)
                    line_end = find(stop, end, NEWLINE)
            else:
                stop = find(opening, line_end, delimiter)
                cells.append(PyUnicode_DecodeUTF8(p, stop - p, NULL))
                is_blank &= stop == opening
            p = stop + 1
        if is_stuck or is_blank:
            del cells[first_cell:]
        if is_stuck:
            break
        rows[0, n_rows] = len(cells) - first_cell
        n_rows += 1
        line += 1
        row = p

    widths, lines = np.asarray(rows)[:, :n_rows]
    return cells, widths, lines, row - start, is_broken


cdef inline const char* find(const char* p, const char* end, char byte) noexcept:
    cdef const char* found = <const char*>memchr(p, byte, end - p)
    return found if found else end


cdef inline const char* skip_spaces(const char* p, char delimiter) noexcept:
    while p[0] == c" " and delimiter != c" ":
        p += 1
    return p


cdef const char* find_closing(const char* p, const char* end, bint* has_pairs) noexcept:
    """Find the first quote mark that is not one of a pair."""
    has_pairs[0] = False
    p = find(p, end, QUOTE)
    while p < end and p[1] == QUOTE:  # a line feed ends the data, so p[1] exists
        has_pairs[0] = True
        p = find(p + 2, end, QUOTE)
    return p


cdef int64_t count_lines(const char* p, const char* end) noexcept:
    cdef int64_t i, n = 0
    for i in range(end - p):
        n += p[i] == NEWLINE
    return n
