"""Every classifier: a fitted model gives a scorer and a prior, and the rest follows."""

import copy
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from probclf._estimator.base import Estimator
from probclf._kernels.rows import Rows
from probclf._posterior import Posterior
from probclf._scorers import Scorer
from probclf._support.state import Storable
from probclf._types import Domain, Floats, Labels, MatrixLike
from probclf._validation.arguments import check_priors, check_weights, check_whole
from probclf._validation.features import Features
from probclf._validation.labels import encode_labels, find_labels
from probclf.decision._loss import Loss, rule_for
from probclf.decision._rules import Rule


@dataclass(frozen=True, eq=False)
class Model(Storable, ABC):
    """What a classifier has learned. All that derives from it is built on first use."""

    classes: Labels
    features: Features

    @cached_property
    @abstractmethod
    def domain(self) -> Domain:
        """The values that it takes."""

    @cached_property
    @abstractmethod
    def scorer(self) -> Scorer:
        """The log-likelihood of each class."""

    @cached_property
    @abstractmethod
    def log_prior(self) -> Floats:
        """What is added to the scorer's result."""

    @abstractmethod
    def with_priors(self, priors: Floats) -> Self:
        """Return this model under other priors."""

    @cached_property
    def posterior(self) -> Posterior:
        return Posterior(self.scorer, self.log_prior)

    def attribute(self, name: str, build: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        """Return an array for a fitted attribute: built once, and read-only."""
        built: dict[str, NDArray[Any]] = self.__dict__.setdefault("_attributes", {})
        if name not in built:
            array = build().view()
            array.flags.writeable = False
            built[name] = array
        return built[name]

    def _under(self, prior: Floats) -> Self:
        """Return this model with another field `prior`, and the scorer if it is built."""
        twin = replace(self, prior=prior)  # type: ignore[call-arg]
        if "scorer" in self.__dict__:
            twin.__dict__["scorer"] = self.scorer
        return twin

    def rule(self, loss: Any) -> Rule:
        """Return the Bayes rule of a loss. That of the last `Loss` is kept, for servers."""
        if not isinstance(loss, Loss):
            return rule_for(loss, self.classes)
        last: tuple[Loss, Rule] | None = self.__dict__.get("_rule")
        if last is None or last[0] is not loss:
            last = self.__dict__["_rule"] = loss, rule_for(loss, self.classes)
        return last[1]

    def __getstate__(self) -> dict[str, Any]:
        return self._state()

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        model = cls(**state)
        classes, _ = encode_labels(model.classes, None, "classes")
        if not (len(classes) and np.array_equal(classes, model.classes)):
            raise ValueError("its classes are not sorted and distinct")
        if not isinstance(model.features, Features):
            raise ValueError("it does not describe its features")
        return model


Fitted = TypeVar("Fitted", bound=Model)


class HiddenFromScikitLearn:
    """A `decision_function` that every caller sees but scikit-learn.

    Its naive Bayes models have none, and it acts on finding one: ``CalibratedClassifierCV``
    and the scorers would prefer it to `predict_proba`, and give other numbers than they do
    around its own; ``check_estimator`` would fit a model of counts on negative values.
    """

    def __get__(self, instance: Any, owner: type) -> Any:
        caller = sys._getframe(1).f_globals.get("__name__", "")
        if instance is not None and caller.startswith("sklearn."):
            raise AttributeError(
                f"{owner.__name__} shows no decision_function to scikit-learn, whose naive"
                " Bayes models have none: use predict_log_proba, or call the model itself"
            )
        return Classifier.decision_function.__get__(instance, owner)


class Classifier(Estimator[Fitted]):
    """Base of all classifiers."""

    _estimator_type = "classifier"

    @property
    def classes_(self) -> Labels:
        """The labels, sorted. Columns of probabilities follow this order."""
        model = self._require_fitted()
        return model.attribute("classes", lambda: model.classes)

    @property
    def n_features_in_(self) -> int:
        """The number of features seen in ``fit``."""
        return self._require_fitted().features.count

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of the features, if ``fit`` was given a frame that has them."""
        names = self._require_fitted().features.names
        if names is None:
            raise AttributeError("feature_names_in_ is set only by fitting on a frame")
        return np.array(names, dtype=object)

    def predict(self, X: MatrixLike) -> Labels:
        """Return the most probable class of each row; of tied classes, the first.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows,)

        Examples
        --------
        >>> from probclf import MultinomialNB
        >>> model = MultinomialNB().fit([[3, 0], [0, 3]], ["ham", "spam"])
        >>> model.predict([[1, 2]]).tolist()
        ['spam']
        """
        model, rows = self._read(X)
        return model.classes.take(model.posterior.best(rows))

    def predict_proba(self, X: MatrixLike) -> Floats:
        """Return the posterior probability of each class.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows, n_classes)

        Examples
        --------
        >>> from probclf import MultinomialNB
        >>> model = MultinomialNB().fit([[3, 0], [0, 3]], ["ham", "spam"])
        >>> model.predict_proba([[1, 2]])
        array([[0.2, 0.8]])
        """
        model, rows = self._read(X)
        return model.posterior.probabilities(rows)

    def predict_log_proba(self, X: MatrixLike) -> Floats:
        """Return the log posterior of each class, accurate in both tails.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows, n_classes)

        Examples
        --------
        >>> from probclf import MultinomialNB
        >>> model = MultinomialNB().fit([[3, 0], [0, 3]], ["ham", "spam"])
        >>> model.predict_log_proba([[0, 100]])
        array([[-1.38629436e+02, -6.22301528e-61]])
        """
        model, rows = self._read(X)
        return model.posterior.log_probabilities(rows)

    def decision_function(self, X: MatrixLike) -> Floats:
        """Return the log odds of the second class or, with more classes, log posteriors.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows,) for two classes, else (n_rows, n_classes)

        Examples
        --------
        >>> from probclf import MultinomialNB
        >>> model = MultinomialNB().fit([[3, 0], [0, 3]], ["ham", "spam"])
        >>> model.decision_function([[1, 2]]).round(3)
        array([1.386])
        """
        model, rows = self._read(X)
        if len(model.classes) == 2:
            return model.posterior.log_odds(rows)
        # Joint scores mostly measure a document's length, and do not compare across rows.
        return model.posterior.log_probabilities(rows)

    def predict_top_k(self, X: MatrixLike, k: int) -> tuple[Labels, Floats]:
        """Return the k most probable classes of each row, best first.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_features)
        k : int
            From 1 to the number of classes.

        Returns
        -------
        labels : ndarray of shape (n_rows, k)
        probabilities : ndarray of shape (n_rows, k)

        Examples
        --------
        >>> from probclf import MultinomialNB
        >>> model = MultinomialNB().fit([[4, 0], [0, 4], [2, 2]], ["a", "b", "c"])
        >>> labels, probabilities = model.predict_top_k([[0, 1]], 2)
        >>> labels.tolist(), probabilities.round(2).tolist()
        ([['b', 'c']], [[0.56, 0.33]])
        """
        model, rows = self._read(X)
        k = check_whole(k, "k", 1, len(model.classes))
        best, probabilities = model.posterior.top_k(rows, k)
        return model.classes.take(best), probabilities

    def conditional_risk(self, X: MatrixLike, loss: Any = None) -> Floats:
        """Return the expected cost of each action.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_features)
        loss : Loss, array-like or frame of shape (n_actions, n_classes), optional
            ``loss[a, c]`` is the cost of action `a` when the truth is `c`. The columns of
            a plain array follow `classes_`. By default every error costs 1.

        Returns
        -------
        ndarray of shape (n_rows, n_actions)

        Examples
        --------
        >>> from probclf import MultinomialNB
        >>> model = MultinomialNB().fit([[3, 0], [0, 3]], ["ham", "spam"])
        >>> model.conditional_risk([[1, 2]], [[0, 1], [20, 0]])
        array([[0.8, 4. ]])
        """
        model, rows = self._read(X)
        rule = model.rule(loss)
        out = np.empty((rows.n_rows, len(rule.actions)))
        return model.posterior.reduce(rows, rule.risks, out)

    def decide(self, X: MatrixLike, loss: Any = None) -> Labels:
        """Return the action of least expected cost for each row; of tied ones, the first.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_features)
        loss : Loss, array-like or frame of shape (n_actions, n_classes), optional
            As in `conditional_risk`.

        Returns
        -------
        ndarray of shape (n_rows,)
            The names of the actions. Those of a plain array are the classes if it is
            square, and else its row numbers.

        Examples
        --------
        >>> from probclf import MultinomialNB
        >>> model = MultinomialNB().fit([[3, 0], [0, 3]], ["ham", "spam"])
        >>> model.decide([[1, 2], [0, 9]], [[0, 1], [20, 0]]).tolist()
        ['ham', 'spam']
        """
        model, rows = self._read(X)
        rule, out = model.rule(loss), np.empty(rows.n_rows, np.int64)
        return rule.actions.take(model.posterior.reduce(rows, rule.best, out))

    def score(
        self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the accuracy of `predict`.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
        sample_weight : array-like of shape (n_rows,), optional

        Examples
        --------
        >>> from probclf import MultinomialNB
        >>> model = MultinomialNB().fit([[3, 0], [0, 3]], ["ham", "spam"])
        >>> model.score([[1, 2], [1, 3]], ["ham", "spam"])
        0.5
        """
        predicted = self.predict(X)
        labels, codes = encode_labels(y, len(predicted))
        weights = check_weights(sample_weight, len(predicted))
        return float(np.average(find_labels(labels, predicted) == codes, weights=weights))

    def with_priors(self, priors: Any) -> Self:
        """Return a new model under other class priors. It needs no data.

        Parameters
        ----------
        priors : array-like of shape (n_classes,), or mapping from label to prior

        Examples
        --------
        >>> from probclf import MultinomialNB
        >>> model = MultinomialNB().fit([[3, 0], [0, 3]], ["ham", "spam"])
        >>> model.with_priors({"ham": 0.9, "spam": 0.1}).predict([[1, 2]]).tolist()
        ['ham']
        """
        model = self._require_fitted()
        checked = check_priors(priors, model.classes, "priors")
        twin = copy.copy(self)
        twin._fitted = model.with_priors(checked)
        twin._note_priors(checked)
        return twin

    def set_fit_request(self, **aliases: bool | str | None) -> Self:
        """Ask scikit-learn for metadata, such as ``sample_weight=True``, in `fit`."""
        return self._request("fit", aliases)

    def set_score_request(self, **aliases: bool | str | None) -> Self:
        """Ask scikit-learn for metadata, such as ``sample_weight=True``, in `score`."""
        return self._request("score", aliases)

    def _note_priors(self, priors: Floats) -> None:
        """Show new priors in the constructor's argument for them, if there is one."""

    def _read(self, X: MatrixLike) -> tuple[Fitted, Rows]:
        model = self._fitted or self._require_fitted()
        return model, model.features.read(X, model.domain, self)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags

        tags = super().__sklearn_tags__()
        tags.estimator_type = "classifier"
        tags.classifier_tags = ClassifierTags()
        tags.target_tags.required = True
        tags.input_tags.sparse = True
        return tags
