"""The naive Bayes models of tables."""

import numpy as np
import scipy.stats

from models import Model, blobs, counts
from probclf import CategoricalNB, KernelNB, MixedNB
from probclf.families import Discretized, Univariate


class Exponential(Univariate):
    """A family as a user would write it."""

    def terms(self, x):
        return [x]

    def estimate(self, count, total):
        return {"rate": count / total}

    def log_density(self, x, rate):
        return np.where(x < 0, -np.inf, np.log(rate) - rate * x)

    def generate(self, rng, n, rate):
        return rng.exponential(1 / rate, n)


class Normal(Univariate):
    """The same, for a distribution that takes any number: one of variance 9."""

    def terms(self, x):
        return [x]

    def estimate(self, count, total):
        return {"mean": total / count}

    def log_density(self, x, mean):
        return scipy.stats.norm.logpdf(x, mean, 3)

    def generate(self, rng, n, mean):
        return rng.normal(mean, 3, n)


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
_BY_TYPE = {"test_every_dtype_gives_one_answer": "booleans are categories"}
_CRUDE = {"check_classifiers_train": "the first column's family does not suit its blobs"}

MODELS = [
    Model(CategoricalNB(), *_CODES),
    Model(CategoricalNB(alpha=0), *_CODES),
    Model(CategoricalNB(categories="seen", equivalent_sample_size=2), *_CODES),
    Model(KernelNB(), blobs),
    Model(MixedNB(), blobs, exempt=_BY_TYPE),
    Model(MixedNB({0: Normal()}, numeric="mdl"), blobs, exempt=_BY_TYPE | _CRUDE),
    Model(
        MixedNB({0: "categorical"}, numeric=Discretized("quantiles", 3, alpha=0)),
        counts,
        exempt=_BY_TYPE | _CRUDE,
    ),
]
