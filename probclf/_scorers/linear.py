"""The scorer of every model whose log-likelihood is linear in the features."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from probclf._kernels.linear import PackedWeights
from probclf._kernels.rows import Rows
from probclf._scorers import AdditiveScorer, Score
from probclf._scorers.packing import pack
from probclf._scorers.weights import Weights
from probclf._types import Floats, Indices


class LinearScorer(AdditiveScorer):
    """score[c] = sum over j of x[j] * slope[c, j] + at_zero[c, j].

    `at_zero` is the evidence in a feature's absence. Its sum is a constant of the class,
    so scoring costs only the non-zeros.
    """

    def __init__(self, slope: Weights, at_zero: Weights | None = None) -> None:
        self._slope, self._at_zero = slope, at_zero

    @cached_property
    def _bias(self) -> Floats:
        at_zero = self._at_zero
        return np.zeros(self._slope.shape[0]) if at_zero is None else at_zero.sum(axis=1)

    @cached_property
    def _packed(self) -> PackedWeights:
        return pack(self._slope, self._bias)

    def compiled(self) -> dict[str, Any]:
        """Return the arrays that it scores with."""
        return dict(self._packed.arrays)

    def adopt(self, compiled: dict[str, Any]) -> None:
        """Score with what `compiled` gave for the same weights, and compile nothing."""
        n_classes, n_features = self._slope.shape
        packed = PackedWeights(n_classes, n_features, compiled)
        packed.check()
        self._packed = packed

    def score(self, rows: Rows, out: Floats) -> None:
        self._packed.score(rows, out)

    def for_posterior(self, log_prior: Floats) -> Score:
        return (self._packed.odds() or self._packed).score

    def shares(self, x: Floats, c: int, against: int) -> tuple[Floats, float]:
        shares = x * (self._slope[c] - self._slope[against])
        if self._at_zero is not None:
            shares += self._at_zero[c] - self._at_zero[against]
        return shares, 0.0

    def weights(self) -> Floats:
        slope = np.asarray(self._slope)
        return np.diff(slope, axis=0) if len(slope) == 2 else slope

    def bias(self) -> Floats:
        return np.diff(self._bias) if len(self._bias) == 2 else self._bias

    def contrasts(self, among: Indices) -> Callable[[int], Floats]:
        total = sum(self._slope[c] for c in among.tolist())

        def contrast(c: int) -> Floats:
            own: Floats = self._slope[c]
            return own - (total - own) / max(len(among) - 1, 1)

        return contrast
