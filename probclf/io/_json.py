"""JSON Lines, and objects laid out in any other way: over many lines, or in an array."""

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import Any

from probclf._kernels.delimited import count_lines
from probclf.io._log import Log, quoted
from probclf.io._records import NULL, Block
from probclf.io._source import Lines, Unfinished

# Numbers stay as typed: the label 1.10 is not 1.1.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=str, strict=False
)
_BETWEEN = re.compile(r"[\s,\[\]]*")
_WORDS = {None: NULL, True: "true", False: "false"}

Objects = tuple[list[dict[str, Any]], Sequence[int]]


def read_json(lines: Iterator[Lines], log: Log) -> tuple[list[str], Iterator[Block]]:
    """Return the keys of the first objects, and the blocks."""
    parts = (part for part in _parse(lines, log) if part[0])
    head = list(itertools.islice(parts, 1))
    names = dict.fromkeys(key for objects, _ in head for keys in objects for key in keys)

    def blocks() -> Iterator[Block]:
        for objects, places in itertools.chain(head, parts):
            if late := set().union(*objects) - names.keys():
                rows = [
                    p for p, keys in zip(places, objects, strict=True) if late & {*keys}
                ]
                log.tally(
                    "rows with keys that the first ones lack, not used", rows[0], len(rows)
                )
            yield Block(places, cache(partial(_column, objects, places, log)))

    return list(names), blocks()


def _parse(lines: Iterator[Lines], log: Log) -> Iterator[Objects]:
    rest, depth = Unfinished(log, "the object that starts here"), 0
    for block, is_last in rest.joined(lines):
        if objects := _one_a_line(block.data):
            yield objects, range(block.first, block.first + len(objects))
            rest.keep(block, len(block.data))
            continue

        text, places, line, start = block.data.decode(), [], block.first, 0
        while True:
            gap = _BETWEEN.match(text, start).group()  # type: ignore[union-attr]
            depth += gap.count("[") - gap.count("]")
            line, start = line + gap.count("\n"), start + len(gap)
            if start == len(text) or not (found := _next(text, start, line, is_last, log)):
                break
            objects.append(found[0])
            places.append(line)
            line, start = line + text.count("\n", start, found[1]), found[1]
        yield objects, places
        rest.keep(block, len(block.data) - len(text[start:].encode()))
    if depth:
        raise log.error("its JSON array is not closed: is the file cut short?")


def _one_a_line(data: bytes) -> list[dict[str, Any]]:
    """Parse the usual layout in one call. Any other gives an empty list."""
    array = b"[%b]" % data[:-1].replace(b"\n", b",")
    try:
        objects: list[Any] = _DECODER.decode(array.decode())
    except (ValueError, RecursionError):
        return []
    is_usual = len(objects) == count_lines(data) and set(map(type, objects)) == {dict}
    return objects if is_usual else []


def _next(
    text: str, start: int, line: int, is_last: bool, log: Log
) -> tuple[dict[str, Any], int] | None:
    """Return the object at `start` and its end, or None if the rest is yet to come."""
    if text[start] != "{":
        found = quoted(text[start : text.index("\n", start)])
        raise log.error(
            f'expected a JSON object such as {{"text": ...}}, not {found}', line
        )
    try:
        return _DECODER.raw_decode(text, start)
    except RecursionError:
        raise log.error("the JSON is nested too deeply", line) from None
    except json.JSONDecodeError as error:
        if not is_last and (error.pos == len(text) or "Unterminated" in error.msg):
            return None
        cause = error.msg.removesuffix(" at").removesuffix(" starting").lower()
        raise log.error(f"the object is not valid JSON ({cause})", line) from None


def _column(
    objects: list[dict[str, Any]], places: Sequence[int], log: Log, name: str
) -> list[str]:
    cells: list[Any] = [row.get(name) for row in objects]
    if set(map(type, cells)) != {str}:
        for i, cell in enumerate(cells):
            if isinstance(cell, list | dict):
                what = "a list" if isinstance(cell, list) else "an object"
                raise log.error(f"{quoted(name)} holds {what}, not one value", places[i])
            if not isinstance(cell, str):
                cells[i] = _WORDS[cell]
    return cells
