"""Independent columns, each with a family of its own."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from probclf import _threads
from probclf._kernels.rows import Rows
from probclf._scorers import AdditiveScorer, Scorer
from probclf._scorers.columns import Slot, SumScorer, pieces_of
from probclf._scorers.limit import LimitScorer
from probclf._statistics.columns import ByColumn
from probclf._types import Codes, Domain, Floats
from probclf._validation.columns import naming
from probclf._validation.frame import column_reader
from probclf.families._base import Family

_TYPICAL_ROWS = 4096


@dataclass(frozen=True, eq=False)
class Mixed(Family[ByColumn]):
    """P(x | c) = prod p_j(x_j | c), over the columns that are not missing.

    A column that has never had a value has no family. `labels` name columns in errors.
    """

    families: tuple[Family[Any] | None, ...] = ()
    labels: tuple[str | int, ...] = ()

    @property
    def domain(self) -> Domain:
        """The values that it takes."""
        return "gaps"

    def summarize(
        self, rows: Rows, labels: Codes, n_classes: int, weights: Floats | None
    ) -> ByColumn:
        """Let each family summarize its column, with no weight on the missing cells."""
        # Two million values at a time, and enough rows to repay a call for each column.
        width = rows.size // rows.n_rows + 1
        step = max((1 << 21) // width, min(1 << 12, (1 << 25) // width + 1))

        def of_block(start: int) -> ByColumn:
            part = slice(start, start + step)
            given = None if weights is None else weights[part]
            block = rows.block(start, start + step)
            return self._summarize_block(block, labels[part], n_classes, given)

        return functools.reduce(ByColumn.merge, map(of_block, range(0, rows.n_rows, step)))

    def check(self, statistics: ByColumn) -> None:
        """Let each family check the statistics of its column."""
        if not (
            isinstance(statistics, ByColumn)
            and statistics.n_features == len(self.families) == len(self.labels)
            and all(isinstance(family, Family | None) for family in self.families)
        ):
            raise ValueError("Mixed needs a family and statistics for each column")
        for slot, family, column in self.parts(statistics):
            with naming(slot.label):
                family.check(column)

    def check_follows(self, earlier: Any) -> None:
        """Let each family check the one that its column had."""
        for label, now, then in zip(
            self.labels, self.families, earlier.families, strict=True
        ):
            if now is not None and then is not None:
                with naming(label):
                    now.check_follows(then)

    def compile(self, statistics: ByColumn) -> AdditiveScorer:
        """Return the sum of the columns' scorers."""
        return self._sum(statistics, lambda family, column: family.compile(column))

    def draw(self, statistics: ByColumn, rng: np.random.RandomState) -> AdditiveScorer:
        """Draw the parameters of every column from their posterior."""
        return self._sum(statistics, lambda family, column: family.draw(column, rng))

    def log_marginal_likelihood(self, statistics: ByColumn) -> float:
        """Return the sum of that of each column."""
        return sum(f.log_marginal_likelihood(s) for _, f, s in self.parts(statistics))

    def log_constant(self, rows: Rows) -> Floats:
        """Return the sum of the terms that the columns' scorers leave out."""
        column, total = column_reader(rows), np.zeros(rows.n_rows)
        for j, family in enumerate(self.families):
            if family is not None:
                cells, missing = self._slot(j, family).read(column(j), rows.first_row)
                term = family.log_constant(cells)
                total += term if missing is None else np.where(missing, 0, term)
        return total

    def sample(self, statistics: ByColumn, c: int, n: int, rng: np.random.Generator) -> Any:
        """Draw n rows of class c, a column at a time."""
        X = np.full((n, statistics.n_features), np.nan)
        for slot, family, column in self.parts(statistics):
            x = family.sample(column, c, n, rng)
            X[:, [slot.position]] = x.toarray() if scipy.sparse.issparse(x) else x
        return X

    def parts(self, statistics: ByColumn) -> Iterator[tuple[Slot, Family[Any], Any]]:
        """Yield each column that has had a value, with its family and its statistics."""
        pairs = zip(self.families, statistics.columns, strict=True)
        for j, (family, column) in enumerate(pairs):
            if family is not None and column is not None:
                yield self._slot(j, family), family, column

    def _summarize_block(
        self, rows: Rows, labels: Codes, n_classes: int, weights: Floats | None
    ) -> ByColumn:
        column = column_reader(rows)

        def of_column(j: int) -> Any:
            if (family := self.families[j]) is None:
                return None
            with naming(self.labels[j]):
                x = np.ascontiguousarray(column(j))
                cells, missing = self._slot(j, family).read(x, rows.first_row)
                if np.isnan(x if weights is None else x[weights > 0]).all():
                    return None  # a family may count on some row that has weight
                counted = weights
                if missing is not None:
                    counted = np.where(missing, 0, 1.0 if weights is None else weights)
                return family.summarize(cells, labels, n_classes, counted)

        is_long = rows.n_rows > 1 << 13  # or the threads would only wait for the GIL
        columns = _threads.run(of_column, range(rows.n_features), parallel=is_long)
        weight = np.bincount(labels, weights, n_classes).astype(np.float64)
        return ByColumn(weight, tuple(columns))

    def _slot(self, j: int, family: Family[Any]) -> Slot:
        return Slot(j, self.labels[j], family.domain)

    def _sum(
        self, statistics: ByColumn, scorer_of: Callable[[Family[Any], Any], Scorer]
    ) -> AdditiveScorer:
        leading, orders = [], []
        for slot, family, column in self.parts(statistics):
            with naming(slot.label):
                finite, order = pieces_of(scorer_of(family, column))
            leading.append((slot, finite))
            orders += [] if order is None else [(slot, order)]

        def typical(c: int) -> Any:
            return self.sample(statistics, c, _TYPICAL_ROWS, np.random.default_rng(0))

        total = SumScorer(leading, statistics.n_classes, typical)
        if not orders:
            return total
        # Zeros are counted over all the columns before the classes are compared.
        return LimitScorer(total, SumScorer(orders, statistics.n_classes, typical))
