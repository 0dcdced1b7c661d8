"""A row as independent features that are present or absent."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from probclf._scorers import Scorer
from probclf._scorers.limit import Log
from probclf._scorers.linear import LinearScorer
from probclf._scorers.weights import Weights, require_dense
from probclf._statistics.counts import Counts
from probclf._statistics.table import Table
from probclf._types import Domain, Floats
from probclf._validation.arguments import check_amount
from probclf.families._counts import CountFamily
from probclf.families._dirichlet import draw_log_gamma, log_rising, require_proper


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
            return function(count + alpha, _absences(table.class_count[c], count) + alpha)

        return self._by_class(table, formula)

    def log_marginal_likelihood(self, statistics: Counts) -> float:
        """Return the log probability of the rows seen, under a Beta(alpha, alpha) prior."""
        require_proper(self.alpha)
        table = statistics.table
        # First as if no feature were ever present, and then the pairs that were.
        alpha, times = np.unique(np.full(table.n_features, self.alpha), return_counts=True)
        n = table.class_count[:, None]
        total = ((log_rising(alpha, n) - log_rising(2 * alpha, n)) * times).sum()
        alpha, n = self._alpha_of(table.columns), table.class_count[table.class_of_pairs()]
        seen = log_rising(alpha, table.values) + log_rising(
            alpha, _absences(n, table.values)
        )
        return float(total + (seen - log_rising(alpha, n)).sum())

    def draw(self, statistics: Counts, rng: np.random.RandomState) -> Scorer:
        """Return the scorer of probabilities drawn from their Beta posteriors."""
        require_proper(self.alpha)
        table = statistics.table
        require_dense(table, copies=6)
        counts = table.toarray()
        present = draw_log_gamma(counts + self.alpha, rng)
        absent = draw_log_gamma(
            _absences(table.class_count[:, None], counts) + self.alpha, rng
        )
        return LinearScorer(present - absent, at_zero=-np.logaddexp(0, present - absent))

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


def _absences(n_rows: Floats, presences: Floats) -> Floats:
    """Return their difference, which only a forged file could make negative."""
    return np.maximum(n_rows - presences, 0)
