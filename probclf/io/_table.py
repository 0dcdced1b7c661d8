"""A table of numbers and categories, and its labels, a batch at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from probclf._types import StrPath
from probclf.io._cells import Cells, Column
from probclf.io._columns import find_column, is_id, label_column
from probclf.io._labels import LabelColumn, labelled_blocks
from probclf.io._log import listed
from probclf.io._open import Dialect, open_records
from probclf.io._records import Batch, Block, Records


def read_table(
    path: StrPath,
    *,
    label: str | None = None,
    labelled: bool = True,
    skip_incomplete: bool = False,
    ignore: Sequence[str] = (),
    categorical: Sequence[str] = (),
    missing: Sequence[str] = (),
    decimal: str | None = None,
    input_format: str | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
    quotes: bool | None = None,
) -> Iterator[tuple[dict[str, NDArray[Any]], list[str]]]:
    r"""Stream a table in batches of about a megabyte, for `MixedNB`.

    Parameters
    ----------
    path, label, labelled, skip_incomplete
        As in `read_documents`, which also raises and warns alike.
    ignore : sequence of str
        Columns to leave out, beside one that only numbers the rows.
    categorical : sequence of str
        Columns to keep as strings even if they hold numbers.
    missing : sequence of str
        What stands for a missing cell, beside the usual "", "?", "NA", "null" and so on.
    decimal : {".", ","}, optional
        The decimal mark. By default the numbers must show it.
    input_format, encoding, delimiter, header, quotes
        As in `read_documents`.

    Yields
    ------
    columns : dict of ndarray
        By name: floats with NaN, or strings with None, where a cell is missing.
    labels : list of str

    Examples
    --------
    >>> from pathlib import Path
    >>> from probclf.io import read_table
    >>> _ = Path("fruit.csv").write_text("kg;skin;class\n0,2;red;apple\n;green;melon\n")
    >>> next(read_table("fruit.csv"))
    ({'kg': array([0.2, nan]), 'skin': array(['red', 'green'], dtype=object)},
     ['apple', 'melon'])
    """
    lists = [[it] if isinstance(it, str) else it for it in (ignore, categorical, missing)]
    table = Table(*lists, decimal=decimal)  # type: ignore[misc,arg-type]
    wanted = [*table.names, *filter(None, [label])]
    dialect = Dialect(input_format, encoding, delimiter, header, quotes)
    with open_records(path, dialect, wanted, labelled, bare=False) as records:
        for batch in table.batches(records, label, labelled, skip_incomplete):
            yield batch.X, batch.labels


@dataclass
class Table:
    """Reads the same columns from one file after another.

    `is_numeric` names the columns and says what each holds. If it is empty, the first
    file does. `levels` are the categories that a model knows.
    """

    ignore: Sequence[str] = ()
    categorical: Sequence[str] = ()
    missing: Sequence[str] = ()
    decimal: str | None = None
    is_numeric: Mapping[str, bool | None] = field(default_factory=dict)
    levels: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    _label: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"the decimal mark is '.' or ',', not {self.decimal!r}")

    @property
    def names(self) -> list[str]:
        """The columns that a file should have."""
        return [*self.ignore, *self.categorical, *self.is_numeric]

    def batches(
        self, records: Records, label: str | None, labelled: bool, skip_incomplete: bool
    ) -> Iterator[Batch]:
        """Yield the batches of an open file."""
        if not records.has_rows(required=labelled):
            return
        found = {name: find_column(records, name, False) for name in self.is_numeric}
        labels = None
        if labelled:
            label = label_column(
                records, label or self._label, [*found.values()], not found
            )
            self._label = label
            labels = LabelColumn(records, label, skip_incomplete)
        if not found:
            self.is_numeric = self._features(records, label and find_column(records, label))
            found = {name: name for name in self.is_numeric}
        columns = {
            found[name]: Column(
                is_numeric, self.decimal, self.missing, self.levels.get(name, ())
            )
            for name, is_numeric in self.is_numeric.items()
        }
        for i, (block, y) in enumerate(labelled_blocks(records, labels)):
            arrays = _read(records, block, columns, is_first=i == 0)
            self.is_numeric = {name: columns[found[name]].is_numeric for name in found}
            yield Batch(block, dict(zip(found, arrays, strict=True)), y)

    def _features(self, records: Records, label: str | None) -> dict[str, bool | None]:
        ignored = {label, *(find_column(records, name) for name in self.ignore)}
        categorical = {find_column(records, name) for name in self.categorical}
        names = [find_column(records, n) for n in records.names if n not in ignored]
        if ids := [n for n in names if n not in categorical and is_id(records, n)]:
            records.log.note(f"left out {listed(ids)}, which only names the rows")
        if not (names := [name for name in names if name not in ids]):
            raise records.log.error("it has no columns to learn from")
        return {name: False if name in categorical else None for name in names}


def _read(
    records: Records, block: Block, columns: dict[str, Column], is_first: bool
) -> list[NDArray[Any]]:
    if block.spill:
        raise records.spill_error(block)
    parts = [(column, Cells(records, block, name)) for name, column in columns.items()]
    for column, cells in parts:
        if is_first or column.is_numeric is None:
            column.survey(cells)
    marks = {column.mark for column in columns.values() if column.mark}
    usual = marks.pop() if len(marks) == 1 else None
    return [column.read(cells, usual) for column, cells in parts]
