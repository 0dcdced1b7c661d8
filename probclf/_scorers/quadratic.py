"""The scorers of Gaussian classes.

`score` is the whole log density. Bayes' rule gets a function without the terms that every
class shares, such as those of the `idle` columns: they would only cost time and digits.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NoReturn

import numpy as np

from probclf._kernels.quadratic import DiagonalForm, TriangularForm
from probclf._kernels.rows import Rows, dense_rows
from probclf._scorers import AdditiveScorer, Score, Scorer
from probclf._scorers.affine import AffineScorer
from probclf._statistics.moments import ratio
from probclf._types import Floats, Indices, Mask

_TOO_FAR = 1e11  # linear scores of this size are no longer good to 1e-5


class DiagonalScorer(AdditiveScorer):
    """Independent features. One whose variance is 0 is left out, and so is a gap."""

    def __init__(self, means: Floats, variances: Floats, idle: Mask) -> None:
        self._means, self._idle = means, idle
        self._variances = np.broadcast_to(variances, means.shape)

    def score(self, rows: Rows, out: Floats) -> None:
        self._density.score(rows, out)

    def for_posterior(self, log_prior: Floats) -> Score:
        return self._deciding.score

    def score_distances(self, rows: Rows, out: Floats) -> None:
        """Set `out` to minus half the squared Mahalanobis distances."""
        self._distance.score(rows, out)

    def shares(self, x: Floats, c: int, against: int) -> tuple[Floats, float]:
        with np.errstate(over="ignore", invalid="ignore"):
            shares = self._terms(x, c) - self._terms(x, against)
        return np.where(np.isnan(x) | self._idle, 0, shares), 0.0

    def weights(self) -> NoReturn:
        raise AttributeError("this model is not linear in the features: use boundary")

    def bias(self) -> NoReturn:
        self.weights()

    def contrasts(self, among: Indices) -> Callable[[int], Floats]:
        # The worth of a unit varies. This is its value in the midst of the classes.
        slopes = ratio(self._means - self._means[among].mean(axis=0), self._variances)
        slopes[:, self._idle] = 0
        others = (slopes[among].sum(axis=0) - slopes) / max(len(among) - 1, 1)
        return lambda c: np.asarray(slopes[c] - others[c])

    def _terms(self, x: Floats, c: int) -> Floats:
        """Return the log density of each cell in class c."""
        variances = self._variances[c]
        return -(ratio(np.square(x - self._means[c]), variances) + _offsets(variances)) / 2

    @cached_property
    def _density(self) -> DiagonalForm:
        return self._form(self._variances, _offsets(self._variances))

    @cached_property
    def _distance(self) -> DiagonalForm:
        return self._form(self._variances, np.zeros(self._means.shape))

    @cached_property
    def _deciding(self) -> DiagonalForm:
        if not self._variances[:, self._idle].any():
            return self._density
        variances = np.where(self._idle, 0, self._variances)
        return self._form(variances, _offsets(variances))

    def _form(self, variances: Floats, offsets: Floats) -> DiagonalForm:
        scales = ratio(1, np.sqrt(variances))
        return DiagonalForm(_centre(self._means, variances), self._means, scales, offsets)


class SharedDiagonalScorer(DiagonalScorer):
    """One variance for all classes makes the log odds linear, in a row without gaps."""

    def for_posterior(self, log_prior: Floats) -> Score:
        centre = _centre(self._means, self._variances)
        gaps = np.where(self._idle, 0, self._means - centre)
        weights = ratio(gaps, self._variances)
        bias = -(weights * gaps).sum(axis=1) / 2
        if bias.min() < -_TOO_FAR:
            return self._deciding.score
        linear = AffineScorer(weights, bias, centre).for_posterior(log_prior)

        def score(rows: Rows, out: Floats) -> None:
            if not rows.is_sparse:
                linear(rows, out)
            if rows.is_sparse or np.isnan(out.min()):
                self._deciding.score(rows, out)

        return score


class FullScorer(Scorer):
    """A covariance for each class, as the lower triangle that whitens it."""

    def __init__(
        self, means: Floats, variances: Floats, factors: Floats, bias: Floats, idle: Mask
    ) -> None:
        self._centre, self._means = _centre(means, variances), means
        self._factors, self._bias, self._idle = factors, bias, idle

    def score(self, rows: Rows, out: Floats) -> None:
        self._density.score(rows, out)

    def for_posterior(self, log_prior: Floats) -> Score:
        if not self._factors[:, :, self._idle].any():
            return self._density.score
        return self._form(np.where(self._idle, 0, self._factors), self._bias).score

    def score_distances(self, rows: Rows, out: Floats) -> None:
        """Set `out` to minus half the squared Mahalanobis distances."""
        self._distance.score(rows, out)

    @cached_property
    def _density(self) -> TriangularForm:
        return self._form(self._factors, self._bias)

    @cached_property
    def _distance(self) -> TriangularForm:
        return self._form(self._factors, np.zeros(len(self._bias)))

    def _form(self, factors: Floats, bias: Floats) -> TriangularForm:
        return TriangularForm(self._centre, self._means, factors, bias)


class SharedScorer(AffineScorer):
    """One covariance for all classes makes the log odds linear."""

    def __init__(self, means: Floats, centre: Floats, factor: Floats, bias: float) -> None:
        self._factor, self._log_height = factor, bias
        self._white_means = (means - centre) @ factor.T
        lengths = np.square(self._white_means).sum(axis=1)
        super().__init__(self._white_means @ factor, -lengths / 2, centre)
        self._too_far = len(means) > 2 and lengths.max() > _TOO_FAR

    def score(self, rows: Rows, out: Floats) -> None:
        self.score_distances(rows, out)
        out += self._log_height

    def for_posterior(self, log_prior: Floats) -> Score:
        return self.score_distances if self._too_far else super().for_posterior(log_prior)

    def score_distances(self, rows: Rows, out: Floats) -> None:
        """Set `out` to minus half the squared Mahalanobis distances."""
        whitener, sphere = self._whitened
        d = len(self._factor)
        step = max(24, (1 << 16) // d)
        for start in range(0, rows.n_rows, step):
            block = rows.block(start, start + step)
            white = np.empty((block.n_rows, d))
            whitener.score(block, white)
            np.fmax(np.fmin(white, 1e300, out=white), -1e300, out=white)
            sphere.score(dense_rows(white, "reals"), out[start : start + step])

    @cached_property
    def _whitened(self) -> tuple[AffineScorer, DiagonalForm]:
        means, zeros = self._white_means, np.zeros(len(self._factor))
        sphere = DiagonalForm(zeros, means, np.ones_like(means), np.zeros_like(means))
        return AffineScorer(self._factor, zeros, self._centre), sphere


def _offsets(variances: Floats) -> Floats:
    return np.log(np.where(variances, 2 * np.pi * variances, 1))


def _centre(means: Floats, variances: Floats) -> Floats:
    """Return a point near the narrowest classes, which a subtraction would hurt most."""
    weights = ratio(variances.min(axis=0), variances)
    steps = ratio((weights * (means - means[0])).sum(axis=0), weights.sum(axis=0))
    return np.asarray(means[0] + steps)
