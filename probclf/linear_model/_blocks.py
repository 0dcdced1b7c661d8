"""Each class's block of the Hessian, features x features, and its inverse."""

from functools import cached_property

import numpy as np

from probclf import _threads
from probclf._kernels.logistic import Piece
from probclf._statistics.moments import diagonals
from probclf._types import Floats
from probclf.linear_model._objective import Objective

_JITTER = 1e-11  # of the diagonal: enough to invert the block of collinear columns


class Blocks:
    """The inverse of the Hessian, if the classes did not pull on each other."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        rows, k = objective.design.rows, objective.n_scores
        self._size = size = rows.n_features + 1
        self._n_sampled = max(10 * size, 2048 // k)
        self._whole = Piece(rows, objective.design.pending_centre)
        self._exact = rows.n_rows <= 2 * self._n_sampled

        # Rough times, in nanoseconds. They ignore the instruction set, as the result must.
        width = 1 if k == 1 else k + 4
        per_value = (8 + width) / (5 if rows.is_sparse else 16)
        step = 1e5 + rows.n_rows * (10 + width) + rows.size * per_value
        per_row = 20 + 2 * size + size**2 / 40
        n_rows = rows.n_rows if self._exact else self._n_sampled
        update = k * (n_rows * per_row + 20 * size**2 + size**3 / 12)
        whole = 4 * update + (0 if self._exact else rows.n_rows * per_row)
        self._parallel = update > 2e6
        self.price = whole / step
        """How many steps could be taken in the time that a search spends on blocks."""
        self.affordable = objective.design.rare is None and (
            self.price < 100 or whole < 3e8
        )

    def update(self) -> None:
        """Follow the objective to its current point."""
        blocks = self._exact_blocks() if self._exact else self._sampled_blocks()
        diagonals(blocks)[:, :-1] += self._objective.penalty
        if not self._objective.fit_intercept:
            blocks[:, -1] = blocks[:, :, -1] = 0
        correlation, scale = standardise(blocks)
        self._inverses = np.linalg.inv(correlation) * scale[..., None] * scale[:, None]

    def solve(self, given: Floats, factor: float, out: Floats) -> None:
        """Set the table `out` to `factor` times the inverse times the table `given`."""
        k = self._objective.n_scores
        by_class = np.einsum("cij,cj->ci", self._inverses, factor * given.T[:k].copy())
        out[:, :k] = (by_class - by_class.sum(axis=0) / k if k > 1 else by_class).T

    def _exact_blocks(self) -> Floats:
        objective = self._objective
        curvatures = objective.curvatures().T[: objective.n_scores]
        curvatures += 1e-12 * objective.weights * curvatures.max()  # for certain rows
        X = self._whole.take(np.arange(len(objective.weights)))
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

        return np.array(_threads.run(block, range(k), parallel=self._parallel))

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


def gram(X: Floats, weights: Floats) -> Floats:
    """Return X.T @ diag(weights) @ X."""
    scaled = X * np.sqrt(weights)[:, None]
    return scaled.T @ scaled


def standardise(matrices: Floats) -> tuple[Floats, Floats]:
    """Scale rows and columns to a diagonal of just over 1. Returns the scales too."""
    scale = np.sqrt(reciprocal(diagonals(matrices)))
    correlation = matrices * scale[..., None] * scale[..., None, :]
    diagonals(correlation)[:] = 1 + _JITTER
    return correlation, scale


def reciprocal(x: Floats) -> Floats:
    """Return 1 / x, or 0 where there is no curvature to divide by."""
    return np.divide(1, x, out=np.zeros_like(x), where=x > 1e-290)
