"""What linear discriminant analysis derives from its Gaussians: weights and axes."""

from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np

from probclf._classifier.gaussian import GaussianSummary
from probclf._scorers.affine import AffineScorer
from probclf._types import Floats
from probclf._validation.arguments import check_choice, check_whole
from probclf.families._conjugate import check_reals
from probclf.families._normals import FullNormals

SOLVERS = ("svd", "lsqr", "eigen")


@dataclass(frozen=True, eq=False)
class DiscriminantSummary(GaussianSummary):
    """A fitted model, with what scikit-learn derives from it under the current priors."""

    n_components: int | None = None
    solver: str = "svd"
    overall: Floats | None = None
    """The Ledoit-Wolf covariance of all the rows, if the axes of "eigen" need it."""

    @cached_property
    def centre(self) -> Floats:
        means = self.normals.means
        anchor = means[self.priors.argmax()]  # so that what is constant comes out exact
        return np.asarray(anchor + self.priors @ (means - anchor))

    @property
    def factor(self) -> Floats:
        return cast("FullNormals", self.normals).factor(0)

    @cached_property
    def linear_terms(self) -> tuple[Floats, Floats, Floats]:
        """An origin, and each class's weights and score there."""
        # The choice adds the same to every class.
        is_svd = self.solver == "svd" and not self.family.shrinkage
        origin = (
            self.centre
            if is_svd or len(self.classes) == 2
            else np.zeros(self.features.count)
        )
        white = (self.normals.means - origin) @ self.factor.T
        with np.errstate(divide="ignore"):
            scores = np.log(self.priors) - np.square(white).sum(axis=1) / 2
        return origin, white @ self.factor, scores

    @cached_property
    def discriminants(self) -> AffineScorer:
        origin, weights, scores = self.linear_terms
        return AffineScorer(weights, scores, origin)

    @cached_property
    def axes(self) -> tuple[Floats, Floats]:
        """Fisher's axes as columns, and their shares of the variance between classes."""
        white = (self.normals.means - self.centre) @ self.factor.T
        weighted = np.sqrt(self.priors)[:, None] * white
        find = self._all_axes if self.solver == "eigen" else self._parting_axes
        variances, turn = find(weighted)
        # Each axis points away from the first class that is well off its middle.
        places = white @ turn.T
        first = (np.abs(places) > 0.01 * np.abs(places).max(axis=0)).argmax(axis=0)
        turn[places[first, np.arange(len(turn))] > 0] *= -1
        shares = np.sort(variances / (variances.sum() or 1))[::-1]
        return self.factor.T @ turn.T, shares[: self._n_kept]

    @cached_property
    def projection(self) -> tuple[int, AffineScorer | None]:
        """The number of axes that are kept, and the map on to them."""
        axes = self.axes[0][:, : self._n_kept].T
        n, origin = len(axes), None if self.solver == "eigen" else self.centre
        return n, AffineScorer(axes, np.zeros(n), origin) if n else None

    @property
    def _n_kept(self) -> int:
        return min(self.n_components or len(self.classes), len(self.classes) - 1)

    def _parting_axes(self, means: Floats) -> tuple[Floats, Floats]:
        """Return the variances of white, weighted means, and the axes that have any."""
        _, spreads, turn = np.linalg.svd(means, full_matrices=False)
        least = max(self.family.tol * min(spreads[0], 1), 1e-14 * spreads[0])
        return np.square(spreads), turn[spreads > least][: len(self.classes) - 1]

    def _all_axes(self, means: Floats) -> tuple[Floats, Floats]:
        """Return every axis, with the covariance between classes shrunk as that within."""
        factor, shrinkage = self.factor, self.family.shrinkage
        between = means.T @ means
        if self.overall is not None:
            between = factor @ self.overall @ factor.T - np.eye(len(factor))
        elif shrinkage and shrinkage != "auto":
            target = self.priors @ np.square(self.normals.means - self.centre).mean(axis=1)
            between = (1 - shrinkage) * between + shrinkage * target * (factor @ factor.T)
        variances, turn = np.linalg.eigh(between)
        return variances[::-1], turn.T[::-1]

    def __post_init__(self) -> None:
        if self.n_components is not None:
            check_whole(self.n_components, "n_components", 1)
        check_choice(self.solver, "solver", SOLVERS)
        if self.overall is not None:
            shape = check_reals(self.overall, "overall").shape
            if shape != (self.features.count,) * 2:
                raise ValueError("its covariance of all rows has the wrong shape")
