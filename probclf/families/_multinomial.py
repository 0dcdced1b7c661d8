"""A document as a bag of independent draws from its class's vocabulary."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from probclf._kernels.rows import Rows
from probclf._scorers import Scorer
from probclf._scorers.limit import Log
from probclf._scorers.linear import LinearScorer
from probclf._scorers.weights import Unseen, Weights, require_dense, weights_from
from probclf._statistics.counts import Counts
from probclf._statistics.table import Table
from probclf._types import Floats, Indices
from probclf.families._counts import CountFamily
from probclf.families._dirichlet import draw_log_gamma, log_rising, require_proper


@dataclass(frozen=True, eq=False)
class Multinomial(CountFamily):
    """P(x | c) = L! / prod x_j! * prod p_cj ** x_j, for a document of length L.

    The estimate is p_cj = (N_cj + alpha_j) / (N_c + sum alpha).

    Parameters
    ----------
    alpha : float or array of shape (n_features,), default=1.0
        The count added to each feature of each class. 0 is maximum likelihood.

    Examples
    --------
    >>> Multinomial(alpha=0.1)
    Multinomial(alpha=0.1)
    """

    def _log_probabilities(self, table: Table, log: Log) -> Weights:
        d = table.n_features
        total = table.class_totals + self._total_alpha(d)
        return weights_from(
            table,
            lambda count, c, j: log(count + self._alpha_of(j), total[c], d),
            Unseen(class_term=log(1, total, d), feature_term=log(self.alpha, 1, 1)),
        )

    def log_constant(self, rows: Rows) -> Floats:
        """Return the log of the number of orderings of each document."""
        from scipy.special import gammaln

        X = rows.tocsr()
        lengths = X.sum(axis=1)
        X.data = gammaln(X.data + 1)
        return np.asarray(gammaln(lengths + 1) - X.sum(axis=1))

    def log_marginal_likelihood(self, statistics: Counts) -> float:
        """Return the log probability of the words seen, in their order."""
        require_proper(self.alpha)
        table = statistics.table
        words = log_rising(self._alpha_of(table.columns), table.values)
        lengths = log_rising(self._total_alpha(table.n_features), table.class_totals)
        return float(words.sum() - lengths.sum())

    def draw(self, statistics: Counts, rng: np.random.RandomState) -> Scorer:
        """Return the scorer of probabilities drawn from their Dirichlet posterior."""
        from scipy.special import log_softmax

        require_proper(self.alpha)
        require_dense(statistics.table, copies=4)
        logs = draw_log_gamma(statistics.table.toarray() + self.alpha, rng)
        return LinearScorer(log_softmax(logs, axis=1))

    def sample(
        self,
        statistics: Counts,
        c: int,
        n: int,
        rng: np.random.Generator,
        length: int | None = None,
    ) -> Any:
        """Draw n documents of class c: of one length, or Poisson around its mean."""
        lengths = document_lengths(statistics.table, c, n, rng, length)
        p = self._probabilities_of(statistics, c)
        if lengths.mean() > len(p):
            return scipy.sparse.csr_array(rng.multinomial(lengths, p / p.sum()))
        words = rng.choice(len(p), lengths.sum(), p=p / p.sum())
        documents = np.repeat(np.arange(n), lengths)
        return scipy.sparse.csr_array(
            (np.ones_like(words), (documents, words)), (n, len(p))
        )


def document_lengths(
    table: Table, c: int, n: int, rng: np.random.Generator, length: int | None
) -> Indices:
    """Return n times `length` or, without one, Poisson draws around class c's mean."""
    like = c if table.class_count[c] else slice(None)
    mean = table.class_totals[like].sum() / table.class_count[like].sum()
    return rng.poisson(mean, n) if length is None else np.full(n, length)
