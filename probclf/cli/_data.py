"""The options that describe users' data, and reading it by them."""

import argparse
import contextlib
import errno
import itertools
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self, TypeVar

from probclf.cli._options import refuse
from probclf.cli._terminal import progress, say
from probclf.io._columns import holds_documents
from probclf.io._documents import documents
from probclf.io._log import Log
from probclf.io._open import FORMATS, Dialect, open_records
from probclf.io._records import Batch, Block, Records
from probclf.io._table import Table

Item = TypeVar("Item")


def add_data_options(parser: argparse.ArgumentParser, labelled: bool) -> None:
    """Add the data, and the options that overrule what is found from it."""
    if labelled:
        parser.add_argument(
            "data",
            metavar="DATA",
            nargs="+",
            help="CSV, TSV, JSON Lines, Parquet or __label__ lines, compressed or not; a"
            " folder with a folder for each class; or - for standard input",
        )
    else:
        parser.add_argument(
            "data",
            metavar="DATA",
            nargs="?",
            help="a file or folder as for train, or a document on each line (default:"
            " standard input)",
        )
        parser.add_argument(
            "-s",
            "--string",
            metavar="TEXT",
            action="append",
            help="a document, in place of DATA; may be repeated",
        )

    add = parser.add_argument_group(
        "reading", "Columns go by name, in any case, or by number. Obvious ones are found."
    ).add_argument
    several: dict[str, Any] = {"action": "append", "default": []}
    add("--text", metavar="COLUMN", help="the text; repeat it to join columns", **several)
    if labelled:
        add("--label", metavar="COLUMN", help="the labels")
        add(
            "--skip-incomplete",
            action="store_true",
            help="leave out rows with no label, or with a null for a text",
        )
    else:
        parser.set_defaults(label=None, skip_incomplete=False)
    add("--input-format", choices=FORMATS)
    add("--encoding", metavar="NAME", help="such as cp1251")
    add("--delimiter", metavar="CHAR", type=_delimiter, help="one character, or 'tab'")
    either = argparse.BooleanOptionalAction
    add("--header", action=either, help="whether a row names the columns")
    add("--quotes", action=either, help="whether quote marks enclose cells, or are text")
    add("--decimal", metavar="MARK", choices=".,", help="of a table's numbers: . or ,")
    add("--missing", metavar="WORD", help="one more spelling of a missing cell", **several)


@dataclass
class Data:
    """The files that the options name. With no `table` they hold documents."""

    options: argparse.Namespace
    labelled: bool
    table: Table | None = None

    @classmethod
    def for_model(cls, options: argparse.Namespace, model: Any, labelled: bool) -> Self:
        """Read documents for a model of text, or the columns of a model of a table."""
        if not hasattr(model, "families_"):
            refuse(options, "a model of text", "decimal", "missing")
            return cls(options, labelled)
        refuse(options, "a model of a table", "text", "string")
        levels = {k: v.tolist() for k, v in getattr(model, "categories_", {}).items()}
        is_numeric = {
            name: family and all(type(v) in (int, float) for v in levels.get(name, ()))
            for name, family in model.families_.items()
        }
        table = Table((), (), options.missing, options.decimal, is_numeric, levels)
        return cls(options, labelled, table)

    def batches(
        self, show_progress: bool = True, if_table: Table | None = None
    ) -> Iterator[tuple[Records, Batch]]:
        """Yield all the rows. If the first file holds no documents, `if_table` reads it."""
        options = self.options
        for i, path in enumerate(options.data if self.labelled else [options.data]):
            with self._open(path) as records:
                if if_table and not i and records.sample:
                    self.table = (
                        None if holds_documents(records, options.label) else if_table
                    )
                settings = options.label, self.labelled, options.skip_incomplete
                if self.table:
                    batches = self.table.batches(records, *settings)
                else:
                    batches = documents(records, options.text, *settings)
                unit = "B" if records.counts_bytes else f" {records.log.unit}s"
                title, total = Path(records.log.name).name, records.progress()[1]
                with progress(title, show_progress, total=total, unit=unit) as bar:
                    for batch in batches:
                        if bar is not None:
                            bar.update(records.progress()[0] - bar.n)
                        yield records, batch

    def _open(self, path: str | None) -> contextlib.AbstractContextManager[Records]:
        options = self.options
        if not self.labelled and options.string:
            if path:
                raise ValueError("give DATA or --string, not both")
            return contextlib.nullcontext(_from_strings(options.string))
        if path is None and sys.stdin and sys.stdin.isatty():
            say("Type a document on each line, and Ctrl-D to end.")
        if not self.labelled and path and " " in path and not os.path.lexists(path):
            raise OSError(errno.ENOENT, "no such file: for a document, use --string", path)
        dialect = Dialect(**{f.name: getattr(options, f.name) for f in fields(Dialect)})
        wanted = [*options.text, *filter(None, [options.label])]
        wanted += self.table.names if self.table else []
        return open_records(path or "-", dialect, wanted, self.labelled, not self.table)


def primed(items: Iterator[Item]) -> Iterator[Item]:
    """Read the first item now, so that the file is open and its kind is known."""
    return itertools.chain(list(itertools.islice(items, 1)), items)


def rows_of(X: Any, rows: slice) -> Any:
    """Return some of a batch's documents, or some rows of its table."""
    return {name: x[rows] for name, x in X.items()} if isinstance(X, dict) else X[rows]


def _from_strings(texts: Sequence[str]) -> Records:
    block = Block(range(1, len(texts) + 1), lambda name: list(texts))
    return Records(Log("--string"), ["text"], iter([block]), lambda: (0, None))


def _delimiter(typed: str) -> str:
    return "\t" if typed in ("tab", "\\t") else typed
