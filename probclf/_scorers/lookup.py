"""The scorer of categories: a weight for each level of each column."""

from collections.abc import Callable

import numpy as np

from probclf._kernels import tables as kernel
from probclf._kernels.rows import Rows, csr_rows, dense_rows
from probclf._scorers import AdditiveScorer
from probclf._scorers.packing import pack
from probclf._types import Floats, Indices
from probclf._validation.frame import dense_blocks


class LookupScorer(AdditiveScorer):
    """score[c] = sum over j of table[c, starts[j] + x[j]], without the missing x[j].

    That is linear in the one-hot form of a row, so the linear kernel adds it up.
    `probabilities` gives those of the levels, by which `contrasts` averages the table.
    """

    def __init__(
        self,
        table: Floats,
        starts: Indices,
        probabilities: Callable[[], Floats] | None = None,
    ) -> None:
        self._starts, self._probabilities = starts, probabilities
        zeros = np.zeros(len(table))
        self._packed = pack(np.column_stack([table, zeros]), zeros)
        self._table = self._packed.table  # its last row, of zeros, is for missing cells

    def score(self, rows: Rows, out: Floats) -> None:
        for part, block in dense_blocks(rows):
            places = kernel.places(block, self._starts)
            n, d = places.shape
            ones, starts = np.ones(n * d, np.uint8), np.arange(0, n * d + 1, d)
            one_hot = csr_rows(ones, places.ravel(), starts, n, len(self._table), "counts")
            self._packed.score(one_hot, out[part])

    def shares(self, x: Floats, c: int, against: int) -> tuple[Floats, float]:
        weights = self._table[kernel.places(dense_rows(x[None], "gaps"), self._starts)[0]]
        return weights[:, c] - weights[:, against], 0.0

    def weights(self) -> Floats:
        table = self._table[:-1].T
        return np.diff(table, axis=0) if len(table) == 2 else table

    def bias(self) -> Floats:
        return np.zeros(len(self.weights()))

    def contrasts(self, among: Indices) -> Callable[[int], Floats]:
        assert self._probabilities is not None
        p, d = self._probabilities(), len(self._starts) - 1
        columns = np.repeat(np.arange(d), np.diff(self._starts))

        def contrast(c: int) -> Floats:
            lead = lead_of(self._table[:-1], c, among)
            return np.asarray(np.bincount(columns, p[c] * lead, d), float)

        return contrast


def lead_of(scores: Floats, c: int, among: Indices) -> Floats:
    """Return, for each row of scores, that of class c less the mean of the others'."""
    leads = scores[:, [c]] - scores[:, among]
    return np.asarray(leads.sum(axis=1) / max(len(among) - 1, 1))
