"""Every classifier, as the shared laws see it. Each module here lists some as MODELS.

Which laws apply follows from the estimator: from its methods (``merge``, ``sample``,
``explain``) and its scikit-learn tags (``sparse``, ``positive_only``, ``allow_nan``).
"""

import copy
import importlib
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pytest
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal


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
    exempt: Mapping[str, str] = field(default_factory=dict)
    """Why a law does not hold here, by the name of its test or of scikit-learn's check."""

    def new(self):
        return copy.deepcopy(self.estimator)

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


MODELS = [
    model
    for module in pkgutil.iter_modules(__path__, "models.")
    for model in importlib.import_module(module.name).MODELS
]


def every(*methods, where=lambda model: True):
    """Run a test, whose argument is `model`, on each model that has these methods."""

    def parametrize(test):
        chosen = [
            pytest.param(model, id=repr(model.estimator))
            for model in MODELS
            if all(hasattr(model.estimator, method) for method in methods)
            and where(model)
            and test.__name__ not in model.exempt
        ]
        return pytest.mark.parametrize("model", chosen)(test)

    return parametrize


problems = st.tuples(st.integers(0, 2**32), st.integers(2, 5), st.integers(1, 6))
"""The arguments of `Model.data`."""
