"""A fitted logistic regression."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from probclf._classifier.base import Model
from probclf._scorers import Scorer
from probclf._scorers.affine import AffineScorer
from probclf._types import Domain, Floats
from probclf._validation.arguments import (
    check_amounts,
    check_learned,
    check_priors,
    check_whole,
)
from probclf.linear_model._laplace import Laplace, PredictiveScorer, require_finite


@dataclass(frozen=True, eq=False)
class LogisticModel(Model):
    """scores = (x - centre) @ weights.T + intercepts.

    There is a score for each class that had any weight or, if two had, their log odds.
    """

    weights: Floats
    intercepts: Floats
    centre: Floats
    class_mass: Floats
    """The weight that each class had in the fit: the prior that the intercepts hold."""
    n_steps: int
    laplace: Laplace | None = None
    prior: Floats | None = None

    @cached_property
    def domain(self) -> Domain:
        return "reals"

    @cached_property
    def mode(self) -> AffineScorer:
        """The scorer of the most probable weights."""
        return self._scorer_of(self.weights, self.intercepts)

    @cached_property
    def scorer(self) -> Scorer:
        if self.laplace is None:
            return self.mode
        return PredictiveScorer(self.mode, self.laplace, self.class_mass > 0)

    @cached_property
    def log_prior(self) -> Floats:
        seen = self.class_mass > 0
        if self.prior is None:
            return np.where(seen, 0, -np.inf)
        with np.errstate(divide="ignore"):
            old, new = (np.log(p) - np.log(p.sum()) for p in (self.class_mass, self.prior))
        return np.asarray(new - np.where(seen, old, 0))

    def with_priors(self, priors: Floats) -> Self:
        check_learned(priors, self.classes, self.class_mass > 0)
        twin = replace(self, prior=priors)
        if "mode" in self.__dict__:
            twin.__dict__["mode"] = self.mode
        return twin

    def draw(self, rng: np.random.RandomState) -> Scorer:
        """Return the scorer of weights drawn from their posterior."""
        assert self.laplace is not None
        change = self.laplace.draw(rng)
        at_centre = change[:, -1] + change[:, :-1] @ (self.centre - self.laplace.mean)
        return self._scorer_of(self.weights + change[:, :-1], self.intercepts + at_centre)

    def _scorer_of(self, weights: Floats, intercepts: Floats) -> AffineScorer:
        n_classes = len(self.classes)
        if len(weights) == n_classes:
            return AffineScorer(weights, intercepts, self.centre)
        by_class = np.zeros((n_classes, weights.shape[1] + 1))
        scored = np.flatnonzero(self.class_mass)[-len(weights) :]
        by_class[scored, :-1], by_class[scored, -1] = weights, intercepts
        return AffineScorer(by_class[:, :-1], by_class[:, -1].copy(), self.centre)

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        model = super()._from_state(state)
        require_finite(model.class_mass, (len(model.classes),), "class_mass")
        n_seen = np.count_nonzero(check_amounts(model.class_mass, "class_mass"))
        k = check_whole(n_seen, "the number of classes with weight", 2)
        check_whole(model.n_steps, "n_steps", 0, 2**31 - 1)
        k, d = 1 if k == 2 else k, model.features.count
        require_finite(model.weights, (k, d), "weights")
        require_finite(model.intercepts, (k,), "intercepts")
        require_finite(model.centre, (d,), "centre")
        if model.laplace is not None:
            if not isinstance(model.laplace, Laplace):
                raise ValueError("it holds no posterior of its weights")
            model.laplace.check(k, d)
        if model.prior is None:
            return model
        return model.with_priors(check_priors(model.prior, model.classes, "its prior"))
