"""Finding the delimiter and the header of a CSV file from its first lines."""

import itertools
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from probclf._kernels.delimited import split_rows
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
            start = next((i for i, r in enumerate(rows) if not _is_title(r, width)), 0)
        is_header = bool(header or n_known) or _is_header(rows[start], rows[start + 1 :])
        # Above a table with no header, only a lone cell can be told from a broken row.
        if not (is_header or all(_is_lone(row, rows) for row in rows[:start])):
            start, is_header = 0, _is_header(rows[0], rows[1:])
    regularity = count / len(rows) if width > 1 else 0
    is_guess = header is None and not n_known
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
        # One such word may be data or a title, unless the table widens at its row.
        widens = all(_n_filled(above) < _n_filled(row) for above in rows[:i])
        is_sure = count > 1 or is_one_column or (widens and not _is_one_cell(row))
        if count > best[1] and is_sure:
            best = i, count
    return best


def _is_one_cell(row: Row) -> bool:
    return not any(map(str.strip, row[1:]))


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
        column = [other[j] for other in below[:50] if j < len(other)]
        if looks_numeric(cell) or (cell.strip() and _recurs(row, j, below)):
            n_values += 1
        elif cell.strip() and 2 * sum(map(looks_numeric, column)) > len(column):
            n_names += 1
    if n_names or n_values:
        return n_names >= n_values
    longest = 4 if len(row) > 1 else 1
    return all(
        len(cell) <= 40 and len(cell.split()) <= longest and not cell.endswith((".", "!"))
        for cell in row
    )


def _recurs(row: Row, j: int, rows: list[Row]) -> bool:
    """Tell whether a cell is found again in its column, other than in a copy of its row."""
    return any(j < len(other) and other[j] == row[j] and other != row for other in rows)


def _n_filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row)
