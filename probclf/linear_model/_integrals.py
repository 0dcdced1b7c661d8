"""The mean probability of each class, when the scores are Gaussian."""

import functools

import numpy as np

from probclf._types import Floats

_NODES = np.linspace(-1, 1, 161)
_N_POINTS = 1024


def log_mean_sigmoid(mean: Floats, variance: Floats) -> Floats:
    """Return log E sigmoid(-z) and log E sigmoid(z) as two columns, to about ten digits.

    The trapezoid rule converges geometrically on a smooth integrand. It runs over the
    narrower of the Gaussian and the logistic distribution, so that the other is smooth.
    """
    from scipy.special import log_expit, log_ndtr, logsumexp

    # E sigmoid(z) = exp(m + v / 2) E sigmoid(-z - v) brings a far tail back within reach.
    low = -np.abs(mean)
    reflected = low < -variance / 2
    smaller = np.where(reflected, low + variance / 2, 0)
    m, s = np.where(reflected, -low - variance, low)[:, None], np.sqrt(variance)[:, None]

    narrow = variance < 1
    z, t = 9 * _NODES[::4], 50 * _NODES - 10
    for rows, log_density, log_values in (
        (narrow, -(z**2) / 2, log_expit(m[narrow] + s[narrow] * z)),
        (~narrow, log_expit(t) + log_expit(-t), log_ndtr((m[~narrow] - t) / s[~narrow])),
    ):
        if rows.any():
            smaller[rows] += logsumexp(log_values + log_density, 1) - logsumexp(log_density)
    pair = np.column_stack([smaller, np.log1p(-np.exp(smaller))])
    return np.where(mean[:, None] < 0, pair[:, ::-1], pair)


def log_mean_softmax(mean: Floats, covariance: Floats) -> Floats:
    """Return log E softmax(z) for each row, by a fixed set of evenly spread points.

    `covariance` holds a matrix or a diagonal for each row. The first coordinates of the
    points are the most even, so the classes take them in order of their scores.
    """
    n, k = mean.shape
    rows, order = np.arange(n)[:, None], np.argsort(-mean, axis=1, kind="stable")
    if covariance.ndim == 2:
        z = np.sqrt(covariance[rows, order])[:, :, None] * _normal_points(k)
    else:
        ordered = covariance[rows[:, :, None], order[:, :, None], order[:, None]]
        z = _factor_of_contrasts(ordered) @ _normal_points(k - 1)
    z += mean[rows, order][:, :, None]
    z -= z.max(axis=1, keepdims=True)
    peak = z.max(axis=2, keepdims=True)  # keeps an unlikely class from underflowing
    terms = np.exp(np.maximum(z - peak, -700, out=z), out=z)
    total = np.exp(peak).transpose(0, 2, 1) @ terms
    out = np.empty_like(mean)
    out[rows, order] = (np.log(terms @ (1 / total).transpose(0, 2, 1)) + peak)[:, :, 0]
    return np.asarray(out - np.log(_N_POINTS))


def _factor_of_contrasts(covariance: Floats) -> Floats:
    """Return a triangular factor of the covariance of z - z[0], which has z's softmax."""
    c = covariance[:, 1:, 1:] - covariance[:, :1, 1:] - covariance[:, 1:, :1]
    c += covariance[:, :1, :1]
    finite = np.isfinite(c).all(axis=(1, 2), keepdims=True)
    jitter = 1e-12 * np.einsum("rcc->r", covariance)[:, None, None] + 1e-300
    identity = np.eye(c.shape[1])
    factor = np.linalg.cholesky(np.where(finite, c + jitter * identity, identity))
    return np.pad(np.where(finite, factor, np.nan), ((0, 0), (1, 0), (0, 0)))


@functools.lru_cache(maxsize=4)
def _normal_points(n_dimensions: int) -> Floats:
    """Return Sobol' points as standard normal columns, each beside its mirror image."""
    from scipy.special import ndtri
    from scipy.stats import qmc

    n = _N_POINTS // 2
    cube = qmc.Sobol(min(n_dimensions, qmc.Sobol.MAXDIM), scramble=False).random(n)
    # The same flips of a coordinate's bits keep the points even, and part their mirrors.
    flips = np.random.RandomState(0).randint(n, size=n_dimensions)
    cells = (cube * n).astype(int)[:, np.arange(n_dimensions) % cube.shape[1]] ^ flips
    points = ndtri((cells.T + 0.5) / n)
    return np.asarray(np.hstack([points, -points]) / points.std())
