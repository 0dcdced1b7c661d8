"""Classifiers made of statistics: they stream, merge, and have a density to draw from."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Set
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from probclf._classifier.base import Classifier
from probclf._classifier.summary import Prior, Summary, pool
from probclf._kernels.rows import Rows
from probclf._statistics import Statistics
from probclf._types import Domain, Floats, Labels, MatrixLike, Seed
from probclf._validation.arguments import (
    check_priors,
    check_seed,
    check_weights,
    check_whole,
    equal,
)
from probclf._validation.features import Features
from probclf._validation.labels import encode_labels
from probclf._validation.matrix import as_rows
from probclf.families import Family


class GenerativeClassifier(Classifier[Summary], ABC):
    """Base of the classifiers that are a family and a prior."""

    _fitted_type = Summary
    _prior_parameter: ClassVar[str] = "class_prior"

    @abstractmethod
    def _family(self) -> Family[Any]:
        """Check the constructor's arguments, and return the family that they describe."""

    def _default_prior(self) -> Prior:
        return "frequencies"

    def _read_batch(
        self, X: MatrixLike, domain: Domain, past: Features | None, sample_weight: Any
    ) -> tuple[Features, Rows]:
        """Return the features as they stand after this batch, and its rows."""
        if past is not None:
            return past, past.read(X, domain, self, allow_empty=True)
        rows = as_rows(X, domain)
        return Features.of(X, rows), rows

    def _adapt(self, family: Family[Any], features: Features) -> Family[Any]:
        """Complete a family that depends on what the columns hold."""
        return family

    @property
    def class_count_(self) -> Floats:
        """The total weight of each class's rows."""
        model = self._require_fitted()
        return model.attribute("class_count", lambda: model.statistics.class_count)

    @property
    def log_marginal_likelihood_(self) -> float:
        """The log of p(X | y) for the rows seen, with the parameters integrated out.

        Only models with a proper conjugate prior have it. Terms of the rows alone, such as
        a multinomial's number of orderings, are left out.
        """
        model = self._require_fitted()
        try:
            return model.family.log_marginal_likelihood(model.statistics)
        except NotImplementedError as error:
            raise AttributeError(f"no log_marginal_likelihood_: {error}") from None

    def fit(
        self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn from these rows alone.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
            Strings or whole numbers.
        sample_weight : array-like of shape (n_rows,), optional
            A row of weight w counts as w copies of it.

        Examples
        --------
        >>> from probclf import MultinomialNB
        >>> MultinomialNB().fit([[3, 0], [0, 3]], [0, 1], sample_weight=[2, 1]).class_count_
        array([2., 1.])
        """
        return self._learn(None, X, y, None, sample_weight)

    def partial_fit(
        self,
        X: MatrixLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from these rows too. Any batching gives the model of one `fit`.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_features)
        y : array-like of shape (n_rows,)
        classes : array-like, optional
            Every label that will occur; from then on another one is an error. Without it,
            new labels grow the model.
        sample_weight : array-like of shape (n_rows,), optional

        Examples
        --------
        >>> from probclf import MultinomialNB
        >>> model = MultinomialNB().partial_fit([[0, 3]], ["spam"])
        >>> model.partial_fit([[3, 0]], ["ham"]).classes_.tolist()
        ['ham', 'spam']
        """
        return self._learn(self._fitted, X, y, classes, sample_weight)

    def merge(self, *others: Self) -> Self:
        """Return a new model, equal to one fitted on the rows of this and the others.

        Parameters
        ----------
        *others : fitted models
            Of the same class, arguments and features. Their labels may differ.

        Examples
        --------
        >>> from probclf import MultinomialNB
        >>> monday = MultinomialNB().fit([[3, 0]], ["ham"])
        >>> tuesday = MultinomialNB().fit([[1, 0], [0, 3]], ["ham", "spam"])
        >>> monday.merge(tuesday).feature_count_
        array([[4., 0.],
               [0., 3.]])
        """
        family, features = self._family(), self._require_fitted().features
        models = [self._mergeable(other) for other in (self, *others)]
        for model in models[1:]:
            features = features.join(model.features, self)
        family = self._adapt(family, features)
        classes, statistics = pool([model.part(features, family) for model in models])
        declared = all(model.declared for model in models)
        merged = copy.copy(self)
        merged._fitted = self._summary(classes, features, statistics, family, declared)
        return merged

    def predict_joint_log_proba(self, X: MatrixLike) -> Floats:
        """Return log p(x, class), less any term that is the same for every class.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows, n_classes)

        Examples
        --------
        >>> import numpy as np
        >>> from probclf import BernoulliNB
        >>> model = BernoulliNB().fit([[1], [1], [0], [0]], ["a", "a", "b", "b"])
        >>> np.exp(model.predict_joint_log_proba([[1]]))
        array([[0.375, 0.125]])
        """
        model, rows = self._read(X)
        return model.posterior.joint(rows)

    def score_samples(self, X: MatrixLike) -> Floats:
        """Return log p(x): a true log density or mass, constants included.

        For a multinomial, that is the mass among the documents of the same length.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_features)

        Returns
        -------
        ndarray of shape (n_rows,)

        Examples
        --------
        >>> import numpy as np
        >>> from probclf import MultinomialNB
        >>> model = MultinomialNB().fit([[3, 0], [0, 3]], ["ham", "spam"])
        >>> np.exp(model.score_samples([[2, 0], [1, 1], [0, 2]]))
        array([0.34, 0.32, 0.34])
        """
        model, rows = self._read(X)
        model = model.generative
        return model.posterior.evidence(rows, model.family.log_constant)

    def sample(
        self, n_samples: int = 1, *, random_state: Seed = None
    ) -> tuple[Any, Labels]:
        """Draw labels from the prior, and a row from each label's distribution.

        Parameters
        ----------
        n_samples : int, default=1
        random_state : int, Generator or RandomState, optional

        Returns
        -------
        X : array of shape (n_samples, n_features)
            A CSR array for models of counts.
        y : ndarray of shape (n_samples,)

        Examples
        --------
        >>> from probclf import BernoulliNB
        >>> model = BernoulliNB(alpha=0).fit([[1, 0], [0, 1]], [0, 1])
        >>> X, y = model.sample(5, random_state=0)
        >>> X.toarray()[:, 1].tolist() == y.tolist()
        True
        """
        return self._sample(n_samples, random_state)

    def set_partial_fit_request(self, **aliases: bool | str | None) -> Self:
        """Ask scikit-learn for metadata, such as ``classes=True``, in `partial_fit`."""
        return self._request("partial_fit", aliases)

    def _learn(
        self, past: Summary | None, X: MatrixLike, y: Any, classes: Any, sample_weight: Any
    ) -> Self:
        family = self._family()
        known = None if past is None else past.features
        features, rows = self._read_batch(X, family.domain, known, sample_weight)
        family = self._adapt(family, features)
        parts = [] if past is None else [past.part(features, family)]
        labels, codes = encode_labels(y, rows.n_rows)
        earlier = past.classes if past is not None and past.declared else None
        declared = declared_classes(earlier, classes)
        if rows.n_rows:
            weights = check_weights(sample_weight, rows.n_rows)
            parts.append((labels, family.summarize(rows, codes, len(labels), weights)))
        labels, statistics = pool(parts, declared)
        self._fitted = self._summary(
            labels, features, statistics, family, declared is not None
        )
        return self

    def _summary(
        self,
        classes: Labels,
        features: Features,
        statistics: Statistics,
        family: Family[Any],
        declared: bool,
    ) -> Summary:
        family.check(statistics)
        prior = self._default_prior()
        if (given := getattr(self, self._prior_parameter)) is not None:
            prior = check_priors(given, classes, self._prior_parameter)
        return Summary(classes, features, statistics, family, prior, declared)

    def _mergeable(self, other: Any) -> Summary:
        """Return what `other` has learned, if it can be merged with this model."""
        if type(other) is not type(self):
            raise TypeError(f"cannot merge a {type(other).__name__} into {self!r}")
        for name, ours in self.get_params(deep=False).items():
            if not equal(ours, theirs := getattr(other, name)):
                raise ValueError(
                    f"cannot merge models that differ in {name} ({ours!r} and {theirs!r}):"
                    " make them agree with set_params"
                )
        return other._require_fitted()

    def _sample(
        self, n_samples: int, random_state: Seed, **options: Any
    ) -> tuple[Any, Labels]:
        model = self._require_fitted().generative
        rng = check_seed(random_state)
        prior = np.exp(model.log_prior - model.log_prior.max())
        counts = rng.multinomial(
            check_whole(n_samples, "n_samples", 1), prior / prior.sum()
        )
        parts = [
            model.family.sample(model.statistics, c, counts[c], rng, **options)
            for c in np.flatnonzero(counts).tolist()
        ]
        is_sparse = scipy.sparse.issparse(parts[0])
        X = (
            scipy.sparse.csr_array(scipy.sparse.vstack(parts))
            if is_sparse
            else np.vstack(parts)
        )
        order = rng.permutation(n_samples)
        return model.features.decode(X[order]), np.repeat(model.classes, counts)[order]

    def _note_priors(self, priors: Floats) -> None:
        setattr(self, self._prior_parameter, priors.copy())

    def _restore(self, fitted: Any) -> None:
        super()._restore(fitted)
        if not isinstance(fitted.family, Family):
            raise ValueError("it holds no family")


def declared_classes(earlier: Labels | None, classes: Any) -> Labels | None:
    """Return the classes that a stream is held to, from earlier calls and from this one."""
    if classes is None:
        return earlier
    declared, _ = encode_labels(
        list(classes) if isinstance(classes, Set) else classes, None, "classes"
    )
    if not len(declared):
        raise ValueError("classes is empty: list every label, or leave it out")
    if earlier is not None and not np.array_equal(declared, earlier):
        raise ValueError(
            f"classes={declared[:10].tolist()} is not the same as on last call to"
            f" partial_fit, {earlier[:10].tolist()}: repeat it, or leave it out"
        )
    return declared
