"""A row as independent features that are present or absent."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from probclf._scorers.limit import Log
from probclf._scorers.linear import LinearScorer
from probclf._scorers.weights import Unseen, Weights, weights_from
from probclf._statistics.counts import Counts
from probclf._statistics.table import Table
from probclf._types import Domain, Floats
from probclf._validation.arguments import check_amount
from probclf.families._counts import CountFamily


@dataclass(frozen=True, eq=False)
class Bernoulli(CountFamily):
    """P(x | c) = prod p_cj ** x_j * (1 - p_cj) ** (1 - x_j).

    The estimate is p_cj = (N_cj + alpha_j) / (n_c + 2 alpha_j).

    Parameters
    ----------
    alpha : float or array of shape (n_features,), default=1.0
        The count added to both outcomes of each feature. 0 is maximum likelihood.
    binarize : float or None, default=0.0
        A value above this is present. With None, every value must be 0 or 1.

    Examples
    --------
    >>> Bernoulli(binarize=0.5)
    Bernoulli(alpha=1.0, binarize=0.5)
    """

    binarize: float | None = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.binarize is not None:
            object.__setattr__(self, "binarize", check_amount(self.binarize, "binarize"))

    @property
    def domain(self) -> Domain:
        """The values that it takes."""
        return "binary" if self.binarize is None else self.binarize

    def _scorer(self, table: Table, log: Log) -> LinearScorer:
        return LinearScorer(
            slope=self._over(table, lambda present, absent: log(present, absent, 1)),
            at_zero=self._over(
                table, lambda present, absent: log(absent, present + absent, 2)
            ),
        )

    def _log_probabilities(self, table: Table, log: Log) -> Weights:
        return self._over(table, lambda present, absent: log(present, present + absent, 2))

    def _over(self, table: Table, function: Callable[[Floats, Floats], Floats]) -> Weights:
        """Apply a function to the smoothed counts of presence and absence."""

        def formula(count: Floats, c: Any, j: Any) -> Floats:
            # Absences come from the counts: 1 - p would lose them when p is near 1.
            alpha = self._alpha_of(j)
            return function(count + alpha, table.class_count[c] - count + alpha)

        if np.ptp(self.alpha):  # an unseen pair's value then mixes its class and feature
            return weights_from(table, formula, None)
        unseen = formula(np.zeros(table.n_classes), slice(None), 0)
        return weights_from(table, formula, Unseen(unseen))

    def sample(self, statistics: Counts, c: int, n: int, rng: np.random.Generator) -> Any:
        """Draw n rows of class c, with 1 where a feature is present."""
        p = self._probabilities_of(statistics, c)
        step = (1 << 20) // len(p) + 1
        blocks = [
            scipy.sparse.csr_array(
                rng.random((min(step, n - start), len(p))) < p, dtype=int
            )
            for start in range(0, n, step)
        ]
        return scipy.sparse.vstack(blocks)
