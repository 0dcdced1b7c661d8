"""A file or a pipe, compressed or not and in any encoding, as blocks of UTF-8 lines."""

import codecs
import contextlib
import importlib
import io
import itertools
import os
import re
import select
import stat
import time
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

from probclf._kernels.delimited import count_lines
from probclf.io._encoding import UndecodableError, Utf8OrWestern, transcode, wide_encoding
from probclf.io._log import DataFileError, Log, Place

BLOCK_BYTES = 1 << 20
MAX_BYTES = 128 << 20
"""The most in one line, row or document."""

_COMPRESSED = {"gzip": rb"\x1f\x8b", "bz2": rb"BZh\d1AY&SY", "lzma": rb"\xfd7zXZ\0"}
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or a workbook: unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Office file: save it as CSV",
    b"\x28\xb5\x2f\xfd": "compressed with zstd: pipe it in through zstdcat",
    b"\x89probclf": "a model, where data was expected",
    b"%PDF-": "a PDF: extract its text first",
}
_CONTROLS = bytes([*range(1, 8), *range(14, 27), *range(28, 32)])


class Lines(NamedTuple):
    """Whole lines of valid UTF-8, each ended by a line feed, and the first one's number."""

    first: int
    data: bytes


class Source:
    """An open binary file. If `live`, a pipe's lines are passed on as they come."""

    def __init__(self, file: Any, log: Log, encoding: str | None, live: bool) -> None:
        self.file = file if hasattr(file, "peek") else io.BufferedReader(file)
        self.log = log
        self.size = _size(file)
        self._encoding = encoding
        self._live = live and self.size is None
        self._n_read = 0
        self.has_ended = False

    def position(self) -> int:
        """Return the bytes read so far, out of `size` if that is known."""
        return self._n_read if self.size is None else int(self.file.tell())

    def lines(self) -> Iterator[Lines]:
        """Yield the content. CR, LF and CRLF all end a line."""
        chunks, number = self._chunks(), 1
        try:
            head = next(chunks, b"")
            encoding = self._encoding or wide_encoding(head)
            self._check_is_text(head, encoding)
            chunks = itertools.chain([head], chunks)
            to_utf8 = Utf8OrWestern(self.log)
            for block in _whole_lines(transcode(chunks, encoding) if encoding else chunks):
                if not block.isascii():  # joined files have a byte order mark each
                    block = block.removeprefix(codecs.BOM_UTF8)
                    block = block.replace(b"\n" + codecs.BOM_UTF8, b"\n")
                yield Lines(number, block if encoding else to_utf8(block, number))
                number += count_lines(block)
        except _TooLongError:
            raise too_long(self.log, "the line", number) from None
        except UndecodableError as error:
            raise self.log.error(str(error), number) from None

    def _chunks(self) -> Iterator[bytes]:
        head = self.file.peek(16)[:16]
        module = next((m for m, magic in _COMPRESSED.items() if re.match(magic, head)), "")
        for chunk in self._unpacked(module) if module else iter(self._read, b""):
            self._n_read += len(chunk)
            yield chunk

    def _read(self) -> bytes:
        if self.has_ended:  # a terminal would wait for a second end of file
            return b""
        if not self._live:
            return self._fill(self.file)
        chunk = bytearray(self.file.read1(BLOCK_BYTES))
        # The layout is found from the first lines, so those are worth a longer wait.
        deadline = time.monotonic() + (0.002 if self._n_read else 0.2)
        while 0 < len(chunk) < BLOCK_BYTES and _is_ready(self.file, deadline):
            if not (more := self.file.read1(BLOCK_BYTES)):
                self.has_ended = True
                break
            chunk += more
        return bytes(chunk)

    def _fill(self, file: Any) -> bytes:
        chunk: bytes = file.read(BLOCK_BYTES)
        self.has_ended = len(chunk) < BLOCK_BYTES
        return chunk

    def _unpacked(self, name: str) -> Iterator[bytes]:
        module, n_lines = importlib.import_module(name), 0
        try:
            with module.open(self.file) as file:
                while chunk := self._fill(file):
                    yield chunk
                    n_lines += count_lines(chunk)
        except (
            EOFError,
            OSError,
            zlib.error,
            getattr(module, "LZMAError", OSError),
        ) as error:
            where = f" after line {n_lines}" if n_lines else ""
            raise self.log.error(
                f"the compressed data is cut short or damaged{where} ({error})"
            ) from None

    def _check_is_text(self, head: bytes, encoding: str | None) -> None:
        for magic, what in _NOT_TEXT.items():
            if head.startswith(magic):
                raise self.log.error(f"it is {what}")
        if head[257:263] in (b"ustar\0", b"ustar "):
            raise self.log.error("it is a tar archive: unpack it")
        head = head[:4096]
        n_controls = len(head) - len(head.translate(None, _CONTROLS))
        if not encoding and n_controls > 8 + len(head) // 32:
            raise self.log.error("it is not text; if it is, name its --encoding")


class Unfinished:
    """The start of a record that runs on into the next block, and is parsed with it."""

    def __init__(self, log: Log, what: str) -> None:
        self._log, self._what = log, what
        self._rest = Lines(0, b"")

    def joined(self, blocks: Iterator[Lines]) -> Iterator[tuple[Lines, bool]]:
        """Yield each block after what was kept of the last, and whether no more come."""
        fresh: list[bytes] = []
        for block in blocks:
            first, kept = self._rest
            if len(kept) > MAX_BYTES:
                raise too_long(self._log, self._what, first)
            fresh.append(block.data)
            # A long record is parsed again only when it has doubled: linear time in all.
            goal = min(len(kept), MAX_BYTES - len(kept))
            if len(kept) < BLOCK_BYTES or sum(map(len, fresh)) > goal:
                yield Lines(first, b"".join([kept, *fresh])) if kept else block, False
                fresh.clear()
        first, kept = self._rest
        if kept:
            yield Lines(first, b"".join([kept, *fresh])), True

    def keep(self, block: Lines, used: int) -> int:
        """Keep what follows the first `used` bytes, and return the line where it starts."""
        rest = block.data[used:]
        self._rest = Lines(
            block.first + (block.data.count(b"\n", 0, used) if rest else 0), rest
        )
        return self._rest.first


def too_long(log: Log, what: str, place: Place | None) -> DataFileError:
    """Return the error for something over `MAX_BYTES`."""
    return log.error(f"{what} is longer than the limit of {MAX_BYTES >> 20} MiB", place)


class _TooLongError(Exception):
    pass


def _whole_lines(chunks: Iterator[bytes]) -> Iterator[bytes]:
    partial, after_return = bytearray(), False
    for chunk in filter(None, chunks):
        ends_in_return = chunk.endswith(b"\r")
        chunk = chunk.removeprefix(b"\n") if after_return else chunk
        after_return = ends_in_return
        if b"\r" in chunk:
            chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        end = chunk.rfind(b"\n") + 1
        if len(partial) + (chunk.find(b"\n") if end else len(chunk)) > MAX_BYTES:
            raise _TooLongError
        if end:
            yield b"".join((partial, memoryview(chunk)[:end]))
            partial.clear()
        partial += chunk[end:]
    if partial:
        yield bytes(partial + b"\n")


def _size(file: Any) -> int | None:
    with contextlib.suppress(OSError):
        if stat.S_ISREG((status := os.fstat(file.fileno())).st_mode):
            return status.st_size
    return None


def _is_ready(file: Any, deadline: float) -> bool:
    try:
        return bool(select.select([file], [], [], max(deadline - time.monotonic(), 0))[0])
    except (OSError, ValueError):  # it is in memory, or the system cannot tell
        return True
