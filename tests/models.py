"""Every classifier, as the shared laws see it. A new one joins with a line in MODELS.

Which laws apply follows from the estimator: from its methods (``merge``, ``sample``,
``explain``) and its scikit-learn tags (``sparse``, ``positive_only``, ``allow_nan``).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest
import scipy.stats
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from probclf import BernoulliNB, ComplementNB, MultinomialNB


def counts(rng, y, n_features):
    """Documents in which each class has words of its own, and many words are absent."""
    rates = rng.gamma(0.6, 2, (y.max() + 1, n_features))
    return rng.poisson(rates[y]).astype(float)


def bits(rng, y, n_features):
    return np.sign(counts(rng, y, n_features))


def blobs(rng, y, n_features):
    """Real values, correlated within each class."""
    mixing = np.eye(n_features) + rng.normal(0, 0.2, (n_features, n_features))
    centres = rng.normal(0, 2, (y.max() + 1, n_features))
    return 3 * (centres[y] + rng.normal(size=(len(y), n_features)) @ mixing)


def multinomial_density(model, X, y, queries):
    totals = [X[y == label].sum(axis=0) + model.alpha for label in model.classes_]
    totals = [total if total.any() else total + 1 for total in totals]
    return np.transpose(
        [
            [scipy.stats.multinomial.logpmf(x, x.sum(), t / t.sum()) for x in queries]
            for t in totals
        ]
    )


def bernoulli_density(model, X, y, queries):
    def of_class(present):
        p = (present.sum(axis=0) + model.alpha) / (len(present) + 2 * model.alpha)
        return scipy.stats.bernoulli.logpmf(1 * (queries > cut), p).sum(axis=1)

    cut = model.binarize or 0
    return np.transpose([of_class(X[y == label] > cut) for label in model.classes_])


def documents_of_length_three(n_features):
    grid = np.indices([4] * n_features).reshape(n_features, -1).T
    return grid[grid.sum(axis=1) == 3], {"length": 3}


def all_bits(n_features):
    return np.indices([2] * n_features).reshape(n_features, -1).T, {}


@dataclass(frozen=True)
class Model:
    estimator: object
    rows: Callable
    """(rng, class numbers, n_features) -> a float64 X that suits the estimator."""
    density: Callable | None = None
    """(fitted, X, y, queries) -> log p(query | class), worked out independently."""
    outcomes: Callable | None = None
    """n_features -> every possible row, and the options under which `sample` draws them."""
    bayes: bool = True
    """Whether the posterior is that of the density and the class frequencies."""
    tolerance: float = 1e-9

    def new(self):
        return clone(self.estimator)

    @property
    def tags(self):
        return self.estimator.__sklearn_tags__().input_tags

    def data(self, seed=0, n_classes=3, n_features=4):
        """Return X and y, shuffled. The classes are unequal, and each has enough rows."""
        rng = np.random.default_rng(seed)
        sizes = 2 * n_features + 4 + rng.integers(0, 10, n_classes)
        y = rng.permutation(np.repeat(np.arange(n_classes), sizes))
        return self.rows(rng, y, n_features), y

    def assert_alike(self, ours, theirs, X, tolerance=None):
        """Assert that two fitted models give the same answers."""
        tolerance = self.tolerance if tolerance is None else tolerance
        assert_array_equal(ours.classes_, theirs.classes_)
        for method in ("predict_log_proba", "predict_joint_log_proba", "score_samples"):
            if hasattr(ours, method):
                got, expected = getattr(ours, method)(X), getattr(theirs, method)(X)
                assert_allclose(got, expected, tolerance, tolerance, equal_nan=False)


_WORDS = counts, multinomial_density, documents_of_length_three

MODELS = [
    Model(MultinomialNB(), *_WORDS),
    Model(MultinomialNB(alpha=0), *_WORDS),
    Model(ComplementNB(alpha=0.3), *_WORDS, bayes=False),
    Model(ComplementNB(alpha=0), *_WORDS, bayes=False),
    Model(ComplementNB(norm=True), *_WORDS, bayes=False),
    Model(BernoulliNB(), counts, bernoulli_density, all_bits),
    Model(BernoulliNB(alpha=0, binarize=None), bits, bernoulli_density, all_bits),
]


def every(*methods, where=lambda model: True):
    """Run a test, whose argument is `model`, on each model that has these methods."""
    chosen = [
        model
        for model in MODELS
        if all(hasattr(model.estimator, method) for method in methods) and where(model)
    ]
    return pytest.mark.parametrize("model", chosen, ids=lambda model: repr(model.estimator))


problems = st.tuples(st.integers(0, 2**32), st.integers(2, 5), st.integers(1, 6))
"""The arguments of `Model.data`."""
