"""What the ensembles of naive Bayes share: their scores already hold a prior."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from probclf._classifier.base import Classifier, HiddenFromScikitLearn, Model
from probclf._classifier.generative import GenerativeClassifier
from probclf._classifier.summary import Summary
from probclf._classifier.wrapping import tags_around, unfitted
from probclf._types import Domain, Floats
from probclf._validation.arguments import check_learned, check_priors


@dataclass(frozen=True, eq=False)
class Ensemble(Model):
    """A model whose scorer gives log posteriors. Another prior reweighs them."""

    prior: Floats | None

    @property
    @abstractmethod
    def learned_log_prior(self) -> Floats:
        """The log prior that the scores hold."""

    @cached_property
    def log_prior(self) -> Floats:
        possible = self.learned_log_prior > -np.inf
        if self.prior is None:
            return np.where(possible, 0, -np.inf)
        with np.errstate(divide="ignore"):
            return np.log(self.prior) - np.where(possible, self.learned_log_prior, np.inf)

    def with_priors(self, priors: Floats) -> Self:
        check_learned(priors, self.classes, self.learned_log_prior > -np.inf)
        return self._under(priors)

    @abstractmethod
    def check(self) -> None:
        """Raise ValueError unless the fields, which came from a file, fit together."""

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        model = super()._from_state(state)
        model.check()
        if model.prior is None:
            return model
        return model.with_priors(check_priors(model.prior, model.classes, "its prior"))


@dataclass(frozen=True, eq=False)
class Derived(Ensemble):
    """An ensemble whose members read rows, and are smoothed, as one fitted model is."""

    base: Summary

    @cached_property
    def domain(self) -> Domain:
        return self.base.domain

    @property
    def learned_log_prior(self) -> Floats:
        return self.base.class_log_prior

    def _state(self) -> dict[str, Any]:
        return {k: v for k, v in super()._state().items() if k not in _OF_THE_BASE}

    def __getstate__(self) -> dict[str, Any]:
        return super()._state()

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        if not isinstance(base := state["base"], Summary):
            raise ValueError("it holds no statistics")
        return super()._from_state(state | {k: getattr(base, k) for k in _OF_THE_BASE})


_OF_THE_BASE = ("classes", "features")


class MetaClassifier(Classifier[Any]):
    """Base of the ensembles that take an `estimator`."""

    estimator: Any
    decision_function = HiddenFromScikitLearn()

    @abstractmethod
    def _default_estimator(self) -> GenerativeClassifier: ...

    def _new_estimator(self) -> GenerativeClassifier:
        if self.estimator is None:
            return self._default_estimator()
        if not isinstance(self.estimator, GenerativeClassifier):
            raise TypeError(
                "estimator must be a generative probclf classifier, such as"
                f" MultinomialNB(); got {self.estimator!r}"
            )
        return unfitted(self.estimator, "estimator")  # type: ignore[no-any-return]

    def __sklearn_tags__(self) -> Any:
        inner = self._default_estimator() if self.estimator is None else self.estimator
        return tags_around(inner, super().__sklearn_tags__())
