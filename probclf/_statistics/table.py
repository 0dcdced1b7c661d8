"""A sparse table of sums by class and feature."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from probclf import _threads
from probclf._kernels.counts import tally
from probclf._types import Codes, Floats, Indices


@dataclass(frozen=True, eq=False)
class Table:
    """Classes x features as CSR, without zeros or duplicates, and the weight of each class.

    The columns of a class are in no particular order.
    """

    class_count: Floats
    starts: Indices
    columns: Codes
    values: Floats
    n_features: int

    @property
    def n_classes(self) -> int:
        return len(self.class_count)

    @property
    def total(self) -> float:
        """The sum of all that the table holds: infinite if that overflows."""
        with np.errstate(over="ignore"):
            return float(self.class_totals.sum() + self.class_count.sum())

    @cached_property
    def class_totals(self) -> Floats:
        """The sum over features, for each class."""
        return self.sum_by_class(self.values)

    @cached_property
    def feature_totals(self) -> Floats:
        """The sum over classes, for each feature."""
        totals = np.zeros(self.n_features)
        np.add.at(totals, self.columns, self.values)
        return totals

    @cached_property
    def classes_per_feature(self) -> Codes:
        """How many classes have seen each feature."""
        step = max(1 << 21, 8 * self.n_features)

        def count(start: int) -> Codes:
            n_seen = np.zeros(self.n_features, np.int32)
            tally(self.columns[start : start + step], n_seen)
            return n_seen

        return reduce(np.add, _threads.run(count, range(0, len(self.columns) or 1, step)))

    def sum_by_class(self, values: Floats) -> Floats:
        """Sum, for each class, numbers that stand in line with `self.values`."""
        sums = np.zeros(self.n_classes)
        filled = np.flatnonzero(self.starts[1:] > self.starts[:-1])
        sums[filled] = np.add.reduceat(values, self.starts[filled])
        return sums

    def classes(self, first: int, stop: int) -> "Table":
        """Return the table of a range of classes, without copying it."""
        starts = self.starts[first : stop + 1]
        pairs = slice(starts[0], starts[-1])
        return Table(
            self.class_count[first:stop],
            starts - starts[0],
            self.columns[pairs],
            self.values[pairs],
            self.n_features,
        )

    def class_of_pairs(self, first: int = 0) -> Indices:
        """Return the class of each stored pair, with the classes numbered from `first`."""
        return np.repeat(np.arange(first, first + self.n_classes), np.diff(self.starts))

    def toarray(self) -> Floats:
        """Return the table as a dense array."""
        array = np.zeros((self.n_classes, self.n_features))
        array[self.class_of_pairs(), self.columns] = self.values
        return array


def stack(tables: list[Table]) -> Table:
    """Put tables one below another. Empties the list, to free each once it is copied."""
    if len(tables) == 1:
        return tables.pop()
    class_count = np.concatenate([table.class_count for table in tables])
    starts = np.concatenate([[0], *(np.diff(table.starts) for table in tables)]).cumsum()
    size = starts[-1]
    stacked = Table(
        class_count, starts, np.empty(size, np.int32), np.empty(size), tables[0].n_features
    )
    stops = np.cumsum([len(table.values) for table in tables]).tolist()
    waiting = dict(enumerate(tables))
    tables.clear()

    def copy(i: int) -> None:
        table = waiting.pop(i)
        pairs = slice(stops[i] - len(table.values), stops[i])
        stacked.columns[pairs], stacked.values[pairs] = table.columns, table.values

    _threads.run(copy, range(len(stops)), parallel=size > 1 << 20)
    return stacked
