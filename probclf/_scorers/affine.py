"""The linear scorer of real-valued features, which may lie far from zero."""

from functools import cached_property, partial

import numpy as np

from probclf._kernels.linear import PackedWeights
from probclf._kernels.rows import Rows
from probclf._scorers import Score
from probclf._scorers.linear import LinearScorer
from probclf._scorers.packing import pack
from probclf._types import Floats
from probclf._validation.matrix import as_rows

_FAR = 1e3  # a product this large cancels against the bias at the cost of three digits


class AffineScorer(LinearScorer):
    """score = (x - centre) @ weights.T + bias.

    Most of the centre is folded into the bias. Only the columns that lie so far out that
    this would lose digits have it taken off first. Such a column holds next to no zeros,
    so sparse rows still cost only their non-zeros.
    """

    def __init__(self, weights: Floats, bias: Floats, centre: Floats | None = None) -> None:
        self._centre = np.zeros(weights.shape[1]) if centre is None else centre
        self._at_centre = bias
        is_far = self._centre != 0
        reach = np.abs(weights[:, is_far]).max(axis=0)
        is_far[is_far] = reach * np.abs(self._centre[is_far]) > _FAR
        self._far = np.flatnonzero(is_far)
        self._far_centre = np.where(is_far, self._centre, 0)
        super().__init__(weights)
        self._bias = bias - weights @ self._centre
        self._near_bias = bias - weights @ (self._centre - self._far_centre)

    @cached_property
    def _packed(self) -> PackedWeights:
        return pack(self._slope, self._near_bias)

    def score(self, rows: Rows, out: Floats) -> None:
        self._score(self._packed, rows, out)

    def for_posterior(self, log_prior: Floats) -> Score:
        packed = self._packed.odds() or self._packed
        return partial(self._score, packed) if len(self._far) else packed.score

    def _score(self, packed: PackedWeights, rows: Rows, out: Floats) -> None:
        if not len(self._far):
            packed.score(rows, out)
        elif not rows.is_sparse:
            packed.score(rows, out, self._far_centre)
        else:
            X = rows.tocsr()
            far = X[:, self._far].toarray() - self._centre[self._far]
            X.data[self._far_centre[X.indices] != 0] = 0
            packed.score(as_rows(X, "reals"), out)
            with np.errstate(over="ignore", invalid="ignore"):
                out += far @ np.asarray(self._slope)[:, self._far].T

    def shares(self, x: Floats, c: int, against: int) -> tuple[Floats, float]:
        """Measure each feature from the centre. What is left is the log odds there."""
        shares, _ = super().shares(x - self._centre, c, against)
        return shares, float(self._at_centre[c] - self._at_centre[against])
