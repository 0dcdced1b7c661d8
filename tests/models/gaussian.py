"""The Gaussian models."""

import numpy as np
import scipy.stats

from models import Model, blobs
from probclf import (
    ConjugatePrior,
    GaussianClassifier,
    GaussianNB,
    LinearDiscriminantAnalysis,
    QuadraticDiscriminantAnalysis,
)

PRIOR = ConjugatePrior(mean=1, mean_weight=0.5, scale=20, dof=9)


def textbook(X, y, covariance, shared, estimate, prior=PRIOR):
    """Return each class's mean, covariance or shape, and dof, by the plain formulas."""
    groups, d = [X[y == label] for label in np.unique(y)], X.shape[1]
    k0 = prior.mean_weight if estimate in ("map", "predictive") else 0
    n = np.array([len(group) for group in groups])
    means = [(k0 * prior.mean + group.sum(axis=0)) / (k0 + len(group)) for group in groups]
    scatter = np.array(
        [
            (group - m).T @ (group - m) + k0 * np.outer(m - prior.mean, m - prior.mean)
            for group, m in zip(groups, means, strict=True)
        ]
    )
    rows, n_means, p = n, 1, d if covariance == "full" else 1
    if shared:
        scatter, rows, n_means = 0 * scatter + scatter.sum(axis=0), 0 * n + len(y), len(n)
    if covariance == "diagonal":
        scatter = scatter * np.eye(d)
    if covariance == "spherical":
        scatter = np.trace(scatter, axis1=1, axis2=2)[:, None, None] * np.eye(d)
        rows, n_means = rows * d, n_means * d
    dof = prior.dof + rows - p + 1
    divisor = {
        "ml": rows,
        "unbiased": rows - n_means,
        "map": prior.dof + rows + p + 1 + n_means,
        "predictive": dof * (k0 + n) / (k0 + n + 1),
    }[estimate]
    scatter = scatter + bool(k0) * prior.scale * np.eye(d)
    return np.array(means), scatter / divisor[:, None, None], dof


def density_of(covariance, shared=False, estimate="ml", adjust=lambda S, X: S):
    def one(mean, S, dof, queries):
        if estimate != "predictive":
            return scipy.stats.multivariate_normal(mean, S).logpdf(queries)
        if covariance == "diagonal":
            return (
                scipy.stats.t(dof, mean, np.sqrt(S.diagonal())).logpdf(queries).sum(axis=1)
            )
        return scipy.stats.multivariate_t(mean, S, dof).logpdf(queries)

    def density(model, X, y, queries):
        classes = zip(*textbook(X, y, covariance, shared, estimate), strict=True)
        return np.column_stack(
            [one(m, adjust(S, X), dof, queries) for m, S, dof in classes]
        )

    return density


def general(covariance, shared, estimate):
    prior = PRIOR if estimate in ("map", "predictive") else None
    estimator = GaussianClassifier(covariance, shared, estimate, conjugate_prior=prior)
    return Model(estimator, blobs, density_of(covariance, shared, estimate))


def smoothed(S, X):
    return S + 1e-9 * X.var(axis=0).max() * np.eye(len(S))


def shrunk(S, X):
    return 0.9 * (0.8 * S + 0.2 * S.diagonal().mean() * np.eye(len(S))) + 0.1 * np.eye(
        len(S)
    )


MODELS = [
    Model(GaussianNB(), blobs, density_of("diagonal", adjust=smoothed)),
    Model(LinearDiscriminantAnalysis(), blobs, density_of("full", shared=True)),
    Model(LinearDiscriminantAnalysis(shrinkage="auto"), blobs),
    Model(
        QuadraticDiscriminantAnalysis(),
        blobs,
        density_of("full"),
        exempt={"test_every_dtype_gives_one_answer": "as bits, a class is singular"},
    ),
    Model(
        QuadraticDiscriminantAnalysis(shrinkage=0.2, reg_param=0.1),
        blobs,
        density_of("full", adjust=shrunk),
    ),
    general("spherical", True, "unbiased"),
    general("spherical", False, "predictive"),
    general("diagonal", False, "predictive"),
    Model(GaussianClassifier(shared=True, estimate="map"), blobs),
    Model(GaussianClassifier(estimate="predictive"), blobs),
]
