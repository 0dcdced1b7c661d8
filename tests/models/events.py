"""The naive Bayes models of event counts."""

import numpy as np
import scipy.stats

from models import Model, counts
from probclf import GeometricNB, PoissonNB


def routines(rng, y, n_features):
    """Counts of which some never fall below a floor that the class sets."""
    floors = rng.integers(-2, 4, (y.max() + 1, n_features)).clip(0)
    return counts(rng, y, n_features) + floors[y]


def poisson_mass(seen, alpha, x):
    """Return log P(x_j) for each feature, from the rows that a class has seen."""
    return scipy.stats.poisson.logpmf(x, (seen.sum(axis=0) + alpha) / len(seen))


def geometric_mass(seen, alpha, x, shifted=False):
    n, s = len(seen), np.floor(seen.min(axis=0)) * shifted
    excess = (seen - s).sum(axis=0)
    e = np.where(s > 0, alpha / (n + 2 * alpha), 0)
    stop = (n + alpha) / (excess + n + 2 * alpha)
    with np.errstate(divide="ignore"):
        above = scipy.stats.geom.logpmf(x - s + 1, stop) + np.log1p(-e)
        return np.where(x >= s, above, np.log(e / s.clip(1)))


def mass(model, seen, x):
    alpha = np.asarray(model.alpha)
    if isinstance(model, PoissonNB):
        return poisson_mass(seen, alpha, x)
    return geometric_mass(seen, alpha, x, model.shifted)


def density(model, X, y, queries):
    masses = [mass(model, X[y == label], queries) for label in model.classes_]
    return np.sum(masses, axis=2).T


_NOT_LINEAR = {"test_coef_and_intercept_give_the_posterior": "a shift is a step"}
_SMOOTHED = {"test_a_fit_to_samples_recovers_the_model": "samples fall below the shifts"}

MODELS = [
    Model(PoissonNB(), counts, density),
    Model(PoissonNB(alpha=0), counts, density),
    Model(GeometricNB(alpha=0.3), counts, density),
    Model(GeometricNB(alpha=0), counts, density),
    Model(GeometricNB(shifted=True), routines, density, exempt=_NOT_LINEAR | _SMOOTHED),
    Model(GeometricNB(alpha=0, shifted=True), routines, density, exempt=_NOT_LINEAR),
]
