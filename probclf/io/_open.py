"""Telling a file's format, and opening it."""

import contextlib
import itertools
import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from probclf._types import StrPath
from probclf.io import _names, _parquet
from probclf.io._delimited import Delimited
from probclf.io._folder import read_folder
from probclf.io._json import read_json
from probclf.io._layout import ONE_COLUMN, Layout, find_layout
from probclf.io._lines import LABEL_WORD, fasttext_blocks, plain_blocks
from probclf.io._log import Log
from probclf.io._records import Block, Records
from probclf.io._source import Lines, Source

FORMATS = ("csv", "tsv", "jsonl", "parquet", "fasttext", "lines")

_SUFFIXES = {"csv": "csv", "tsv": "csv", "tab": "csv", "psv": "csv"}
_SUFFIXES |= {"jsonl": "jsonl", "ndjson": "jsonl", "json": "jsonl"}
_JSON = re.compile(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
_EXCEL_HINT = re.compile(rb'"?sep=([ -~\t])"?\n')


@dataclass(frozen=True)
class Dialect:
    """How a file is written. What is None is found from the file."""

    input_format: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    header: bool | None = None
    quotes: bool | None = None

    def __post_init__(self) -> None:
        if self.input_format not in (None, *FORMATS):
            raise ValueError(f"input_format={self.input_format!r} is not one of {FORMATS}")
        if self.delimiter is not None and not re.fullmatch(
            r"[\t\x01 !#-~]", self.delimiter
        ):
            raise ValueError(
                f"the delimiter is one ASCII character but a quote, not {self.delimiter!r}"
            )
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"the encoding {self.encoding!r} is unknown") from None


@contextlib.contextmanager
def open_records(
    path: StrPath,
    dialect: Dialect,
    wanted: Iterable[str],
    labelled: bool,
    bare: bool = True,
) -> Iterator[Records]:
    """Open a file, a folder or "-", and give the notes on it once it is read.

    `wanted` are names that it should have. Unless `labelled`, it is read for answers, and
    a pipe's lines are passed on as they come; then, if `bare`, they need be no table.
    """
    log = Log("standard input" if path == "-" else os.fspath(path))
    if path == "-" and sys.stdin is None:
        raise log.error("it is closed")
    with contextlib.ExitStack() as stack:
        if path != "-" and Path(path).is_dir():
            yield read_folder(Path(path), log, dialect.encoding, labelled)
        else:
            file = sys.stdin.buffer if path == "-" else None
            file = file or stack.enter_context(Path(path).open("rb"))
            source = Source(file, log, dialect.encoding, live=not labelled)
            is_parquet = source.file.peek(4).startswith(_parquet.MAGIC + b"\x15")
            if is_parquet or dialect.input_format == "parquet":
                yield _parquet.read_parquet(source)
            else:
                yield _read_text(source, dialect, list(wanted), labelled, bare)
    log.flush()


def _read_text(
    source: Source, dialect: Dialect, wanted: list[str], labelled: bool, bare: bool
) -> Records:
    log, lines = source.log, source.lines()

    def records(
        names: list[str], blocks: Iterator[Block], favours_point: bool = True
    ) -> Records:
        return Records(
            log,
            names,
            blocks,
            lambda: (source.position(), source.size),
            True,
            favours_point,
        )

    head = _head(lines, source)
    if not head.data:
        return records([], iter(()))
    kind = dialect.input_format or _format_of(log.name, head.data)
    delimiter = dialect.delimiter or ("\t" if kind == "tsv" else None)
    if kind in (None, "csv") and (hint := _EXCEL_HINT.match(head.data)):
        head = _head(itertools.chain([Lines(2, head.data[hint.end() :])], lines), source)
        kind, delimiter = "csv", delimiter or hint[1].decode()
    lines = itertools.chain([head], lines)

    if kind == "jsonl":
        return records(*read_json(lines, log))
    if kind == "fasttext":
        return records(["label", "text"], fasttext_blocks(lines, log, labelled))
    if kind != "lines":
        if head.data.isspace() or not head.data:
            return records([], iter(()))
        known = {*_names.TEXT, *_names.LABEL, *map(_names.key, wanted)}
        known = {name for name in known if not name.isdecimal()}
        quotes = dialect.quotes is not False
        layout = find_layout(head.data, known, delimiter, dialect.header, quotes)
        is_asked = kind or delimiter or dialect.header or wanted or labelled or not bare
        if layout and (is_asked or _is_table(layout, head, log)):
            reader = Delimited(log, layout, dialect.quotes)
            # Semicolons are what spreadsheets write where the comma is decimal.
            return records(reader.names, reader.blocks(lines), layout.delimiter != ";")
    return records(["text"], plain_blocks(lines))


def _head(lines: Iterator[Lines], source: Source) -> Lines:
    """Return the first block, with the next if it is blank or that is the file's last."""
    head = next(lines, Lines(1, b""))
    for _ in range(100):
        if (head.data.strip() and not source.has_ended) or not (more := next(lines, None)):
            break
        head = Lines(head.first, head.data + more.data)
    return head


def _format_of(name: str, head: bytes) -> str | None:
    first_line = head.lstrip()[:100_000].partition(b"\n")[0].decode(errors="ignore")
    if _JSON.match(head):
        return "jsonl"
    if first_line.startswith("__label__") and not re.match(r"[^\s,]*,\S", first_line):
        return "fasttext"
    suffix = re.sub(r"\.(gz|bz2|xz)$", "", name.lower()).rpartition(".")[2]
    return _SUFFIXES.get(suffix) or ("fasttext" if LABEL_WORD.search(first_line) else None)


def _is_table(layout: Layout, head: Lines, log: Log) -> bool:
    """Tell a table from bare lines, where neither the name nor the options do."""
    if layout.delimiter == ONE_COLUMN:
        return False
    # "Thanks, message" is a sentence, and "id,message" a header.
    is_prose = layout.delimiter == "," and all(c[:1] == " " for c in layout.first_row[1:])
    if layout.n_known > is_prose and layout.regularity > 0.5:
        return True
    if is_prose or layout.regularity < 0.9:
        return False
    n_lines = head.data.count(b"\n")
    if layout.regularity == 1 and n_lines >= 10:
        log.note(
            "read it as a table: if each line is a document, pass --input-format lines"
        )
        return True
    if n_lines > 2:
        log.note("read each line as a document: if it is a table, pass --input-format csv")
    return False
