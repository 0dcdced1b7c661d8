"""The scorers of Student's t: a Gaussian whose parameters have been integrated out."""

from typing import Any

import numpy as np

from probclf._kernels.quadratic import DiagonalForm
from probclf._kernels.rows import Rows
from probclf._scorers import Score, Scorer
from probclf._scorers.quadratic import DiagonalScorer, FullScorer
from probclf._statistics.moments import ratio
from probclf._types import Floats, Mask


class StudentScorer(Scorer):
    """A multivariate t for each class. With gaps it is the t of the cells that are left."""

    def __init__(
        self,
        shape: DiagonalScorer | FullScorer,
        dof: Floats,
        log_determinants: Floats,
        live: Mask,
    ) -> None:
        self._shape, self._dof, self._size = shape, dof, int(live.sum())
        self._log_variances = log_determinants / max(self._size, 1)
        self._bias = self._bias_of(self._size)
        # A form that adds 1 for each cell that is present, and costs only the non-zeros.
        zeros = np.zeros((1, len(live)))
        self._counter = DiagonalForm(zeros[0], zeros, zeros, zeros - 2 * live)

    def score(self, rows: Rows, out: Floats) -> None:
        self._shape.score_distances(rows, out)
        size: Any = self._size
        bias = self._bias
        if isinstance(self._shape, DiagonalScorer):  # then it is spherical, and takes gaps
            self._counter.score(rows, sizes := np.empty((rows.n_rows, 1)))
            if (sizes != size).any():
                size, bias = sizes, self._bias_of(sizes)
        out *= -2 / self._dof
        np.log1p(out, out=out)
        out *= -(self._dof + size) / 2
        out += bias

    def _bias_of(self, size: Any) -> Floats:
        return np.asarray(_log_height(self._dof, size) - size * self._log_variances / 2)


class IndependentStudentScorer(DiagonalScorer):
    """A univariate t for each class and feature."""

    def __init__(self, means: Floats, shapes: Floats, dof: Floats, idle: Mask) -> None:
        super().__init__(means, shapes, idle)
        self._scales = ratio(1, np.sqrt(shapes * dof))
        self._powers = np.broadcast_to(-(dof + 1) / 2, means.shape)
        heights = _log_height(dof, 1) - np.log(np.where(shapes, shapes, 1)) / 2
        self._heights = np.where(shapes, heights, 0)

    def score(self, rows: Rows, out: Floats) -> None:
        step = (1 << 15) // rows.n_features + 1
        for start in range(0, rows.n_rows, step):
            X = rows.block(start, start + step).toarray()
            present = ~np.isnan(X)
            where = True if present.all() else present
            with np.errstate(over="ignore", invalid="ignore"):
                for c, scores in enumerate(out[start : start + step].T):
                    self._terms(X, c).sum(axis=1, where=where, out=scores)

    def for_posterior(self, log_prior: Floats) -> Score:
        return self.score

    def _terms(self, x: Floats, c: int) -> Floats:
        terms: Floats = x - self._means[c]
        terms *= self._scales[c]
        np.log1p(np.square(terms, out=terms), out=terms)
        terms *= self._powers[c]
        terms += self._heights[c]
        return terms


def _log_height(dof: Floats, size: Any) -> Floats:
    """Return the log density at the centre of a standard t, in so many dimensions."""
    from scipy.special import betaln, gammaln

    # The beta function keeps the digits that a difference of two huge log gammas loses.
    half = np.maximum(size, 1) / 2
    height = gammaln(half) - betaln(dof / 2, half) - half * np.log(np.pi * dof)
    return np.where(size, height, 0)
