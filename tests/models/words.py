"""The naive Bayes models of word counts."""

import numpy as np
import scipy.stats

from models import Model, bits, counts
from probclf import BernoulliNB, ComplementNB, MultinomialNB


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
