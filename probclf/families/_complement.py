"""Scoring a class by how badly all the other classes explain a document."""

from dataclasses import dataclass

import numpy as np

from probclf._scorers import AdditiveScorer
from probclf._scorers.limit import Log, leading_term, log_ratio, order_of_zero
from probclf._scorers.linear import LinearScorer
from probclf._scorers.weights import Unseen, Weights, require_dense, weights_from
from probclf._statistics.counts import Counts
from probclf._statistics.table import Table
from probclf._types import Floats
from probclf._validation.arguments import check_flag
from probclf.families._counts import CountFamily
from probclf.families._multinomial import Multinomial


@dataclass(frozen=True, eq=False)
class Complement(CountFamily):
    """score(x, c) = -sum x_j log q_cj, where q_c is the multinomial of all classes but c.

    The method of Rennie, Shih, Teevan and Karger (2003). Its scores are no likelihoods.

    Parameters
    ----------
    alpha : float or array of shape (n_features,), default=1.0
        The count added to each feature of each complement. 0 is maximum likelihood.
    norm : bool, default=False
        Scale the weights of each class to sum to 1.

    Examples
    --------
    >>> Complement(norm=True)
    Complement(alpha=1.0, norm=True)
    """

    norm: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_flag(self.norm, "norm")

    def compile(self, statistics: Counts) -> AdditiveScorer:
        """Return the scorer of these counts."""
        if self.norm:
            return LinearScorer(self._normalised(statistics.table))
        return super().compile(statistics)

    def log_probabilities(self, statistics: Counts) -> Floats:
        """Return, densely, the weight of each feature in each class."""
        if self.norm:
            return np.asarray(self._normalised(statistics.table))
        return super().log_probabilities(statistics)

    def generative(self) -> Multinomial:
        """Return the multinomial of the same counts."""
        return Multinomial(self.alpha)

    def _log_probabilities(
        self, table: Table, log: Log, scale: Floats | None = None
    ) -> Weights:
        d, overall = table.n_features, table.feature_totals
        total = _sum_of_others(table.class_totals) + self._total_alpha(d)
        factor = -np.ones(table.n_classes) if scale is None else -scale
        return weights_from(
            table,
            lambda count, c, j: (
                factor[c] * log(overall[j] - count + self._alpha_of(j), total[c], d)
            ),
            Unseen(factor * log(1, total, d), log(overall + self.alpha, 1, 1), factor),
        )

    def _normalised(self, table: Table) -> Weights:
        if table.n_features == 1:
            return np.ones((table.n_classes, 1))
        if self._is_smoothed:
            sums = self._log_probabilities(table, log_ratio).sum(axis=1)
            return self._log_probabilities(table, log_ratio, 1 / sums)
        # In the limit, the infinite weights of a class share its whole sum.
        require_dense(table, copies=4)
        leading = np.asarray(self._log_probabilities(table, leading_term))
        infinite = -np.asarray(self._log_probabilities(table, order_of_zero))
        weights = np.where(infinite.any(axis=1, keepdims=True), infinite, leading)
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _sum_of_others(totals: Floats) -> Floats:
    """Sum all but each element in turn. Subtracting would lose them beside a giant."""
    padded = np.concatenate([[0], totals, [0]])
    return np.asarray(padded.cumsum()[:-2] + padded[::-1].cumsum()[::-1][2:])
