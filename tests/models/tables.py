"""The naive Bayes models of tables."""

import numpy as np

from models import Model
from probclf import CategoricalNB


def codes(rng, y, n_features):
    """The codes 0, 1 and 2, each of which occurs in every column."""
    p = rng.dirichlet(np.ones(3), (y.max() + 1, n_features))
    X = (rng.random((len(y), n_features, 1)) > p[y].cumsum(axis=2)[..., :2]).sum(axis=2)
    X[-3:] = np.arange(3)[:, None]
    return X.astype(float)


def categorical_density(model, X, y, queries):
    size = model.equivalent_sample_size
    alpha = model.alpha if size is None else size / 3

    def of_class(rows):
        p = ((rows == queries[:, None]).sum(axis=1) + alpha) / (len(rows) + 3 * alpha)
        with np.errstate(divide="ignore"):
            return np.log(p).sum(axis=1)

    return np.transpose([of_class(X[y == label]) for label in model.classes_])


def all_codes(n_features):
    return np.indices([3] * n_features).reshape(n_features, -1).T, {}


_CODES = codes, categorical_density, all_codes

MODELS = [
    Model(CategoricalNB(), *_CODES),
    Model(CategoricalNB(alpha=0), *_CODES),
    Model(CategoricalNB(categories="seen", equivalent_sample_size=2), *_CODES),
]
