"""The scorer of a multinomial whose probabilities are integrated over a Dirichlet."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

from probclf._kernels.dirichlet import add_excess, excess
from probclf._kernels.rows import Rows
from probclf._scorers import AdditiveScorer
from probclf._statistics.table import Table
from probclf._types import Codes, Floats, Indices

_LONGEST = 1e10  # terms of L log L cancel, and would leave a longer row too few digits


class CompoundScorer(AdditiveScorer):
    """The multinomial of the Dirichlet's mean, plus the excess of repeated words.

    A word that occurs once costs nothing more. The weights are those of the mean.
    """

    def __init__(self, mean: AdditiveScorer, table: Table, alpha: float | Floats) -> None:
        self._mean = mean
        self._alpha = np.broadcast_to(alpha, table.n_features)
        self._totals = table.class_totals + self._alpha.sum()
        shape = table.n_classes, table.n_features
        counts = scipy.sparse.csr_array((table.values, table.columns, table.starts), shape)
        self._table, self._by_word = table, _arrays(counts.tocsc())

    def score(self, rows: Rows, out: Floats) -> None:
        self._mean.score(rows, out)
        X = rows.tocsr()
        with np.errstate(over="ignore"):
            lengths = X.sum(axis=1)
        if lengths.max() > _LONGEST:
            raise ValueError(
                f"the length of row {rows.first_row + lengths.argmax()} of X overflows the"
                f" {_LONGEST:g} that the predictive can score: scale X down"
            )
        add_excess(*_arrays(X), *self._by_word, self._alpha, out)
        out -= excess(self._totals, lengths[:, None])

    def shares(self, x: Floats, c: int, against: int) -> tuple[Floats, float]:
        """Split by word. What the length says, apart from the words, is left over."""
        shares, _ = self._mean.shares(x, c, against)
        for k, sign in ((c, 1), (against, -1)):
            counts = self._table.classes(k, k + 1).toarray()[0]
            shares += sign * excess(counts + self._alpha, x)
        ours, theirs = excess(self._totals[[c, against]], x.sum())
        return shares, float(theirs - ours)

    def weights(self) -> Floats:
        return self._mean.weights()

    def bias(self) -> Floats:
        return self._mean.bias()

    def contrasts(self, among: Indices) -> Callable[[int], Floats]:
        return self._mean.contrasts(among)


def _arrays(X: Any) -> tuple[Floats, Codes, Indices]:
    return X.data, X.indices.astype(np.int32, copy=False), X.indptr.astype(np.int64)
