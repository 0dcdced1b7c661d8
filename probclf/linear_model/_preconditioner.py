"""A cheap inverse of nearly the Hessian, which frees the search from the units of X.

It ignores how the classes pull on each other. Within a class it has the diagonal about the
class's mean or, once that has cost as much as they will, whole blocks of features x
features. Blocks take a few steps where correlated features make the diagonal take dozens.
"""

import numpy as np

from probclf._kernels.vectors import scale_deviations
from probclf._types import Floats
from probclf.linear_model._blocks import Blocks, reciprocal
from probclf.linear_model._objective import Objective, Parts
from probclf.linear_model._vectors import aligned, dot


class Preconditioner:
    """Turns a gradient into a step."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._blocks, self._diagonal = Blocks(objective), _Diagonal(objective)
        self._in_blocks = False

    def update(self, n_steps: int) -> None:
        """Follow the objective to its current point, which took so many steps."""
        # Without a penalty nothing bounds what the diagonal overlooks.
        pays = self._blocks.price <= n_steps + 8 or not self._objective.penalty
        self._in_blocks = self._blocks.affordable and pays
        (self._blocks if self._in_blocks else self._diagonal).update()

    def apply(self, gradient: Floats, factor: float, step: Floats) -> None:
        """Set `step` to `factor` times the approximate inverse times `gradient`."""
        given, out = self._objective.parts(gradient), self._objective.parts(step)
        k = self._objective.n_scores
        if self._in_blocks:
            self._blocks.solve(given.table, factor, out.table)
        else:
            self._diagonal.solve_table(given.table, factor, k, out.table)
            self._diagonal.solve_rare(given, factor, out)
        if k > 1:
            # One number added to every class changes no probability: keep their sum at 0.
            out.table[-1, :k] -= out.table[-1].sum() / k

    def energy(self, gradient: Floats, scratch: Floats) -> float:
        """Return about the inner product of a gradient with its step, without a pass."""
        given, table = self._objective.parts(gradient), self._objective.parts(scratch).table
        if self._in_blocks:
            self._blocks.solve(given.table, 1, table)
            return dot(table, gradient)
        self._diagonal.solve_table(
            given.table, 1, 1, table
        )  # centring would change nothing
        return dot(table, gradient) + self._diagonal.rare_energy(given.by_row)

    def confirms(self, left: float, gradient: Floats, wanted: float) -> bool:
        """Whether the search may stop, if its own steps suggest that so much is left."""
        if not self._blocks.affordable:
            return left <= 2 * wanted
        if left > wanted / 10:  # the steps of a smaller model are cheap
            return False
        table = self._objective.parts(gradient).table
        return self._in_blocks or self._diagonal.most_gain(table) <= 10 * wanted


class _Diagonal:
    """Each weight's own curvature, with the features measured from each class's mean."""

    def __init__(self, objective: Objective) -> None:
        self._objective = objective
        self._variances: Floats | None = None

    def update(self) -> None:
        objective, design = self._objective, self._objective.design
        sums, squares = both = aligned(2, design.rows.n_features + 1, objective.width)
        objective.passes.sum(
            lambda piece, span, into: piece.moments(
                objective.probabilities(piece, span), into[0], into[1]
            ),
            both,
        )
        mass = sums[-1].copy()
        self._per_mass = reciprocal(mass) * objective.fit_intercept
        self._mean = sums[:-1] * self._per_mass
        spread = np.maximum(squares[:-1] - self._mean * sums[:-1], 1e-6 * squares[:-1])
        if self._variances is None:
            self._variances = spread.sum(axis=1, keepdims=True) * reciprocal(mass.sum())
        # A feature whose rows are all certain has next to no curvature, until it moves.
        np.maximum(spread, self._variances * (1e-4 * mass), out=spread)
        # Most directions curve less than the diagonal says, and none less than the penalty.
        self._scale = reciprocal(spread / 2 + objective.penalty)
        if design.rare is not None:
            curvature = mass.sum() / objective.n_scores / objective.weights.sum()
            self._rare_scale = 1 / (objective.penalty + curvature * design.rare_square)
            # The rare columns' mean in a class is this combination of the rows.
            self._shares = objective.curvatures()
            self._shares *= self._per_mass

    def solve_table(self, given: Floats, factor: float, k: int, out: Floats) -> None:
        """Solve for the table, and centre the first k scores of each feature."""
        out[-1] = factor * self._per_mass * given[-1]
        scale_deviations(
            given, self._mean, given[-1], self._scale, factor, k, out[:-1], out[-1]
        )

    def solve_rare(self, given: Parts, factor: float, out: Parts) -> None:
        """Solve for the rare columns, after the table."""
        if self._objective.design.rare is None:
            return
        k, total = self._objective.n_scores, given.table[-1]
        factor *= self._rare_scale
        scale_deviations(
            given.by_row, self._shares, total, None, factor, k, out.coefficients, None
        )
        self._objective.spread(out.coefficients, out.by_row)
        out.table[-1] -= np.einsum("ic,ic->c", self._shares, out.by_row)

    def rare_energy(self, by_row: Floats) -> float:
        """Take the rows' rare parts to be at right angles to each other."""
        if (lengths := self._objective.design.rare_lengths) is None:
            return 0.0
        return float(self._rare_scale) * dot(np.einsum("ic,ic->i", by_row, by_row), lengths)

    def most_gain(self, given: Floats) -> float:
        """Bound what is left: but for the intercepts, no curvature is below the penalty."""
        centred = given[:-1] - self._mean * given[-1]
        intercepts = dot(given[-1] ** 2, self._per_mass)
        return (dot(centred, centred) / self._objective.penalty + intercepts) / 2
