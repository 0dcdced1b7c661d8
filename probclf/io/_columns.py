"""Choosing the columns that hold the text and the label."""

import re
from collections.abc import Sequence
from statistics import fmean

from probclf.io import _names
from probclf.io._log import DataFileError, listed, quoted
from probclf.io._names import key, looks_numeric
from probclf.io._records import Records

_SAMPLE_ROWS = 5000
_LETTER = re.compile(r"[^\W\d]")


def find_column(records: Records, wanted: str, by_number: bool = True) -> str:
    """Return the column with this name, in any case, or else with this number, from 1."""
    names = records.names
    matches = [name for name in names if name == wanted] or [
        name for name in names if key(name) == key(wanted)
    ]
    if by_number and not matches and wanted.isdecimal() and 0 < int(wanted) <= len(names):
        return find_column(records, names[int(wanted) - 1])
    if not matches:
        raise records.log.error(f"it has no column {quoted(wanted)}, only {listed(names)}")
    if len(matches) > 1:
        raise records.log.error(f"{len(matches)} columns are called {quoted(wanted)}")
    return matches[0]


def text_columns(records: Records, text: Sequence[str], label: str | None) -> list[str]:
    """Return the columns asked for, or else the obvious one."""
    if text:
        return [find_column(records, name) for name in text]
    names = _candidates(records, label)
    found = _by_name(names, _names.TEXT)
    if not found:
        found = prose_columns(records, names)
        if not found and len(names) <= 2:
            found = [name for name in names if _is_varied(_sample(records, name))]
        if not found:  # a few short texts will do, but not dates or amounts
            found = [
                name for name in names if _LETTER.search("".join(_sample(records, name)))
            ]
        if len(found) == 1 and len(records.names) > 1:
            records.log.note(f"took the text from {quoted(found[0])}")
    return [_only(records, found, "text")]


def label_column(
    records: Records, label: str | None, taken: Sequence[str], is_table: bool = False
) -> str:
    """Return the column asked for, or else the obvious one of those not `taken`."""
    if label is not None:
        if (found := find_column(records, label)) in taken:
            raise records.log.error(
                f"{quoted(found)} cannot be both the label and an input"
            )
        return found
    names = [n for n in records.names if n not in taken and not is_id(records, n)]
    if named := _by_name(names, _names.LABEL):
        found = _only(records, named, "label")
        if not is_table or key(found) in ("label", "target") or found == names[-1]:
            return found
        # Among a table's features, a "category" is no more the label than the last column.
        if key(found) != "class":
            raise _unclear(records, names, "label")
        records.log.note(f"took the labels from {quoted(found)}: --label names another")
        return found
    if is_table:
        names = names[-1:]
    if is_table or len(names) > 1:
        names = [name for name in names if _is_repeated(_sample(records, name))]
    found = _only(records, names, "label")
    cure = ", the last column: --label names another" if is_table else ""
    records.log.note(f"took the labels from {quoted(found)}{cure}")
    return found


def holds_documents(records: Records, label: str | None) -> bool:
    """Tell a file of documents from a table of features."""
    names = _candidates(records, label)
    if any(key(name) == "text" for name in names):
        return True
    named = _by_name(names, _names.TEXT)
    prose = prose_columns(records, names)
    if not prose:
        samples = (_sample(records, name) for name in names)
        return len(names) <= 2 and bool(named or any(map(_is_varied, samples)))
    if len(names) > 3 and not set(named) & set(prose):
        raise records.log.error(
            f"it may hold documents or a table: pass --text {quoted(prose[0])}, or --table"
        )
    return True


def prose_columns(records: Records, names: Sequence[str]) -> list[str]:
    """Return those of some columns that read like sentences."""
    return [name for name in names if _is_prose(_sample(records, name))]


def is_id(records: Records, name: str) -> bool:
    """Tell whether a column only numbers the rows."""
    if key(name) in _names.ROW_NUMBER:
        cells = _sample(records, name)
        return key(name) != "index" or len(set(cells)) == len(cells)
    if name != "column 1":
        return False
    cells = _sample(records, name)
    return len(cells) > 2 and len(set(cells)) == len(cells) and all(map(str.isdigit, cells))


def _candidates(records: Records, label: str | None) -> list[str]:
    """Return the columns that are neither the label nor the row's number."""
    labels = (
        [find_column(records, label)] if label else _by_name(records.names, _names.LABEL)
    )
    return [n for n in records.names if n not in labels[:1] and not is_id(records, n)]


def _by_name(names: Sequence[str], usual: Sequence[str]) -> list[str]:
    best = [name for name in names if key(name) == usual[0]]
    return best or [name for name in names if key(name) in usual]


def _only(records: Records, names: Sequence[str], role: str) -> str:
    if len(names) != 1:
        raise _unclear(records, names, role)
    return find_column(records, names[0])


def _unclear(records: Records, names: Sequence[str], role: str) -> DataFileError:
    if len(records.names) == 1:
        return records.log.error(
            f"it has one column, {quoted(records.names[0])}, and needs a {role} too: use"
            " CSV, TSV, JSON Lines, Parquet, __label__ lines or a folder for each class"
        )
    return records.log.error(
        f"cannot tell which of {listed(names or records.names)} is the {role}: name it"
        f" with --{role}"
    )


def _sample(records: Records, name: str) -> list[str]:
    """Return some cells that are not empty; none from a column of nested values."""
    try:
        cells = records.sample.column(name)[:_SAMPLE_ROWS] if records.sample else []
    except DataFileError:
        return []
    return [cell[:200] for cell in cells if cell.strip()]


def _is_varied(cells: list[str]) -> bool:
    """Tell whether the cells are words, and few of them come twice."""
    words = [cell for cell in cells if _LETTER.search(cell)]
    return 2 * len(words) > len(cells) and (
        len(set(words)) > 0.7 * len(words) or fmean(map(len, words)) > 50
    )


def _is_prose(cells: list[str]) -> bool:
    if not cells or not (_is_varied(cells) or len(set(cells)) > 500):
        return False
    # Chinese and Thai have no spaces, nor have genes: length counts too.
    sizes = [max(len(c.split()), len(c.encode(errors="replace")) / 15) for c in cells]
    return fmean(sizes) >= 2.5


def _is_repeated(cells: list[str]) -> bool:
    """Tell whether the cells could be classes: they recur, and are not measurements."""
    distinct = set(cells)
    is_measured = len(distinct) > 50 and all(map(looks_numeric, distinct))
    return bool(cells) and len(distinct) <= 0.7 * len(cells) and not is_measured
