"""Turning a column's cells into numbers or into categories."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from probclf._kernels.delimited import plain_numbers
from probclf._kernels.labels import number_objects
from probclf._types import Codes, Floats, Indices
from probclf.io._log import DataFileError, quoted
from probclf.io._names import tidy
from probclf.io._numbers import MISSING, MISSING_NUMBER, Number, parse
from probclf.io._records import Block, Records

_SAMPLE_CELLS = 300
_CODE = re.compile(r"0[0-9]+")  # such as a postcode: its zero would be lost in a number


class Cells(NamedTuple):
    """One column of one block."""

    records: Records
    block: Block
    name: str

    def error(self, row: Any, cause: str) -> DataFileError:
        """Return the error about one cell."""
        cell = quoted(self.block.column(self.name)[row].strip())
        return self.records.log.error(
            f"{cell} in column {quoted(self.name)} {cause}", self.block.places[row]
        )

    def tally_missing(self, column: list[str], rows: Indices) -> None:
        """Count the missing cells that are not just empty, by their spelling."""
        words = [column[i] for i in rows.tolist()]
        for word, count in Counter(words).items():
            if word.strip():
                what = f"cells that say {quoted(word.strip())}, read as missing"
                self.records.log.tally(
                    what, self.block.places[rows[words.index(word)]], count
                )


class Column:
    """What is known of a column, from the blocks read so far.

    Parameters
    ----------
    is_numeric
        None until it is given, or a cell that is not missing has been seen.
    mark
        The decimal mark. None until it is given, or a cell has shown it.
    levels
        The categories of a model, if it is read for one.
    """

    def __init__(
        self,
        is_numeric: bool | None,
        mark: str | None,
        missing: Collection[str],
        levels: Iterable[Any] = (),
    ) -> None:
        self.is_numeric, self.mark = is_numeric, mark
        self._words = {tidy(word).lower() for word in missing}
        self._codes = [
            n.values.get(mark or ".", np.nan) for n in map(parse, self._words) if n
        ]
        self._unit = ""
        self._levels = {tidy(str(level)): level for level in levels}
        if any(isinstance(level, bool) for level in self._levels.values()):
            self._levels = {
                s: b
                for b in (False, True)
                for s in (f"{b}", f"{b}".lower(), f"{b}".upper())
            }

    def survey(self, cells: Cells) -> None:
        """Guess from a sample whether the column holds numbers, and with which mark."""
        if self.is_numeric is False or cells.block.numbers(cells.name) is not None:
            self.is_numeric = self.is_numeric is not False
            return
        column = cells.block.column(cells.name)
        present, positions = self._distinct(column, MISSING_NUMBER)
        positions = positions[positions >= 0]
        sample = [present[k] for k in positions[:: len(positions) // _SAMPLE_CELLS + 1]]
        numbers = {cell: number for cell in set(sample) if (number := parse(cell))}
        if self.is_numeric is None and sample:
            share = sum(cell in numbers for cell in sample) / len(sample)
            # A few words among many numbers are slips. "1, 2, 3, more" are levels.
            is_numeric = share > (0.5 if len(numbers) > 10 else 0.9)
            self.is_numeric = is_numeric and not any(map(_CODE.fullmatch, numbers))
        if self.is_numeric:
            self._find_mark(numbers.values())

    def read(self, cells: Cells, usual: str | None) -> NDArray[Any]:
        """Return floats with NaN, or strings with None, for what is missing.

        `usual` is the decimal mark of the other columns, if they have shown one.
        """
        if not self.is_numeric:
            return self._categories(cells)
        values = cells.block.numbers(cells.name)
        if values is None:
            values = self._numbers(cells, usual)
        if np.isinf(values).any():
            raise cells.error(np.isinf(values).argmax(), "is not finite")
        return (
            np.where(np.isin(values, self._codes), np.nan, values)
            if self._codes
            else values
        )

    def _categories(self, cells: Cells) -> NDArray[Any]:
        column = cells.block.column(cells.name)
        present, positions = self._distinct(column, MISSING)
        cells.tally_missing(column, np.flatnonzero(positions < 0))
        if self.is_numeric is None and not present:
            return np.full(len(positions), np.nan)
        self.is_numeric = False
        if not self._levels:
            return np.array([*present, None], dtype=object).take(positions)
        values = np.array([*map(self._levels.get, present), None], dtype=object)
        unseen = [k for k, cell in enumerate(present) if cell not in self._levels]
        if len(rows := np.flatnonzero(np.isin(positions, unseen))):
            what = f"values of {quoted(cells.name)} that training lacked, read as missing"
            cells.records.log.tally(what, cells.block.places[rows[0]], len(rows))
        return values.take(positions)

    def _numbers(self, cells: Cells, usual: str | None) -> Floats:
        column = cells.block.column(cells.name)
        values = plain_numbers(column, ord(self.mark or "\0"))
        if not len(rows := np.flatnonzero(np.isnan(values))):
            return values
        others = [column[i] for i in rows.tolist()]
        present, positions = self._distinct(others, MISSING_NUMBER)
        cells.tally_missing(column, rows[positions < 0])
        numbers, found = list(map(parse, present)), np.full(len(present) + 1, np.nan)
        self._find_mark(list(filter(None, numbers)))
        for k, number in enumerate(numbers):
            try:
                found[k] = self._value(number, usual, cells.records.favours_point)
            except ValueError as cause:
                raise cells.error(rows[positions == k][0], str(cause)) from None
        values[rows] = found.take(positions)
        return values

    def _distinct(
        self, cells: list[str], absent: frozenset[str]
    ) -> tuple[list[str], Codes]:
        """Return the distinct cells, and each row's position among them: -1 if missing."""
        codes, absent = np.empty(len(cells), np.int32), absent | self._words
        distinct = list(map(tidy, number_objects(cells, codes)))
        is_present = [cell.lower() not in absent for cell in distinct]
        positions = np.where(is_present, np.cumsum(is_present) - 1, -1).take(codes)
        return list(itertools.compress(distinct, is_present)), positions

    def _find_mark(self, numbers: Collection[Number]) -> None:
        shown = [mark for n in numbers if len(n.values) == 1 for mark in n.values]
        if shown and not self.mark:
            self.mark = max(".,", key=shown.count)

    def _value(
        self, number: Number | None, usual: str | None, favours_point: bool
    ) -> float:
        if number is None:
            raise ValueError(
                "is not a number: mend it, pass it to --missing, or train with the column"
                " as --categorical"
            )
        values, unit = number
        if unit and self._unit not in ("", unit):
            raise ValueError(f"is not in {quoted(self._unit)}, as those above it are")
        self._unit = self._unit or unit
        if not self.mark and values["."] != values[","]:
            has_point = abs(values["."]) < abs(values[","])
            self.mark = usual or ("." if has_point and favours_point else None)
            if not self.mark:
                raise ValueError(
                    f"may be {values['.']:g} or {values[',']:g}: name the decimal mark with"
                    " --decimal"
                )
        if (mark := self.mark or ".") not in values:
            raise ValueError(f"is not a number with the decimal mark {mark!r}")
        return values[mark]
