"""Each feature as the number of independent events at a steady rate."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse

from probclf._kernels.rows import Rows
from probclf._scorers import AdditiveScorer, Scorer
from probclf._scorers.limit import Log, order_of_zero
from probclf._scorers.linear import LinearScorer
from probclf._scorers.rates import LargeRateScorer
from probclf._scorers.weights import Unseen, Weights, require_dense, weights_from
from probclf._statistics.counts import Counts
from probclf._statistics.table import Table
from probclf._types import Floats
from probclf.families._counts import CountFamily
from probclf.families._dirichlet import draw_log_gamma, require_proper

_LARGE_RATE = 1e7  # up to here the linear form is good to 1e-8 of a nat


@dataclass(frozen=True, eq=False)
class Poisson(CountFamily):
    """P(x | c) = prod r_cj ** x_j * exp(-r_cj) / x_j!.

    The estimate is r_cj = (N_cj + alpha_j) / n_c. A class without rows counts as having
    one, of zeros.

    Parameters
    ----------
    alpha : float or array of shape (n_features,), default=1.0
        The count added to each feature of each class. 0 is maximum likelihood.

    Examples
    --------
    >>> Poisson(alpha=0.1)
    Poisson(alpha=0.1)
    """

    def compile(self, statistics: Counts) -> AdditiveScorer:
        """Return the scorer of these counts."""
        whole, table = super().compile(statistics), statistics.table
        n = exposure(table.class_count)
        if not (table.class_totals / _LARGE_RATE > n).any():
            return whole
        counts = scipy.sparse.csr_array(
            (table.values, table.columns, table.starts), (len(n), table.n_features)
        )
        is_large = table.values / _LARGE_RATE > n[table.class_of_pairs()]
        large = np.unique(table.columns[is_large])
        unseen = np.broadcast_to(self._alpha_of(large), len(large)) / n[:, None]
        rates = counts[:, large].toarray() / n[:, None] + unseen
        # A rate of 0 is a limit, which only the linear scorer takes.
        positive = rates.all(axis=0)
        large, rates, unseen = large[positive], rates[:, positive], unseen[:, positive]
        if not len(large):
            return whole
        others = replace(table, values=table.values * ~np.isin(table.columns, large))
        rest = super().compile(Counts.of_table(others))
        return LargeRateScorer(whole, rest, large, rates, unseen)

    def _log_probabilities(self, table: Table, log: Log) -> Weights:
        n = exposure(table.class_count)
        return weights_from(
            table,
            lambda count, c, j: log(count + self._alpha_of(j), n[c], 1),
            Unseen(class_term=log(1, n, 1), feature_term=log(self.alpha, 1, 1)),
        )

    def _scorer(self, table: Table, log: Log) -> LinearScorer:
        slope, n = self._log_probabilities(table, log), exposure(table.class_count)
        if log is order_of_zero:  # exp(-rate) never vanishes
            return LinearScorer(slope)
        with np.errstate(over="ignore"):
            most = (table.class_totals + self._total_alpha(table.n_features) + 1) / n
        if not most.max() < 1e308:
            raise ValueError(
                "the rates overflow float64: scale sample_weight up, or alpha down"
            )
        at_zero = weights_from(
            table,
            lambda count, c, j: (count + self._alpha_of(j)) / -n[c],
            Unseen(np.zeros(table.n_classes), feature_term=self.alpha, class_scale=-1 / n),
        )
        return LinearScorer(slope, at_zero)

    def log_constant(self, rows: Rows) -> Floats:
        """Return -log prod x_j! for each row."""
        from scipy.special import gammaln

        X = rows.tocsr()
        X.data = gammaln(X.data + 1)
        return -np.asarray(X.sum(axis=1))

    def log_marginal_likelihood(self, statistics: Counts) -> float:
        """Raise NotImplementedError: the prior has no finite mass."""
        raise NotImplementedError(
            "the prior of a Poisson rate, Gamma(alpha, 0), is improper and gives no"
            " marginal likelihood: compare models by leave_one_out"
        )

    def draw(self, statistics: Counts, rng: np.random.RandomState) -> Scorer:
        """Return the scorer of rates drawn from their Gamma(N + alpha, n) posteriors."""
        require_proper(self.alpha)
        table = statistics.table
        require_dense(table, copies=5)
        log_rate = draw_log_gamma(table.toarray() + self.alpha, rng)
        log_rate -= np.log(exposure(table.class_count))[:, None]
        return LinearScorer(log_rate, at_zero=-np.exp(log_rate))

    def describe(self, statistics: Counts, j: int) -> dict[Any, Floats]:
        """Return the rate of feature j in each class."""
        return {"rate": np.exp(self.log_probabilities(statistics)[:, j])}

    def sample(self, statistics: Counts, c: int, n: int, rng: np.random.Generator) -> Any:
        """Draw n rows of class c."""
        rates = self._probabilities_of(statistics, c)
        if rates.mean() > 1:
            return scipy.sparse.csr_array(rng.poisson(rates, (n, len(rates))))
        # The events of all the rows together are Poisson too, and fall on rows evenly.
        columns = np.repeat(np.arange(len(rates)), rng.poisson(n * rates))
        rows = rng.integers(n, size=len(columns))
        return scipy.sparse.csr_array(
            (np.ones_like(rows), (rows, columns)), (n, len(rates))
        )


def exposure(class_count: Floats) -> Floats:
    """Return the rows that each class's events are spread over: one, if it has none."""
    return np.where(class_count, class_count, 1)
