"""A Gaussian without one row: its scatter loses a term of rank one.

A conjugate prior's defaults follow the data, and a group is of any rank. Those cases are
left to refits from merged moments.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probclf._kernels.downdates import DiagonalDowndate, downdate_full
from probclf._kernels.rows import Rows, dense_rows
from probclf._posterior import map_blocks
from probclf._scorers import Scorer
from probclf._statistics.left_out import LeftOut
from probclf._statistics.moments import Moments
from probclf._types import Codes, Floats, Indices
from probclf.families._gaussian import Gaussian
from probclf.families._left_out.base import left_out_formula
from probclf.families._normals import FullNormals
from probclf.families._whitening import FLOOR, NOISE, SingularClassError

Downdate = Callable[[Rows, Codes, Floats, Floats, NDArray[np.uint8]], None]
"""(block, labels, weights, scores, marks of the delicate rows)"""


@left_out_formula.register
def _(family: Gaussian, moments: Moments, scorer: Scorer, left: LeftOut) -> Floats | None:
    if left.groups is not None or family.is_conjugate or moments.final:
        return None
    downdate = (_full if family.covariance == "full" else _diagonal)(family, moments)
    matters = moments.total > 0 if left.possible is None else left.possible
    if downdate is None or not moments.count[matters].all():
        return None
    n, k = left.rows.n_rows, moments.n_classes
    weights = np.ones(n) if left.weights is None else left.weights
    scores, delicate = np.empty((n, k)), np.zeros(n, np.uint8)
    width = max(k, moments.n_features // 4)
    map_blocks(downdate, left.rows, width, left.labels, weights, scores, delicate)
    delicate |= np.isnan(scores.sum(axis=1))
    if delicate.any():
        index = np.flatnonzero(delicate)
        if (again := _summarized_again(family, moments, left, weights, index)) is None:
            return None
        scores[index] = again
    return scores


def _diagonal(family: Gaussian, moments: Moments) -> Downdate | None:
    if family.ridge:
        return None
    belief, fitted = family._belief(moments), family._normals(moments).variances
    divisor = belief.divisor(family.estimate)
    kernel = DiagonalDowndate(moments, family, belief.scale, divisor, fitted, FLOOR, NOISE)
    return lambda block, *rest: kernel.score(block.toarray(), *rest)


def _full(family: Gaussian, moments: Moments) -> Downdate | None:
    normals, belief = family._normals(moments), family._belief(moments)
    assert isinstance(normals, FullNormals)
    if family.smoothing or normals.whitening.is_floored or not normals.rank:
        return None

    # S = kept * scale / divisor + (pulled * trace(scale) / divisor + ridge) I
    shrinkage, ridge = float(family.shrinkage), family.ridge
    kept = (1 - ridge) * (1 - shrinkage)
    pulled = (1 - ridge) * shrinkage / moments.n_features
    divisors = belief.divisor(family.estimate)[:, 0]
    bases = np.array([normals.factor(g).T for g in range(len(divisors))], order="C")
    identities = np.zeros((len(bases), normals.rank))
    for basis, identity in zip(bases, identities, strict=True):
        if shrinkage or ridge:
            identity[:], turn = np.linalg.eigh(basis.T @ basis)
            basis[:] = basis @ turn
    white_means = (normals.means - normals.centre) @ bases[0] if family.shared else None
    log_determinants = normals.whitening.log_determinants
    heights = -(normals.rank * np.log(2 * np.pi) + log_determinants) / 2

    def downdate(block: Rows, labels: Codes, w: Floats, out: Floats, delicate: Any) -> None:
        g, n = 0 * labels if family.shared else labels, moments.total[labels]
        deviations = block.toarray() - moments.mean[labels]
        delicate[:] = np.minimum(n, divisors[g]) - w <= 1e-4 * n
        w = np.where(delicate, 0, w)
        with np.errstate(divide="ignore", invalid="ignore"):
            growth, divisor = n / (n - w), divisors[g] - w
            lost = w * growth / divisor
            lengths = np.einsum("ij,ij->i", deviations, deviations)
            of_identity = -ridge * w / divisor - pulled * lost * lengths
            changes = [divisors[g] / divisor, of_identity, kept * lost, growth]
        if not family.shared:
            normals.scorer.score(block, out)
        downdate_full(
            deviations,
            labels,
            np.transpose(changes),
            bases,
            identities,
            white_means,
            out,
            delicate,
        )
        if not family.shared:
            out[np.arange(len(out)), labels] += heights[g]

    return downdate


def _summarized_again(
    family: Gaussian, moments: Moments, left: LeftOut, weights: Floats, index: Indices
) -> Floats | None:
    """Score a few rows by summing the others, if all of them are at hand."""
    k, labels = moments.n_classes, left.labels
    if len(index) ** 2 > 100 * len(labels) or not np.allclose(
        np.bincount(labels, weights, k), moments.total, rtol=1e-12, atol=0
    ):
        return None
    others = weights.copy()
    others[index] = 0
    bulk = family.summarize(left.rows, labels, k, others)
    X = np.vstack([left.rows.block(i, i + 1).toarray() for i in index.tolist()])
    few, scores = dense_rows(X, family.domain), np.empty((len(index), k))
    for i in range(len(index)):
        others = weights[index]
        others[i] = 0
        rest = bulk.merge(family.summarize(few, labels[index], k, others))
        try:
            family.compile(rest).score(few.block(i, i + 1), scores[i : i + 1])
        except SingularClassError:  # a refit will name the class
            return None
    return scores
