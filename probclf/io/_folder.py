"""A folder for each class, with a file for each document."""

import os
from collections.abc import Iterator
from pathlib import Path

from probclf.io import _source
from probclf.io._log import Log, Place, listed
from probclf.io._records import Block, Records
from probclf.io._source import Source

_CLUTTER = {"thumbs.db", "desktop.ini", "__macosx"}
_SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation", "dev"}


def read_folder(root: Path, log: Log, encoding: str | None, labelled: bool) -> Records:
    """Open a folder. Unless `labelled`, files directly in it are documents too."""
    log.unit, n_read = "file", 0
    folders = sorted(
        p.name for p in root.iterdir() if p.is_dir() and not _is_hidden(p.name)
    )
    if labelled and not folders:
        raise log.error("it holds no folders: make one for each class, or name a file")
    if labelled and len(folders) > 1 and {name.lower() for name in folders} <= _SPLITS:
        raise log.error(f"its folders {listed(folders)} are not classes: name one of them")

    def blocks() -> Iterator[Block]:
        nonlocal n_read
        places: list[Place] = []
        labels, texts, size = [], [], 0
        for place in _walk(str(root), "", log, ()):
            label, in_folder, _ = place.partition("/")
            if labelled and not in_folder:
                log.tally("files in no class's folder left out", place)
                continue
            places.append(place)
            labels.append(label if in_folder else "")
            texts.append(_read(f"{root}/{place}", place, log, encoding))
            n_read, size = n_read + 1, size + len(texts[-1]) + 100
            if size > _source.BLOCK_BYTES:
                yield Block(places, {"label": labels, "text": texts}.__getitem__)
                places, labels, texts, size = [], [], [], 0
        if places:
            yield Block(places, {"label": labels, "text": texts}.__getitem__)

    return Records(log, ["label", "text"], blocks(), lambda: (n_read, None), False)


def _walk(folder: str, prefix: str, log: Log, above: tuple[str, ...]) -> Iterator[str]:
    """Yield the paths of the files within, in order of name. Links are followed."""
    if (real := os.path.realpath(folder)) in above:
        raise log.error("it links to a folder that holds it", prefix)
    with os.scandir(folder) as scan:
        entries = sorted(scan, key=lambda entry: entry.name)
    if not entries and prefix:
        log.tally("empty folders left out", prefix)
    for entry in entries:
        place = prefix + entry.name
        if _is_hidden(entry.name):
            log.tally("hidden files left out", place)
        elif entry.is_dir():
            yield from _walk(entry.path, f"{place}/", log, (*above, real))
        elif entry.is_file():
            yield place
        else:
            raise log.error("it is a broken link, or no regular file", place)


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or name.lower() in _CLUTTER


class _FileLog(Log):
    """Keeps the one note that a file can cause, so that the folder says it once."""

    is_western = False

    def note(self, message: str) -> None:
        self.is_western = True


def _read(path: str, place: str, log: Log, encoding: str | None) -> str:
    own, content = _FileLog(path), bytearray()
    with open(path, "rb") as file:  # noqa: PTH123, as a Path costs as much as the reading
        for block in Source(file, own, encoding, live=False).lines():
            content += block.data
            if len(content) > _source.MAX_BYTES:
                raise _source.too_long(log, "the document", place)
    if own.is_western:
        log.tally("files that are not UTF-8, read as Windows-1252", place)
    return content[:-1].decode()
