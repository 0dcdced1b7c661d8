"""Finding the delimiter and the header of a CSV file from its first lines."""

import itertools
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from probclf._kernels.delimited import split_rows
from probclf._types import Indices
from probclf.io._names import key, looks_numeric

ONE_COLUMN = "\n"

_DELIMITERS = "\t;,|"  # of two that fit, the one less likely inside a cell comes first
_SAMPLE_ROWS = 1000
_TITLE_ROWS = 30

Row = list[str]


class Layout(NamedTuple):
    """How a file's rows are cut, and the row at which its table starts."""

    delimiter: str
    line: int  # counted from 0
    first_row: Row
    is_header: bool
    is_guess: bool  # whether it is a header
    n_known: int  # of the names in the header
    regularity: float  # the share of rows that have the commonest width


def find_layout(
    data: bytes,
    known: Collection[str],
    delimiter: str | None,
    header: bool | None,
    quotes: bool,
) -> Layout | None:
    """Return the layout that fits best, or None if there is no whole row.

    `known` holds the keys of the names that a header is likely to have.
    """
    layouts = [
        layout
        for candidate in delimiter or _DELIMITERS + ONE_COLUMN
        if (layout := _try(data, candidate, known, header, quotes))
    ]
    return max(
        layouts,
        key=lambda it: (it.n_known, it.regularity, it.delimiter == ONE_COLUMN),
        default=None,
    )


def _try(
    data: bytes, delimiter: str, known: Collection[str], header: bool | None, quotes: bool
) -> Layout | None:
    cells, widths, lines, _, _ = split_rows(data, ord(delimiter), quotes, True, False)
    if not cells:  # the first row's quoted cell runs past the sample
        cells, widths, lines, _, _ = split_rows(data, ord(delimiter), quotes, True, True)
    widths, lines = widths[widths > 0][:_SAMPLE_ROWS], lines[widths > 0]
    bounds = itertools.pairwise([0, *widths.cumsum().tolist()])
    rows = [cells[start:stop] for start, stop in bounds]
    if not rows:
        return None
    # Of equally common widths take the last row's, which is not a title.
    ((width, count),) = Counter(map(len, reversed(rows))).most_common(1)

    start, n_known, is_header = 0, 0, False
    if header is not False:
        start, n_known = _named_header(rows, known, delimiter == ONE_COLUMN)
        if not n_known:
            start = _below_titles(rows, lines, width)
        is_header = bool(header or n_known) or _is_header(rows[start], rows[start + 1 :])
        # Above a table with no header, only a lone cell can be told from a broken row.
        if not (is_header or all(_is_lone(row, rows) for row in rows[:start])):
            start, is_header = 0, _is_header(rows[0], rows[1:])
    regularity = count / len(rows) if width > 1 else 0
    has_sentence = any(len(cell.split(maxsplit=3)) > 3 for cell in rows[start])
    is_guess = header is None and n_known <= has_sentence
    return Layout(
        delimiter, int(lines[start]), rows[start], is_header, is_guess, n_known, regularity
    )


def _named_header(
    rows: list[Row], known: Collection[str], is_one_column: bool
) -> tuple[int, int]:
    """Return the row that holds the most known names, and their number."""
    best = 0, 0
    for i, row in enumerate(rows[: 1 if is_one_column else _TITLE_ROWS]):
        count = sum(
            len(cell) < 200 and key(cell) in known and not _recurs(row, j, rows)
            for j, cell in enumerate(row)
        )
        if count > best[1] and (count > 1 or is_one_column or _stands_out(i, rows)):
            best = i, count
    return best


def _stands_out(i: int, rows: list[Row]) -> bool:
    """Tell a header with one known name from a title, or from data that has that word."""
    widens = all(_n_filled(above) < _n_filled(rows[i]) for above in rows[:i])
    return not _is_one_cell(rows[i]) and (widens or _is_header(rows[i], rows[i + 1 :]))


def _is_one_cell(row: Row) -> bool:
    return not any(map(str.strip, row[1:]))


def _below_titles(rows: list[Row], lines: Indices, width: int) -> int:
    """Return the row at which a table with no known name starts."""
    for i in range(1, min(len(rows) - 1, 5)):
        above = rows[i - 1]
        if any(cell.strip() and _recurs(above, j, rows) for j, cell in enumerate(above)):
            break  # data has begun
        height = 1 + "".join(above).count("\n")
        is_set_off = lines[i] > lines[i - 1] + height and lines[i + 1] == lines[i] + 1
        if is_set_off and len(rows[i]) >= width > 1 and _is_header(rows[i], rows[i + 1 :]):
            return i
    return next((i for i, row in enumerate(rows) if not _is_title(row, width)), 0)


def _is_lone(row: Row, rows: list[Row]) -> bool:
    return _is_one_cell(row) and not _recurs(row, 0, rows)


def _is_title(row: Row, width: int) -> bool:
    return (
        len(row) < width
        or row[0].startswith("# ")
        or (width > 1 and _is_one_cell(row))
        or (_n_filled(row) < len(row) - 1 and bool(row[-1].strip()))  # names of groups
    )


def _is_header(row: Row, below: list[Row]) -> bool:
    """Judge a row with no known name by how it differs from the rows below."""
    if len(row) > 1 and row == [str(j) for j in range(len(row))]:  # as pandas numbers them
        return True
    n_names = n_values = 0
    for j, cell in enumerate(row):
        column = [other[j] for other in below[:200] if j < len(other)]
        if looks_numeric(cell) or (cell.strip() and _recurs(row, j, below)):
            n_values += 1
        elif cell.strip() and _has_no_new_words(column):
            n_names += 1
    if n_values or (n_names and max(map(len, row)) <= 100):
        return n_names >= n_values
    return all(
        len(cell.encode()) <= 30 and len(cell.split()) <= min(len(row), 2) for cell in row
    )


def _has_no_new_words(column: list[str]) -> bool:
    """Tell whether a column is of numbers, or of a few values that keep coming back."""
    n, n_once = len(column), list(Counter(column).values()).count(1)
    return 2 * sum(map(looks_numeric, column)) > n or 30 * (n_once + 1) < n


def _recurs(row: Row, j: int, rows: list[Row]) -> bool:
    """Tell whether a cell is found again in its column, other than in a copy of its row."""
    return any(j < len(other) and other[j] == row[j] and other != row for other in rows)


def _n_filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)
