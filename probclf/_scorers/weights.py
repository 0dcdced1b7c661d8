"""A classes x features matrix that is a formula over counts, and is never built whole."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from probclf import _threads
from probclf._statistics.table import Table
from probclf._support.memory import require_memory
from probclf._types import Floats

Result = TypeVar("Result")
Formula = Callable[[Floats, Any, Any], Floats]
"""From counts, and their classes and features as indices, to the matrix's elements."""

_BLOCK = 1 << 15  # pairs: the temporaries of a formula stay in L2


class Unseen(NamedTuple):
    """Where a count is 0: class_term[c] + class_scale[c] * feature_term[j]."""

    class_term: Floats
    feature_term: Floats | float = 0.0
    class_scale: Floats | float = 1.0


class SparseWeights:
    """`formula` where a class has seen a feature, and `unseen` elsewhere.

    It offers the few operations of an array that the linear scorer needs, so that a plain
    array can stand in its place.
    """

    def __init__(self, table: Table, formula: Formula, unseen: Unseen) -> None:
        self.table = table
        self.formula = formula
        self.shape = (table.n_classes, table.n_features)
        self.class_scale = np.full(table.n_classes, unseen.class_scale)
        self.class_term = unseen.class_term
        self.feature_term: Floats | None = None
        if np.ndim(unseen.feature_term):
            self.feature_term = np.asarray(unseen.feature_term)
        else:
            self.class_term = self.class_term + self.class_scale * unseen.feature_term

    def map_blocks(self, task: Callable[[int, Table, Floats], Result]) -> list[Result]:
        """Call task(first class, table, weights of its pairs) on blocks of classes."""

        def evaluate(classes: tuple[int, int]) -> Result:
            return task(classes[0], *self._seen(*classes))

        starts = self.table.starts
        firsts = np.flatnonzero(np.diff(starts[:-1] // _BLOCK, prepend=-1)).tolist()
        blocks = list(itertools.pairwise([*firsts, self.shape[0]]))
        return _threads.run(evaluate, blocks, parallel=starts[-1] > 4 * _BLOCK)

    def __getitem__(self, c: int) -> Floats:
        row = np.full(self.shape[1], self.class_term[c])
        if self.feature_term is not None:
            row += self.class_scale[c] * self.feature_term
        table, weights = self._seen(c, c + 1)
        row[table.columns] = weights
        return row

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        require_dense(self.table)
        array = np.empty(self.shape, dtype)
        for c in range(self.shape[0]):
            array[c] = self[c]
        return array

    def sum(self, axis: int) -> Floats:
        """Sum over the features of each class."""
        assert axis == 1
        feature_term = self.feature_term

        def sum_seen(first: int, table: Table, weights: Floats) -> Floats:
            if feature_term is not None:
                weights -= (
                    self.class_scale[table.class_of_pairs(first)]
                    * feature_term[table.columns]
                )
            return table.sum_by_class(weights)

        sums = np.concatenate(self.map_blocks(sum_seen))
        sums += (self.shape[1] - np.diff(self.table.starts)) * self.class_term
        return (
            sums if feature_term is None else sums + self.class_scale * feature_term.sum()
        )

    def _seen(self, first: int, stop: int) -> tuple[Table, Floats]:
        table = self.table.classes(first, stop)
        classes = first if stop - first == 1 else table.class_of_pairs(first)
        return table, self.formula(table.values, classes, table.columns)


Weights = SparseWeights | Floats


def weights_from(table: Table, formula: Formula, unseen: Unseen | None) -> Weights:
    """Apply a formula to a table: densely if, for counts of 0, it has no simple form."""
    if unseen is not None:
        return SparseWeights(table, formula, unseen)
    require_dense(table, copies=4)
    classes, features = np.ogrid[: table.n_classes, : table.n_features]
    return formula(table.toarray(), classes, features)


def require_dense(table: Table, copies: int = 1) -> None:
    """Refuse to build arrays of the table's shape that cannot fit."""
    require_memory(
        8 * copies * table.n_classes * table.n_features,
        f"a dense table of {table.n_classes:,} classes x {table.n_features:,} features",
        "use explain or top_features in place of dense attributes, and one positive alpha",
    )
