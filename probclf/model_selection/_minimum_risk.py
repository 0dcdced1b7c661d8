"""The Bayes rule around any classifier that gives probabilities."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from probclf._classifier.base import Classifier, HiddenFromScikitLearn, Model
from probclf._classifier.wrapping import clone, tags_around
from probclf._kernels.rows import Rows, dense_rows
from probclf._scorers import Scorer
from probclf._support.state import Storable
from probclf._types import Domain, Floats, Labels, MatrixLike
from probclf._validation.arguments import check_weights
from probclf._validation.features import Features
from probclf._validation.labels import encode_labels, find_labels
from probclf.decision import Loss, Risk, realized_risk
from probclf.decision._arrays import check_posteriors, distinct_values
from probclf.decision._loss import as_loss, rule_for
from probclf.decision._rules import items


class _Logarithm(Scorer):
    """Scores rows that are another library's probabilities."""

    def score(self, rows: Rows, out: Floats) -> None:
        with np.errstate(divide="ignore"):
            np.log(rows.toarray(), out=out)


@dataclass(frozen=True, eq=False)
class _Foreign(Model):
    """Another library's probabilities as a model, so that the shared methods serve them."""

    class_count: Floats
    prior: Floats | None

    @cached_property
    def domain(self) -> Domain:
        return "reals"

    @cached_property
    def scorer(self) -> Scorer:
        return _Logarithm()

    @cached_property
    def log_prior(self) -> Floats:
        if self.prior is None:
            return np.zeros(len(self.classes))
        with np.errstate(divide="ignore"):
            return np.asarray(np.log(self.prior) - np.log(self.class_count))

    def with_priors(self, priors: Floats) -> Self:
        if not self.class_count.all():
            raise ValueError(
                "fit saw no row of some class, so the prior behind the estimator's"
                " probabilities is unknown: use probclf.decision.shift_priors"
            )
        return replace(self, prior=priors)


@dataclass(frozen=True, eq=False)
class Decider(Storable):
    """A fitted estimator and a loss."""

    estimator: Any
    loss: Loss
    foreign: _Foreign | None = None

    @property
    def classes(self) -> Labels:
        return np.asarray(self.estimator.classes_)

    def with_priors(self, priors: Floats) -> Self:
        if self.foreign is None:
            return replace(self, estimator=self.estimator.with_priors(priors))
        return replace(self, foreign=self.foreign.with_priors(priors))


class MinimumRiskClassifier(Classifier[Any]):
    """A classifier whose `predict` takes the action of least expected cost.

    Parameters
    ----------
    estimator : classifier
        Any with ``predict_proba`` and ``classes_``: of probclf or scikit-learn, pipelines
        included. It is cloned. To use one that is fitted already, wrap it in
        ``sklearn.frozen.FrozenEstimator``.
    loss : Loss, array-like or frame of shape (n_actions, n_classes), optional
        ``loss[a, c]`` is the cost of action `a` when the truth is `c`. By default every
        error costs 1.

    Attributes
    ----------
    estimator_ : classifier
        The fitted clone.
    actions_ : ndarray of shape (n_actions,)
        What `predict` can return, in the order of the columns of `conditional_risk`.
    classes_, n_features_in_, feature_names_in_
        Those of the estimator.

    Examples
    --------
    >>> from probclf import MultinomialNB
    >>> model = MinimumRiskClassifier(MultinomialNB(), [[0, 1], [20, 0]])
    >>> model = model.fit([[3, 0], [0, 3]], ["ham", "spam"])
    >>> model.predict([[1, 2], [0, 9]]).tolist()
    ['ham', 'spam']
    """

    decision_function = HiddenFromScikitLearn()

    def __init__(self, estimator: Any, loss: Any = None) -> None:
        self.estimator = estimator
        self.loss = loss

    @property
    def estimator_(self) -> Any:
        """The fitted estimator: a copy, so that fitting it again changes nothing here."""
        return copy.copy(self._require_fitted().estimator)

    @property
    def actions_(self) -> Labels:
        """The actions of the loss."""
        return rule_for(self._require_fitted().loss, self.classes_).actions.copy()

    @property
    def classes_(self) -> Labels:
        """The labels. Columns of probabilities follow this order."""
        return self._require_fitted().classes  # type: ignore[no-any-return]

    @property
    def n_features_in_(self) -> int:
        """The number of features that the estimator saw."""
        return int(self.estimator_.n_features_in_)

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of the features, if the estimator has them."""
        return np.asarray(self.estimator_.feature_names_in_)

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None, **params: Any
    ) -> Self:
        """Fit a clone of the estimator.

        Parameters
        ----------
        X : whatever the estimator takes
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional
        **params
            For the estimator's ``fit``, such as the `groups` of `Calibrated`.
        """
        loss, estimator = as_loss(self.loss), self._clone()
        if sample_weight is not None:
            params["sample_weight"] = sample_weight
        estimator.fit(X, y, **params)
        classes, foreign = np.asarray(estimator.classes_), None
        rule_for(loss, classes)
        if not isinstance(estimator, Classifier):
            labels, codes = encode_labels(y, None)
            sums = np.bincount(codes, check_weights(sample_weight, len(codes)))
            count = dict(zip(items(labels), sums.tolist(), strict=True))
            class_count = np.array([count.get(label, 0.0) for label in items(classes)])
            foreign = _Foreign(classes, Features(len(classes), None), class_count, None)
        self._fitted = Decider(estimator, loss, foreign)
        return self

    def predict(self, X: Any) -> Labels:
        """Return the action of least expected cost; of tied ones, the first.

        Parameters
        ----------
        X : whatever the estimator takes
        """
        return self.decide(X)

    def predict_proba(self, X: Any) -> Floats:
        """Return the estimator's probabilities, which the loss does not change.

        Parameters
        ----------
        X : whatever the estimator takes
        """
        foreign = self._require_fitted().foreign
        if foreign is None or foreign.prior is not None:
            return super().predict_proba(X)
        return self._foreign_probabilities(X)

    def decide(self, X: Any, loss: Any = None) -> Labels:
        """Return the action of least expected cost, by default under the model's loss.

        Parameters
        ----------
        X : whatever the estimator takes
        loss : Loss, array-like or frame of shape (n_actions, n_classes), optional
        """
        return super().decide(X, self._require_fitted().loss if loss is None else loss)

    def conditional_risk(self, X: Any, loss: Any = None) -> Floats:
        """Return the expected cost of each action, by default under the model's loss.

        Parameters
        ----------
        X : whatever the estimator takes
        loss : Loss, array-like or frame of shape (n_actions, n_classes), optional
        """
        fitted = self._require_fitted()
        return super().conditional_risk(X, fitted.loss if loss is None else loss)

    def realized_risk(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Risk:
        """Return what `predict` costs per row, with an interval.

        To tune by it, pass ``scoring=lambda m, X, y: -m.realized_risk(X, y).value``.

        Parameters
        ----------
        X : whatever the estimator takes
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional

        Examples
        --------
        >>> from probclf import MultinomialNB
        >>> model = MinimumRiskClassifier(MultinomialNB(), [[0, 1], [20, 0]])
        >>> model = model.fit([[3, 0], [0, 3]], ["ham", "spam"])
        >>> model.realized_risk([[1, 2], [0, 9]], ["spam", "spam"]).value
        0.5
        """
        taken, loss = self.predict(X), self._require_fitted().loss
        return realized_risk(y, taken, loss, self.classes_, sample_weight=sample_weight)

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy of `predict`. An action that is no class counts as wrong.

        Parameters
        ----------
        X : whatever the estimator takes
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional

        Raises
        ------
        ValueError
            If no action is a class. Judge such a model by `realized_risk`.
        """
        if set(items(self.actions_)).isdisjoint(items(self.classes_)):
            raise ValueError(
                "no action of the loss is a class, so there is no accuracy: use"
                " realized_risk, and in a search pass"
                " scoring=lambda m, X, y: -m.realized_risk(X, y).value"
            )
        actions, taken = distinct_values(self.predict(X), "the predictions")
        labels, codes = encode_labels(y, len(taken))
        find_labels(labels, self.classes_)  # refuses labels of another type
        code = {label: c for c, label in enumerate(items(labels))}
        right = np.array([code.get(action, -1) for action in actions])[taken] == codes
        return float(np.average(right, weights=check_weights(sample_weight, len(codes))))

    def _clone(self) -> Any:
        estimator = self.estimator
        if isinstance(estimator, type) or not hasattr(estimator, "predict_proba"):
            raise TypeError(
                f"estimator must be a classifier with predict_proba; got {estimator!r}. One"
                " that has only scores can be wrapped in CalibratedClassifierCV."
            )
        return clone(estimator)

    def _foreign_probabilities(self, X: Any) -> Floats:
        fitted: Decider = self._require_fitted()
        return check_posteriors(fitted.estimator.predict_proba(X), fitted.classes)[0]

    def _read(self, X: MatrixLike) -> tuple[Any, Rows]:
        fitted: Decider = self._require_fitted()
        if fitted.foreign is None:
            return fitted.estimator._read(X)  # type: ignore[no-any-return]
        return fitted.foreign, dense_rows(self._foreign_probabilities(X), "reals")

    def _state(self) -> dict[str, Any]:
        is_frame = hasattr(self.loss, "columns")
        return super()._state() | {"loss": as_loss(self.loss) if is_frame else self.loss}

    def _restore(self, fitted: Any) -> None:
        if not (
            isinstance(fitted, Decider)
            and isinstance(fitted.estimator, Classifier)
            and isinstance(fitted.loss, Loss)
            and fitted.foreign is None
        ):
            raise ValueError("it holds no classifier with a loss")
        rule_for(fitted.loss, fitted.classes)
        self._fitted = fitted

    def _metadata_of(self, method: str) -> list[str]:
        return [name for name in super()._metadata_of(method) if name != "params"]

    def __sklearn_tags__(self) -> Any:
        return tags_around(self.estimator, super().__sklearn_tags__())
