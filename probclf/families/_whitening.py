"""From covariances to the triangles that whiten them, whether or not they are singular.

Every test of rank is made on standardised features, so units do not matter. A direction in
which no row varies is left out. One in which only the class means vary gets a tiny
variance, and so decides.
"""

from typing import Any, NamedTuple

import numpy as np

from probclf._statistics.moments import Moments, diagonals
from probclf._types import Floats, Indices

FLOOR = 1e-9
"""The variance of what is constant within a class, as a share of its overall variance."""
NOISE = 1e-24
"""A share of the overall variance that is too small to be more than rounding."""
_ROUNDING = 1e-15  # of a correlation


class Whitening(NamedTuple):
    """factor' factor inverts its covariance, on a subspace of dimension `rank`."""

    covariances: Floats
    factors: Floats
    log_determinants: Floats
    rank: int
    is_floored: bool
    """Whether some variance was put in by the rules here, and not estimated."""


class SingularClassError(np.linalg.LinAlgError):
    """A class does not vary in some direction in which other classes do."""

    def __init__(self, position: int) -> None:
        super().__init__(
            f"The covariance matrix of class number {position} is not full rank: set"
            " shrinkage above 0"
        )
        self.position = position


def whiten(covariances: Floats, moments: Moments, tol: float | None) -> Whitening:
    """Whiten one matrix, or one for each class. They may be changed in place.

    A direction whose standard deviation is `tol` or less counts as constant. With None the
    matrices have been regularised: none is refused, and no direction is left out.
    """
    overall, variances = moments.overall_variance, diagonals(covariances)
    is_floored = False
    for g, j in np.argwhere((variances > 0) & (variances <= NOISE * overall)):
        covariances[g, j, :] = covariances[g, :, j] = 0
    largest = np.maximum(overall, variances.max(axis=0))
    live = np.flatnonzero(largest)
    cells: Any = (..., *np.ix_(live, live)) if len(live) < len(largest) else (...,)
    least = max((tol or 0) ** 2, _ROUNDING * len(live))

    factors = np.zeros(covariances.shape)
    for covariance, factor in zip(covariances, factors, strict=True):
        inverse = inverse_cholesky(covariance[cells], least)
        if inverse is None and tol is None:
            diagonals(covariance)[:] += FLOOR * largest
            inverse, is_floored = inverse_cholesky(covariance[cells], 0), True
        if inverse is None:
            part = _in_subspace(covariances[cells], moments, live, least)
            covariances[cells], factors[cells] = part.covariances, part.factors
            return part._replace(covariances=covariances, factors=factors)
        factor[cells] = inverse
    log_determinants = -2 * np.log(diagonals(factors)[:, live]).sum(axis=1)
    return Whitening(covariances, factors, log_determinants, len(live), is_floored)


def inverse_cholesky(covariance: Floats, least: float) -> Floats | None:
    """Return the inverse of L, where L L' is the covariance.

    None means that its correlation matrix may have an eigenvalue of `least` or less.
    """
    from scipy.linalg.lapack import dpotrf, dtrtri

    if not covariance.size:
        return covariance
    upper, failed = dpotrf(covariance.T)
    if failed:
        return None
    inverse: Floats = dtrtri(upper, overwrite_c=True)[0].T
    with np.errstate(over="ignore", invalid="ignore"):
        # The trace of the inverse correlation matrix bounds its largest eigenvalue.
        trace = np.einsum("ij,ij->j", inverse, inverse) @ diagonals(covariance)
        return inverse if least * trace < 1 else None


def _in_subspace(
    covariances: Floats, moments: Moments, live: Indices, least: float
) -> Whitening:
    """Whiten within the span of the data."""
    shares = moments.total / moments.total.sum()
    pooled = (
        np.tensordot(shares, covariances, 1) if len(covariances) > 1 else covariances[0]
    )
    within = diagonals(pooled)
    scale = np.sqrt(np.where(within, within, moments.overall_variance[live]))
    scale[scale == 0] = 1
    correlation = pooled / scale / scale[:, None]
    axes, spreads = _principal_axes(correlation, least)
    gaps = (moments.mean - moments.overall_mean)[:, live][shares > 0] / scale
    deciding, floors = _deciding_axes(correlation, axes, gaps, shares[shares > 0], least)
    varying, sharp = axes / spreads[:, None] / scale, deciding / floors[:, None] / scale
    roots = np.vstack([axes * spreads[:, None], deciding * floors[:, None]]) * scale

    # Any n rows fit in n dimensions. If there are more, and the deciding axes give each
    # class a corner of its own, then a class's own spread hardly matters.
    has_spare_rows = moments.total.sum() >= len(axes) + len(gaps) + 1
    is_decided = has_spare_rows and len(deciding) >= len(gaps) - 1 > 0

    rank, factors = len(roots), np.zeros(covariances.shape)
    log_determinants = np.full(len(covariances), _log_gram_determinant(roots))
    for g, covariance in enumerate(covariances):
        own = varying
        if len(covariances) > 1 and len(varying):
            values, vectors = np.linalg.eigh(varying @ covariance @ varying.T)
            if values[0] > max(least * values[-1], NOISE):
                own = (vectors / np.sqrt(values)).T @ varying
                log_determinants[g] += np.log(values).sum()
            elif is_decided:
                covariance[:] = pooled
            else:
                raise SingularClassError(g)
        # A rotation changes no distance, and makes the factor a lower triangle.
        backwards = np.vstack([own, sharp])[:, ::-1]
        factors[g, len(live) - rank :] = np.flip(np.linalg.qr(backwards, "r"))
    floor = roots[len(axes) :]
    covariances = covariances + floor.T @ floor
    return Whitening(covariances, factors, log_determinants, rank, len(floor) > 0)


def _deciding_axes(
    correlation: Floats, axes: Floats, gaps: Floats, shares: Floats, least: float
) -> tuple[Floats, Floats]:
    """Return the directions off `axes` in which the means differ, and a spread for each."""
    gaps = np.sqrt(shares)[:, None] * gaps
    least = max(least, NOISE * np.square(gaps).sum())
    for _ in range(2):  # once leaves too much behind of gaps that are long
        gaps -= gaps @ axes.T @ axes
    _, between, deciding = np.linalg.svd(gaps, full_matrices=False)
    deciding, between = deciding[between**2 > least], between[between**2 > least]
    within = (deciding @ correlation * deciding).sum(axis=1)
    return deciding, np.sqrt(np.maximum(FLOOR * between[-1:] ** 2, within))


def _principal_axes(correlation: Floats, least: float) -> tuple[Floats, Floats]:
    """Return the eigenvectors, as rows, with eigenvalues above `least`, and their roots.

    A pivoted Cholesky factor comes first, so that few rows of many features cost little.
    """
    from scipy.linalg.lapack import dpstrf

    upper, pivots, rank, _ = dpstrf(correlation)
    root = np.triu(upper[:rank])[:, np.argsort(pivots)]
    _, spreads, axes = np.linalg.svd(root, full_matrices=False)
    return axes[spreads**2 > least], spreads[spreads**2 > least]


def _log_gram_determinant(rows: Floats) -> float:
    """Return log det(rows rows'). The largest columns go first, to spare the small ones."""
    order = np.argsort(-np.abs(rows).max(axis=0, initial=0))
    return float(2 * np.log(np.abs(np.diag(np.linalg.qr(rows.T[order], "r")))).sum())
