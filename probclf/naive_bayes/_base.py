"""The arguments that scikit-learn's naive Bayes classifiers have in common."""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from probclf._classifier.generative import GenerativeClassifier
from probclf._classifier.summary import Prior
from probclf._support.errors import warn
from probclf._types import Floats
from probclf._validation.arguments import check_flag

Smoothed = TypeVar("Smoothed", bound=Any)

_LEAST_ALPHA = 1e-10


class NaiveBayes(GenerativeClassifier):
    """Base of the classifiers that take `fit_prior` and `class_prior`."""

    fit_prior: bool

    @property
    def class_log_prior_(self) -> Floats:
        """The log prior of each class."""
        model = self._require_fitted()
        return model.attribute("class_log_prior", lambda: model.class_log_prior)

    def _default_prior(self) -> Prior:
        return "frequencies" if check_flag(self.fit_prior, "fit_prior") else "uniform"


def with_least_alpha(family: Smoothed, force_alpha: bool) -> Smoothed:
    """Return the family, with a tiny alpha raised unless `force_alpha` says to keep it."""
    if check_flag(force_alpha, "force_alpha") or np.all(family.alpha >= _LEAST_ALPHA):
        return family
    warn(
        f"alpha too small for force_alpha=False, which raises it to {_LEAST_ALPHA}."
        " With force_alpha=True any alpha is exact, 0 included."
    )
    return replace(family, alpha=np.maximum(family.alpha, _LEAST_ALPHA))
