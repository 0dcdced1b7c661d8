"""What `Calibrated` learns: a fitted classifier, and a temperature for its scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from probclf._classifier.base import Classifier, Model
from probclf._kernels.rows import Rows, dense_rows
from probclf._scorers import Score, Scorer
from probclf._types import Domain, Floats, Indices
from probclf._validation.arguments import check_priors
from probclf.model_selection._calibration import Calibration
from probclf.model_selection._held_out import lengths_of, natural_log_prior


class _Tempered(Scorer):
    """A model's scores with their log prior, divided by the temperature of each row."""

    def __init__(self, model: Model, log_prior: Floats, calibration: Calibration) -> None:
        self._scorer: Any = model.scorer
        self._domain = model.domain
        self._log_prior, self._calibration = log_prior, calibration

    def score(self, rows: Rows, out: Floats) -> None:
        self._scorer.score(rows, out)
        self._temper(rows, out)

    def for_posterior(self, log_prior: Floats) -> Score:
        raw = self._scorer.for_posterior(log_prior)

        def score(rows: Rows, out: Floats) -> None:
            raw(rows, out)
            self._temper(rows, out)

        return score

    def shares(self, x: Floats, c: int, against: int) -> tuple[Floats, float]:
        shares, rest = self._scorer.shares(x, c, against)
        lengths = lengths_of(dense_rows(x[None], "reals"), self._domain)
        factor = self._calibration.factors(lengths).item()
        rest += self._log_prior[c] - self._log_prior[against]
        return factor * shares, factor * rest

    def contrasts(self, among: Indices) -> Callable[[int], Floats]:
        return self._scorer.contrasts(among)  # type: ignore[no-any-return]

    def _temper(self, rows: Rows, out: Floats) -> None:
        out += self._log_prior
        with np.errstate(over="ignore"):
            out *= self._calibration.factors(lengths_of(rows, self._domain))


@dataclass(frozen=True, eq=False)
class CalibratedModel(Model):
    """A fitted classifier, its calibration, and the prior if it is not that of the rows."""

    estimator: Classifier[Any]
    calibration: Calibration
    class_count: Floats
    prior: Floats | None

    @cached_property
    def domain(self) -> Domain:
        return self._inner.domain

    @cached_property
    def scorer(self) -> Scorer:
        log_prior = np.where(self.class_count > 0, natural_log_prior(self._inner), 0)
        return _Tempered(self._inner, log_prior, self.calibration)

    @cached_property
    def log_prior(self) -> Floats:
        if self.prior is None:
            return self.calibration.bias
        count, has_rows = self.class_count, self.class_count > 0
        log_share = np.log(np.where(has_rows, count, 1)) - np.log(count.sum())
        offset = np.where(has_rows, self.calibration.bias - log_share, 0)
        with np.errstate(divide="ignore"):
            return np.asarray(offset + np.log(self.prior))

    @property
    def _inner(self) -> Model:
        model: Model = self.estimator._require_fitted()
        return model

    def with_priors(self, priors: Floats) -> Self:
        if priors[self.class_count == 0].any():
            self._inner.with_priors(priors)  # refuses if it cannot score a class of no rows
        return replace(self, prior=priors)

    def _state(self) -> dict[str, Any]:
        names = ("estimator", "calibration", "class_count", "prior")
        return {name: getattr(self, name) for name in names}

    def __getstate__(self) -> dict[str, Any]:
        return {"classes": self.classes, "features": self.features, **self._state()}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        estimator, calibration = state["estimator"], state["calibration"]
        if not (isinstance(estimator, Classifier) and isinstance(calibration, Calibration)):
            raise ValueError("it holds no calibrated classifier")
        inner = estimator._require_fitted()
        count = check_priors(state["class_count"], inner.classes, "its class counts")
        if len(calibration.scales) != 1 or not np.array_equal(
            np.isfinite(calibration.bias), count > 0
        ):
            raise ValueError("its calibration does not match its classes")
        if (prior := state["prior"]) is not None:
            prior = check_priors(prior, inner.classes, "its prior")
        return cls(inner.classes, inner.features, estimator, calibration, count, prior)
