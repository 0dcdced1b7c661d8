"""Reading the column of labels, and leaving out the rows that are incomplete."""

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from probclf.io._log import listed, quoted
from probclf.io._names import looks_numeric, tidy
from probclf.io._records import NULL, Block, Records

MAX_LENGTH = 1000

_TOTAL = re.compile(r"\s*(grand |sub)?(totals?|sum|summe|gesamt):?\s*", re.IGNORECASE)


class LabelColumn:
    """Gives each block's labels as typed, but for the spaces round them.

    A row with no label, or with a null for its `text`, is an error unless it `skips` them.
    """

    def __init__(
        self, records: Records, name: str, skips: bool, text: Sequence[str] = ()
    ) -> None:
        self.name, self._records, self._skips, self._text = name, records, skips, text
        self._counts: Counter[str] = Counter()

    def read(self, block: Block) -> tuple[Block, list[str]]:
        """Return the rows that are complete, and their labels."""
        self._check_no_total(block)
        columns = [block.column(name) for name in self._text]
        if columns and not any(map(all, columns)):
            rows = zip(*columns, strict=True)
            keep = [any(cell is not NULL for cell in row) for row in rows]
            block = self._only(block, keep, "text")

        labels = block.column(self.name)
        tidied = {label: tidy(label) for label in set(labels)}
        if any(label != same for label, same in tidied.items()):
            labels = [tidied[label] for label in labels]
        if len(longest := max(tidied.values(), key=len, default="")) > MAX_LENGTH:
            raise self._records.log.error(
                f"the label {quoted(longest)} has over {MAX_LENGTH:,} characters: is"
                f" {quoted(self.name)} the right column?",
                block.places[labels.index(longest)],
            )
        if "" in tidied.values():
            block = self._only(block, list(map(bool, labels)), "label")
            labels = list(filter(None, labels))
        self._counts.update(labels)
        return block, labels

    def finish(self) -> None:
        """Refuse a file with no rows, and point out labels that may be slips."""
        log, counts = self._records.log, self._counts
        if not counts:
            raise log.error("it has no labelled rows")
        groups: dict[str, list[str]] = {}
        for label, _ in counts.most_common():
            plain = unicodedata.normalize("NFKC", label).casefold()
            groups.setdefault(re.sub(r"\.0*$", "", plain), []).append(label)
        for group in itertools.islice((g for g in groups.values() if len(g) > 1), 5):
            log.note(f"the labels {listed(group)} look alike, and are separate classes")

    def _only(self, block: Block, keep: list[bool], lacking: str) -> Block:
        if all(keep):
            return block
        log, place = self._records.log, block.places[keep.index(False)]
        if not self._skips:
            raise log.error(
                f"the row has no {lacking}: add it, or pass --skip-incomplete", place
            )
        log.tally(f"rows with no {lacking} left out", place, keep.count(False))
        return _select(block, keep)

    def _check_no_total(self, block: Block) -> None:
        first, *others = self._records.names
        try:
            cells = block.column(first)
            if not _TOTAL.fullmatch(cells[-1]) or cells.count(cells[-1]) > 1:
                return
            rest = [block.column(name)[-1].strip() for name in others]
        except ValueError:  # nested values, which no spreadsheet has
            return
        if len(rest) > 1 and all(looks_numeric(cell) for cell in rest if cell):
            raise self._records.log.error(
                "the row holds totals, not an example: delete it", block.places[-1]
            )


def labelled_blocks(
    records: Records, column: LabelColumn | None
) -> Iterator[tuple[Block, list[str]]]:
    """Yield each block with its labels, or with none if there is no `column`."""
    for whole in records:
        block, labels = column.read(whole) if column else (whole, [])
        if block.places:
            yield block, labels
    if column:
        column.finish()


def _select(block: Block, keep: list[bool]) -> Block:
    positions = np.cumsum(keep) - 1
    return Block(
        list(itertools.compress(block.places, keep)),
        lambda name: list(itertools.compress(block.column(name), keep)),
        lambda name: None if (x := block.numbers(name)) is None else x[keep],
        {int(positions[i]): text for i, text in block.spill.items() if keep[i]},
    )
