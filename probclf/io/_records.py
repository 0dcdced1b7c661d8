"""What every format is read into: blocks of rows, whose cells are strings under names."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from probclf._types import Floats
from probclf.io._log import DataFileError, Log, Place, quoted


class _Null(str):
    pass


NULL = _Null()
"""The cell of a null or an absent key: equal to "", but not the same object."""


@dataclass(frozen=True)
class Block:
    """Some rows, at least one.

    Attributes
    ----------
    places
        Where each row starts.
    column
        Gives the cells under a name, as typed. An empty one is "" or `NULL`.
    numbers
        Gives a column as floats, if the format stores it as numbers.
    spill
        By position, the text that a row holds beyond its last named column.
    """

    places: Sequence[Place]
    column: Callable[[str], list[str]]
    numbers: Callable[[str], Floats | None] = lambda name: None
    spill: Mapping[int, str] = field(default_factory=dict)


class Batch(NamedTuple):
    """A block as a model takes it. `labels` is empty if none were asked for."""

    block: Block
    X: Any
    labels: list[str]


@dataclass
class Records:
    """An open file. It can be iterated over once.

    `progress` gives the amount read and the total, if known, in bytes or else in rows.
    If it `favours_point`, 1.234 is a little over 1 unless other numbers say otherwise.
    """

    log: Log
    names: list[str]
    blocks: Iterator[Block]
    progress: Callable[[], tuple[int, int | None]]
    counts_bytes: bool = True
    favours_point: bool = True

    @cached_property
    def sample(self) -> Block | None:
        """The first block, to guess from."""
        return next(self.blocks, None)

    def __iter__(self) -> Iterator[Block]:
        return itertools.chain([self.sample] if self.sample else [], self.blocks)

    def has_rows(self, required: bool) -> bool:
        """Tell whether there are any rows. If `required`, having none is an error."""
        if required and not self.sample:
            raise self.log.error(
                "it has a header and no rows" if self.names else "it is empty"
            )
        return bool(self.sample)

    def spill_error(self, block: Block) -> DataFileError:
        """Return the error for cells that lie beyond the named columns."""
        i = min(block.spill)
        return self.log.error(
            f"{quoted(block.spill[i][1:])} lies beyond the last named column: name its"
            " column, or put quotes round a cell that holds the delimiter",
            block.places[i],
        )
