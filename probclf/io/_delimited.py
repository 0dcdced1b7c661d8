"""CSV and its kin."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from probclf._kernels.delimited import split_rows
from probclf._types import Indices
from probclf.io._layout import Layout
from probclf.io._log import Log, listed, plural, quoted
from probclf.io._names import column_names
from probclf.io._records import Block
from probclf.io._source import Lines, Unfinished

_UNNAMED = re.compile(r"\s*(Unnamed: \d+)?\s*")


class Delimited:
    """Cuts lines into blocks of rows, by a layout that was found from the first lines.

    With `quotes` None, quote marks in a tab-separated file may quote or be plain text.
    """

    def __init__(self, log: Log, layout: Layout, quotes: bool | None) -> None:
        self._log, self._layout, self._quotes = log, layout, quotes
        self._is_lenient = quotes is None and layout.delimiter == "\t"
        self._width = len(layout.first_row)
        header = list(layout.first_row) if layout.is_header else [""] * self._width
        while layout.is_header and len(header) > 1 and _UNNAMED.fullmatch(header[-1]):
            header.pop()
        self.names = column_names(header)
        self._index = {name: j for j, name in enumerate(self.names)}

    def blocks(self, lines: Iterator[Lines]) -> Iterator[Block]:
        """Yield the rows below the header."""
        start = None
        for cells, widths, numbers in self._split(lines):
            if start is None:
                start = self._announce(cells, widths, numbers)
                cells = cells[widths[:start].sum() :]
                widths, numbers = widths[start:], numbers[start:]
            if len(blank := numbers[widths == 0]):
                self._log.tally("blank rows left out", int(blank[0]), len(blank))
                widths, numbers = widths[widths > 0], numbers[widths > 0]
            places = numbers.tolist()
            if (widths != self._width).any():
                cells = self._even_out(cells, widths.tolist(), places)
            if self._is_lenient:
                self._check_line_breaks(cells, places, np.diff(numbers, append=-1) != 1)
            if self._layout.is_header:
                self._drop_headers(cells, places)
            if places:
                yield self._block(cells, places)

    def _split(
        self, lines: Iterator[Lines]
    ) -> Iterator[tuple[list[str], Indices, Indices]]:
        settings = ord(self._layout.delimiter), self._quotes is not False, self._is_lenient
        rest = Unfinished(self._log, "the quoted cell that starts in this row")
        for (first, data), is_last in rest.joined(lines):
            cells, widths, numbers, used, is_broken = split_rows(data, *settings, is_last)
            if len(widths):
                yield cells, widths, numbers + first
            line = rest.keep(Lines(first, data), used)
            if is_broken:
                raise self._log.error(
                    "a quote mark opens a cell, and none closes it: mend the row, or pass"
                    " --no-quotes if quote marks are plain text",
                    line,
                )

    def _announce(self, cells: list[str], widths: Indices, numbers: Indices) -> int:
        """Say how the top of the file was read, and return the first row of data."""
        layout = self._layout
        top = int(numbers.searchsorted(numbers[0] + layout.line))
        if n_above := np.count_nonzero(widths[:top]):
            self._log.note(
                f"the table starts at line {numbers[0] + layout.line}: left out"
                f" {plural(int(n_above), 'row')} above it, from {quoted(cells[0])}"
            )
        if layout.is_guess and layout.is_header:
            self._log.note(
                f"took {listed(self.names, 4)} for a header: if not, pass --no-header"
            )
        elif layout.is_guess:
            self._log.note("found no header: if the first row is one, pass --header")
        return top + layout.is_header

    def _even_out(
        self, cells: list[str], widths: list[int], places: list[int]
    ) -> list[str]:
        """Add or drop empty cells at the ends of rows, so that all have one width."""
        even: list[str] = []
        flat = iter(cells)
        for width, line in zip(widths, places, strict=True):
            row = list(itertools.islice(flat, width))
            if width < len(self.names) or any(map(str.strip, row[self._width :])):
                model = "the header" if self._layout.is_header else "the first row"
                cure = (
                    f"put quotes round a cell that holds {self._layout.delimiter!r}"
                    if width > self._width
                    else "is it cut short, or split by a line break outside quotes?"
                )
                raise self._log.error(
                    f"the row {quoted(self._layout.delimiter.join(row))} has"
                    f" {plural(width, 'cell')} and {model} has {len(self.names)}: {cure}",
                    line,
                )
            even += row[: self._width] + [""] * (self._width - width)
        return even

    def _check_line_breaks(self, cells: list[str], places: list[int], tall: Any) -> None:
        """Refuse a row of several lines that could as well be a row on each line."""
        for i in np.flatnonzero(tall).tolist():
            lines = [*filter(None, "\t".join(self._row(cells, i)).split("\n"))]
            if len(lines) > 1 and all(
                line.count("\t") == self._width - 1 and not line.startswith("\t")
                for line in lines
            ):
                raise self._log.error(
                    f"a quote mark joins {len(lines)} lines that each look like a row: pass"
                    " --no-quotes if they are, or --quotes if they are one",
                    places[i],
                )

    def _drop_headers(self, cells: list[str], places: list[int]) -> None:
        """Drop the copies of the header that joining files leaves."""
        header, width = self._layout.first_row, self._width
        j = len(self.names) - 1
        if width > 1 and header[j] in cells[j::width]:
            copies = [i for i in range(len(places)) if self._row(cells, i) == header]
            if copies:
                self._log.tally("repeated headers left out", places[copies[0]], len(copies))
            for i in reversed(copies):
                del cells[i * width : (i + 1) * width], places[i]

    def _block(self, cells: list[str], places: list[int]) -> Block:
        width, n_named, delimiter = self._width, len(self.names), self._layout.delimiter
        spill = {
            i: delimiter.join(["", *self._row(cells, i)[n_named:]]).rstrip(delimiter)
            for j in range(n_named, width)
            for i, cell in enumerate(cells[j::width])
            if cell and not cell.isspace()
        }
        return Block(places, lambda name: cells[self._index[name] :: width], spill=spill)

    def _row(self, cells: list[str], i: int) -> list[str]:
        return cells[i * self._width : (i + 1) * self._width]
