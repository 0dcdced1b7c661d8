"""The scorer of every model whose log-likelihood is linear in the features."""

import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from probclf._kernels.linear import PackedWeights, tally
from probclf._kernels.rows import Rows
from probclf._scorers import AdditiveScorer, Score
from probclf._scorers.weights import SparseWeights, Weights
from probclf._statistics.table import Table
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
        return {name: np.asarray(array) for name, array in self._packed.arrays.items()}

    def adopt(self, compiled: dict[str, Any]) -> None:
        """Score with what `compiled` gave for the same weights, and compile nothing."""
        n_classes, n_features = self._slope.shape
        self._packed = PackedWeights.restore(n_classes, n_features, compiled)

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


def pack(slope: Weights, bias: Floats) -> PackedWeights:
    """Lay weights out for the kernel."""
    n_classes, n_features = slope.shape
    if not isinstance(slope, SparseWeights):
        zeros = np.zeros(n_classes)
        packed = PackedWeights(n_features, bias, zeros, zeros, None, None, 0)
        packed.table[:] = slope.T
        return packed

    n_seen = None
    if not _fits_a_table(slope.table):
        n_seen = np.zeros(n_features, np.int32)
        tally(slope.table.columns, n_seen)
    packed = PackedWeights(
        n_features,
        bias,
        slope.class_term,
        slope.class_scale,
        slope.feature_term,
        n_seen,
        # An entry costs as much to add as about five weights of a row.
        row_from=n_classes // 5 + 1,
    )
    turn = threading.Lock()

    def put(first: int, table: Table, weights: Floats) -> None:
        with turn:
            packed.put(first, table.starts, table.columns, weights)

    slope.map_blocks(put)
    return packed


def _fits_a_table(table: Table) -> bool:
    """Whether every feature should have a full row of weights.

    That is quickest while a row is a few cache lines, but its size must follow the pairs,
    and a large table that is mostly defaults takes longer to fill than it saves.
    """
    cells, pairs = table.n_classes * table.n_features, len(table.values)
    lavish = min(16 * pairs, 1 << 23) if table.n_classes <= 64 else 0
    return cells <= max(1 << 19, lavish, 3 * pairs)
