"""Laplace's approximation: the weights as a Gaussian, with the curvature at their mode.

Scores are then Gaussian too, and a prediction is the mean of their softmax. Features are
measured from their mean, where a diagonal loses least by ignoring the intercept's pull.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NoReturn, Self

import numpy as np
from numpy.typing import NDArray

from probclf._kernels.rows import Rows
from probclf._scorers import AdditiveScorer
from probclf._support.state import Storable
from probclf._types import Floats, Indices
from probclf.linear_model._blocks import gram, reciprocal, standardise
from probclf.linear_model._design import subtract_row
from probclf.linear_model._integrals import log_mean_sigmoid, log_mean_softmax

MOST_CORRELATED = 1000
"""Of more weights and intercepts than this, only the variances are kept."""


@dataclass(frozen=True, eq=False)
class Laplace(Storable):
    """The spread of a table with a row for each score: its weights, then its intercept."""

    mean: Floats
    """Of the features. The intercepts are the scores there."""
    root: Floats
    """A table of standard deviations or, with a third axis, a factor of the covariance."""

    @classmethod
    def at_mode(
        cls,
        rows: Rows,
        centre: Floats,
        weights: Floats,
        probabilities: Callable[[Rows], Floats],
        penalty: float,
        fit_intercept: bool,
    ) -> Self:
        """Measure the curvature. `probabilities` gives a column for each score."""
        k, size = probabilities(rows.block(0, 1)).shape[1], rows.n_features + 1
        prior = np.append(np.full(size - 1, penalty), 0)
        free = np.append(np.ones(size - 1), fit_intercept)
        mean = _mean(rows, weights, centre) if fit_intercept else centre
        if k * size > MOST_CORRELATED:
            precision = np.zeros((k, size))
            for block, span in _blocks(rows, k if rows.is_sparse else k + size):
                p = probabilities(block)
                X, rest = _deviations(block, mean, centre)
                curvature = (weights[span, None] * p * (1 - p)).T
                mass = curvature.sum(axis=1, keepdims=True)
                squares = curvature @ (X * X) - rest * (2 * (curvature @ X) - mass * rest)
                precision += np.hstack([np.maximum(squares, 0), mass])
            return cls(mean, np.sqrt(reciprocal(precision * free + prior)))

        hessian = np.zeros((k, size, k, size))
        own = np.zeros((k, size, size)) + np.diag(prior)
        for block, span in _blocks(rows, k * size):
            p, X = probabilities(block), _with_ones(block, mean) * free
            own += [gram(X, weights[span] * q * (1 - q)) for q in p.T]
            if k > 1:
                spread = (p[:, :, None] * X[:, None]).reshape(len(X), -1)
                hessian -= gram(spread, weights[span]).reshape(hessian.shape)
        hessian[range(k), :, range(k)] = own
        if k > 1:  # pin down what all classes share, which no probability depends on
            hessian += own.mean(axis=0)[:, None] / k
        correlation, scale = standardise(hessian.reshape(k * size, -1))
        values, vectors = np.linalg.eigh(correlation)
        root = scale[:, None] * vectors / np.sqrt(np.maximum(values, 1e-12))
        return cls(mean, root.reshape(k, size, -1))

    def covariance(self, rows: Rows) -> Floats:
        """Return that of each row's scores: its diagonal alone, if they are independent."""
        if self.root.ndim == 3:
            factor = (_with_ones(rows, self.mean) @ self.root).transpose(1, 0, 2)
            return np.asarray(factor @ factor.transpose(0, 2, 1))
        if not rows.is_sparse:
            return np.asarray(_with_ones(rows, self.mean) ** 2 @ self._variances)
        centre, slope, constant = self._expansion
        X, _ = _deviations(rows, self.mean, centre)
        return np.asarray((X * X) @ self._variances[:-1] + X @ slope + constant).clip(0)

    def draw(self, rng: np.random.RandomState) -> Floats:
        """Return a random change to the table."""
        if self.root.ndim == 3:
            return self.root @ rng.standard_normal(self.root.shape[2])
        return self.root * rng.standard_normal(self.root.shape)

    def check(self, n_scores: int, n_features: int) -> None:
        """Raise ValueError unless this suits such a model."""
        table = (n_scores, n_features + 1)
        whole = (*table, n_scores * (n_features + 1))
        require_finite(self.mean, (n_features,), "mean")
        require_finite(self.root, whole if np.ndim(self.root) == 3 else table, "root")

    @cached_property
    def _variances(self) -> Floats:
        return np.ascontiguousarray(self.root.T) ** 2

    @cached_property
    def _expansion(self) -> tuple[Floats, Floats, Floats]:
        """Multiply out (x - mean) ** 2 @ variances, but for columns where that cancels."""
        variances = self._variances[:-1]
        centre = np.where(self.mean**2 * variances.max(axis=1) > 1e3, self.mean, 0)
        rest = self.mean - centre
        constant = rest**2 @ variances + self._variances[-1]
        return centre, -2 * rest[:, None] * variances, constant


class PredictiveScorer(AdditiveScorer):
    """The log of the mean probability. Its weights are the mode's, and it has no shares."""

    def __init__(
        self, mode: AdditiveScorer, laplace: Laplace, seen: NDArray[np.bool_]
    ) -> None:
        self._mode, self._laplace, self._seen = mode, laplace, seen

    def score(self, rows: Rows, out: Floats) -> None:
        self._mode.score(rows, out)
        k, size = self._laplace.root.shape[:2]
        dense = not rows.is_sparse or self._laplace.root.ndim == 3
        for block, span in _blocks(rows, 1024 * k + dense * size):
            scores = out[span, self._seen]
            # A row that overflows gets NaN, which Bayes' rule reports.
            with np.errstate(over="ignore", invalid="ignore"):
                covariance = self._laplace.covariance(block)
                if k == 1:
                    odds = scores[:, 1] - scores[:, 0]
                    out[span, self._seen] = log_mean_sigmoid(odds, covariance.ravel())
                else:
                    out[span, self._seen] = log_mean_softmax(scores, covariance)

    def shares(self, x: Floats, c: int, against: int) -> NoReturn:
        raise ValueError(
            "predictive log odds are no sum over features: to explain a row, fit with"
            ' estimate="map"'
        )

    def weights(self) -> Floats:
        return self._mode.weights()

    def bias(self) -> Floats:
        return self._mode.bias()

    def contrasts(self, among: Indices) -> Callable[[int], Floats]:
        return self._mode.contrasts(among)


def require_finite(array: Any, shape: tuple[int, ...], name: str) -> None:
    """Raise ValueError unless an array from a file holds usable numbers in this shape."""
    if not (
        isinstance(array, np.ndarray)
        and (array.dtype, array.shape) == (np.float64, shape)
        and np.isfinite(array).all()
    ):
        raise ValueError(f"its {name} are not finite numbers of shape {shape}")


def _blocks(rows: Rows, width: int) -> Iterator[tuple[Rows, slice]]:
    """Cut the rows so that `width` numbers for each take a few megabytes."""
    step = (1 << 19) // width + 1
    for start in range(0, rows.n_rows, step):
        yield rows.block(start, start + step), slice(start, start + step)


def _mean(rows: Rows, weights: Floats, centre: Floats) -> Floats:
    """Return the mean row. Summing from the centre keeps a constant column exact."""
    shares, offset = weights / weights.sum(), np.zeros_like(centre)
    for block, span in _blocks(rows, rows.size // rows.n_rows + 1):
        offset += shares[span] @ _deviations(block, centre, centre)[0]
    return centre + offset


def _with_ones(rows: Rows, mean: Floats) -> Floats:
    return np.column_stack([rows.toarray() - mean, np.ones(rows.n_rows)])


def _deviations(rows: Rows, mean: Floats, centre: Floats) -> tuple[Any, Floats]:
    """Return the rows less as much of the mean as keeps them sparse, and the rest of it."""
    if rows.is_sparse:
        return subtract_row(rows.tocsr(), centre), mean - centre
    return rows.toarray() - mean, np.zeros_like(mean)
