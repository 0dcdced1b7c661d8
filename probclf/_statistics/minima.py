"""The least count of each feature in each class, beside the counts' sums."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from probclf import _threads
from probclf._kernels import dense_shifts
from probclf._kernels import shifts as kernel
from probclf._kernels.counts import group
from probclf._kernels.rows import Rows
from probclf._statistics import Statistics
from probclf._statistics.counts import Counts
from probclf._statistics.levels import spread
from probclf._statistics.table import Table
from probclf._support.state import Storable
from probclf._types import Codes, Floats, Indices
from probclf._validation.arguments import check_amounts

_PIECE = 1 << 22  # stored values
_DENSE_TABLE = 1 << 16  # cells


@dataclass(frozen=True, eq=False)
class Minima(Storable):
    """The (class, column) pairs whose least count is 1 or more, in no particular order."""

    seen: Floats
    """The weight of each class's rows."""
    classes: Codes
    columns: Codes
    least: Floats
    """Rounded down."""
    excess: Floats
    """The sum of count - least. It is kept, not derived, so that 0 is exactly 0."""


def find_minima(
    rows: Rows, labels: Codes, n_classes: int, weights: Floats | None
) -> Minima:
    """Scan a batch class by class, so that only one class's candidates are live."""
    if not rows.is_sparse and n_classes * rows.n_features <= _DENSE_TABLE:
        return _dense_minima(rows, labels, n_classes, weights)
    order, work = np.empty(rows.n_rows, np.int64), np.zeros(n_classes, np.int64)
    group(rows, labels, order, np.zeros(n_classes + 1, np.int64), work)
    if weights is not None:
        order = order[weights[order] > 0]

    def scan(piece: Indices) -> Minima:
        codes = labels[piece]
        seen = np.bincount(codes, None if weights is None else weights[piece], n_classes)
        size = np.minimum(work[codes[0] : codes[-1] + 1], rows.n_features).sum()
        return Minima(
            seen.astype(float), *kernel.minima(rows, piece, labels, weights, size)
        )

    n_pieces = min(rows.size // _PIECE + 1, len(order))
    return _join(_threads.run(scan, np.array_split(order, n_pieces)))


def _dense_minima(
    rows: Rows, labels: Codes, n_classes: int, weights: Floats | None
) -> Minima:
    """Read a dense batch in its own order: for the least values, and then the excess."""
    step = _PIECE // rows.n_features + 1

    def scan(start: int) -> Minima:
        part = slice(start, start + step)
        codes, some = labels[part], None if weights is None else weights[part]
        batch = rows.block(start, part.stop), codes, some
        seen = np.bincount(codes, some, n_classes).astype(float)
        least = np.full((n_classes, rows.n_features), np.inf)
        # A few rows mostly show a 0 in every column of a matrix that has no shifts.
        dense_shifts.lower(batch[0].block(0, 1000), codes, some, least)
        if (least[seen > 0] >= 1).any():
            dense_shifts.lower(*batch, least)
        least, excess = np.where(seen[:, None], np.floor(least), 0), np.zeros_like(least)
        if least.any():
            dense_shifts.add_excess(*batch, least, excess)
        pairs = least.nonzero()
        classes, columns = (index.astype(np.int32) for index in pairs)
        return Minima(seen, classes, columns, least[pairs], excess[pairs])

    return _join(_threads.run(scan, range(0, rows.n_rows, step)))


def _join(parts: Sequence[Minima]) -> Minima:
    """Keep the pairs that are in every part which has rows of their class."""
    if len(parts) == 1:
        return parts[0]
    fields = [(p.classes, p.columns, p.least, p.excess, p.seen[p.classes]) for p in parts]
    classes, columns, least, excess, seen = map(np.concatenate, zip(*fields, strict=True))
    _, one, pair, n_parts = np.unique(
        _keys(classes, columns), return_index=True, return_inverse=True, return_counts=True
    )
    lowest = least[one]
    np.minimum.at(lowest, pair, least)
    excess = np.bincount(pair, excess + seen * (least - lowest[pair])).astype(float)
    weights = np.array([part.seen for part in parts])
    kept = n_parts == np.count_nonzero(weights, axis=0)[classes[one]]
    one = one[kept]
    return Minima(
        weights.sum(axis=0), classes[one], columns[one], lowest[kept], excess[kept]
    )


@dataclass(frozen=True, eq=False)
class ShiftedCounts(Statistics):
    """Counts and their minima."""

    counts: Counts
    minima: Minima

    def __post_init__(self) -> None:
        self.__dict__.update(
            n_classes=self.counts.n_classes, n_features=self.counts.n_features
        )

    @property
    def table(self) -> Table:
        return self.counts.table

    @property
    def class_count(self) -> Floats:
        return self.counts.class_count

    def merge(self, other: Self) -> Self:
        counts = self.counts.merge(other.counts)
        return type(self)(counts, _join([self.minima, other.minima]))

    def relabel(self, positions: Indices, n_classes: int) -> Self:
        seen = spread(self.minima.seen, positions, n_classes)
        classes = positions[self.minima.classes].astype(np.int32)
        minima = replace(self.minima, seen=seen, classes=classes)
        return type(self)(self.counts.relabel(positions, n_classes), minima)

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        self = cls(**state)
        m = self.minima
        for amounts in (m.seen, m.least, m.excess):
            check_amounts(amounts, "its minima")
        if not (
            isinstance(self.counts, Counts)
            and [a.dtype for a in (m.seen, m.least, m.excess)] == [np.float64] * 3
            and m.classes.dtype == m.columns.dtype == np.int32
            and m.classes.shape == m.columns.shape == m.least.shape == m.excess.shape
            and len(m.seen) == self.n_classes
            and np.allclose(m.seen, self.class_count, rtol=1e-6, atol=0)
            and ((m.classes >= 0) & (m.classes < self.n_classes)).all()
            and ((m.columns >= 0) & (m.columns < self.n_features)).all()
            and len(np.unique(_keys(m.classes, m.columns))) == len(m.classes)
            and (m.least == np.maximum(np.floor(m.least), 1)).all()
        ):
            raise ValueError("its least counts are inconsistent")
        return self


def _keys(classes: Codes, columns: Codes) -> Indices:
    return classes.astype(np.int64) << 32 | columns
