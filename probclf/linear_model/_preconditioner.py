"""A cheap inverse of nearly the Hessian, which frees the optimiser from the units of X.

It ignores how the classes pull on each other. Within a class it has the whole block of
features x features where those are few, and otherwise its diagonal about the class's mean.
"""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from probclf import _threads
from probclf._kernels.logistic import Piece, dot
from probclf._types import Floats
from probclf.linear_model._objective import Objective
from probclf.linear_model._passes import aligned

_JITTER = 1e-11  # of the diagonal: enough to invert the block of collinear columns
_TRIFLE = 1 << 25  # multiply-adds: a few milliseconds


class Preconditioner:
    """Turns a gradient into a step."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        rows, k = objective.design.rows, objective.n_scores
        self._size = size = rows.n_features + 1
        self._n_sampled = max(10 * size, 4096 // k)
        self._whole = Piece(rows, objective.design.pending_centre)
        # Blocks take a few steps where the diagonal takes dozens.
        cost = size**2 * (
            k * min(self._n_sampled, rows.n_rows) + k * size + rows.n_rows / 8
        )
        one_pass = rows.size * (objective.width + 8) * (4 if rows.is_sparse else 1)
        self._blocks = objective.design.rare is None and cost < max(
            16 * _TRIFLE, 30 * one_pass
        )
        self.lifetime = 0 if self._blocks else 4
        """The products with the Hessian after which an update is worth its cost."""
        self._solve: Callable[[Floats, Floats], None]
        self._rare_step = 0.0
        self._variances: Floats | None = None

    def update(self) -> None:
        """Follow the objective to its current point."""
        self._solve = self._by_blocks() if self._blocks else self._by_diagonal()

    def most_gain(self, gradient: Floats, step: Floats) -> float:
        """Return a bound on all that is left to gain, if one is cheap. `step` is applied.

        No curvature is below the penalty's, once the intercepts are set apart.
        """
        objective = self._objective
        if self._blocks or not objective.penalty:
            return math.inf
        given, out = objective.parts(gradient), objective.parts(step)
        centred = (given.table - self._mean * given.table[-1])[:-1].ravel()
        rare = dot(given.by_row.ravel(), out.by_row.ravel()) / self._rare_step
        intercepts = given.table[-1] ** 2 @ reciprocal(self._mass)
        return float((dot(centred, centred) + rare) / objective.penalty + intercepts) / 2

    def apply(self, gradient: Floats, step: Floats) -> None:
        """Set `step` to the approximate inverse of the Hessian times `gradient`."""
        objective, k = self._objective, self._objective.n_scores
        given, out = objective.parts(gradient), objective.parts(step)
        self._solve(given.table, out.table)
        if k > 1:
            # One weight added to every class changes no probability: keep their sum at 0.
            out.table[:, :k] -= np.einsum("jc->j", out.table)[:, None] / k
        np.multiply(given.by_row, self._rare_step, out=out.coefficients)
        objective.spread(out.coefficients, out.by_row)

    def _by_diagonal(self) -> Callable[[Floats, Floats], None]:
        objective = self._objective
        sums, squares = moments(objective)
        mass = sums[-1]
        mean = sums * reciprocal(mass) * objective.fit_intercept
        mean[-1] = 0
        self._mean, self._mass = mean, mass
        spread = np.maximum(squares - mean * sums, 1e-6 * squares)
        if self._variances is None:
            self._variances = (spread.sum(axis=1) * reciprocal(mass.sum(keepdims=True)))[
                :, None
            ]
        # A feature whose rows are all certain has next to no curvature, until it moves.
        np.maximum(spread, self._variances * (1e-4 * mass), out=spread)
        # Most directions curve less than the diagonal says, and none less than the penalty.
        scale = spread / 2 + objective.penalty
        scale[-1] = mass * objective.fit_intercept
        scale = reciprocal(scale)
        scale[:, objective.n_scores :] = 0
        curvature = mass.sum() / objective.n_scores / objective.weights.sum()
        rare = objective.penalty + curvature * objective.design.rare_square
        self._rare_step = 1 / rare if rare else 0.0

        def solve(gradient: Floats, step: Floats) -> None:
            np.multiply(mean, gradient[-1], out=step)
            np.subtract(gradient, step, out=step)
            step *= scale
            step[-1] -= np.einsum("jc,jc->c", mean, step)

        return solve

    def _by_blocks(self) -> Callable[[Floats, Floats], None]:
        objective, k = self._objective, self._objective.n_scores
        n_rows = len(objective.weights)
        exact = n_rows <= self._n_sampled or n_rows * k * self._size**2 < _TRIFLE
        blocks = self._exact_blocks() if exact else self._sampled_blocks()
        features = np.arange(self._size - 1)
        blocks[:, features, features] += objective.penalty
        if not objective.fit_intercept:
            blocks[:, -1] = blocks[:, :, -1] = 0
        inverses = invert(blocks)

        def solve(gradient: Floats, step: Floats) -> None:
            by_class = np.ascontiguousarray(gradient.T[:k])
            step[:, :k] = np.einsum("cij,cj->ic", inverses, by_class)

        return solve

    def _exact_blocks(self) -> Floats:
        objective = self._objective
        p = np.vstack(objective.passes.map(objective.probabilities))[
            :, : objective.n_scores
        ]
        X = self._whole.take(np.arange(len(p)))
        curvatures = objective.weights * p.T * (1 - p.T)
        curvatures += 1e-12 * objective.weights * curvatures.max()  # for certain rows
        return np.array([gram(X, curvature) for curvature in curvatures])

    def _sampled_blocks(self) -> Floats:
        """Estimate each block from the rows that weigh most in it, however many there are.

        What the sample misses, such as a rare category, is filled in from all the rows.
        """
        objective, k = self._objective, self._objective.n_scores
        n = self._n_sampled // len(objective.passes.pieces) + 1

        def sample(piece: Piece, span: slice) -> tuple[Floats, Floats]:
            chosen, share = piece.sample(objective.probabilities(piece, span), k, n)
            return chosen + span.start, np.repeat(share[:, None], n, axis=1)

        chosen, shares = map(np.hstack, zip(*objective.passes.map(sample), strict=True))
        filling = self._mean_square * self._size / self._n_sampled

        def block(c: int) -> Floats:
            sampled = gram(self._whole.take(chosen[c]), shares[c])
            return sampled + float(shares[c].sum()) * filling

        parallel = k * self._n_sampled * self._size**2 > _TRIFLE
        return np.array(_threads.run(block, range(k), parallel=parallel))

    @cached_property
    def _mean_square(self) -> Floats:
        weights, step = self._objective.weights, (1 << 17) // self._size + 256

        def add(piece: Piece, span: slice, sums: Floats) -> None:
            rows = np.arange(span.stop - span.start)
            for block in np.split(rows, rows[step::step]):
                sums += gram(piece.take(block), weights[span][block])

        total = np.zeros((self._size, self._size))
        self._objective.passes.sum(add, total)
        return total / float(weights.sum())


def moments(objective: Objective) -> Floats:
    """Return two tables: the sums of x and of x ** 2, weighted by each row's curvature."""
    sums = aligned(2, objective.design.rows.n_features + 1, objective.width)
    objective.passes.sum(
        lambda piece, span, into: piece.moments(
            objective.probabilities(piece, span), into[0], into[1]
        ),
        sums,
    )
    return sums


def gram(X: Floats, weights: Floats) -> Floats:
    """Return X.T @ diag(weights) @ X."""
    scaled = X * np.sqrt(weights)[:, None]
    return scaled.T @ scaled


def invert(matrices: Floats) -> Floats:
    """Invert positive semi-definite matrices in any units. A row of zeros stays one."""
    correlation, scale = standardise(matrices)
    return np.asarray(np.linalg.inv(correlation) * scale[..., None] * scale[..., None, :])


def standardise(matrices: Floats) -> tuple[Floats, Floats]:
    """Scale rows and columns to a diagonal of just over 1. Returns the scales too."""
    scale = np.sqrt(reciprocal(np.einsum("...ii->...i", matrices)))
    correlation = matrices * scale[..., None] * scale[..., None, :]
    np.einsum("...ii->...i", correlation)[:] = 1 + _JITTER
    return correlation, scale


def reciprocal(x: Floats) -> Floats:
    """Return 1 / x, or 0 where there is no curvature to divide by."""
    return np.divide(1, x, out=np.zeros_like(x), where=x > 1e-290)
