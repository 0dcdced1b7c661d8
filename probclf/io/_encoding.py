"""Finding a file's encoding, and turning its bytes into UTF-8."""

import codecs
import re
from collections.abc import Iterable, Iterator

from probclf.io._log import Log

# The mark of UTF-32 starts with that of UTF-16, so it comes first.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
# As browsers read it: the five bytes that Windows leaves undefined are Latin-1.
_WINDOWS_1252 = "".join(bytes([b]).decode("cp1252", "ignore") or chr(b) for b in range(256))
_HIGH_RUN = re.compile(rb"[\x80-\xff]+")


class UndecodableError(Exception):
    """Raised by `transcode` once it has yielded all that comes before the fault."""


def wide_encoding(head: bytes) -> str | None:
    """Recognise UTF-16 and UTF-32 by a byte order mark, or UTF-16 by its zero bytes."""
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[:4096:2].count(0), head[1:4096:2].count(0)
    if max(even, odd) > max(10 * min(even, odd), len(head[:4096]) // 16, 2):
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def transcode(chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    """Turn a stream in a known encoding into UTF-8."""
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        for chunk in chunks:
            state = decoder.getstate()
            try:
                yield decoder.decode(chunk).encode()
            except UnicodeDecodeError as error:
                decoder.setstate(state)
                unread = len(error.object) - error.start
                yield decoder.decode(chunk[: max(len(chunk) - unread, 0)]).encode()
                raise
        decoder.decode(b"", final=True)
    except UnicodeError:
        raise UndecodableError(
            f"the bytes here are not {encoding}: name the right encoding with --encoding"
        ) from None


class Utf8OrWestern:
    """Reads a file as UTF-8 or as Windows-1252, whichever its lines turn out to be.

    The two agree on ASCII, so the choice waits for the first other byte.
    """

    def __init__(self, log: Log) -> None:
        self._log = log
        self._n_western = self._n_utf8 = 0
        self._has_utf8 = False

    def __call__(self, block: bytes, first_line: int) -> bytes:
        """Return whole lines as UTF-8."""
        if block.isascii():
            return block
        if not self._n_western and _is_utf8(block):
            self._has_utf8 = True
            return block

        lines = {
            number: line
            for number, line in enumerate(block.split(b"\n"), first_line)
            if not line.isascii()
        }
        western = [number for number, line in lines.items() if not _is_utf8(line)]
        is_first = not self._n_western
        self._n_western += len(western)
        self._n_utf8 += len(lines) - len(western)
        # A line of Windows-1252 is now and then valid UTF-8 by chance.
        if self._has_utf8 or 3 * self._n_utf8 > self._n_western:
            what = "is not UTF-8, and others are" if is_first else "is UTF-8, unlike others"
            raise self._log.error(
                f"this line {what}: save the file in one encoding, or name it with"
                " --encoding",
                western[0] if is_first else min(lines.keys() - western),
            )
        if is_first:
            if _is_other_script(block):
                raise self._log.error(
                    "the text is neither UTF-8 nor Western European: name its encoding,"
                    " as in --encoding cp1251 or --encoding shift_jis",
                    western[0],
                )
            self._log.note(f"line {western[0]} is not UTF-8: read the file as Windows-1252")
        return codecs.charmap_decode(block, "strict", _WINDOWS_1252)[0].encode()


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True


def _is_other_script(block: bytes) -> bool:
    """Accents come alone or in pairs. Whole words of high bytes are another alphabet."""
    runs = _HIGH_RUN.findall(block)
    words = [run for run in runs if len(run) >= 4 and len(set(run)) > 2]
    return 2 * sum(map(len, words)) > sum(map(len, runs))
