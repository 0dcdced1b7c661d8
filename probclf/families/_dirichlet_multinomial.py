"""A document as draws from a vocabulary whose probabilities are themselves uncertain."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from probclf._kernels.rows import Rows
from probclf._scorers import AdditiveScorer, Scorer
from probclf._scorers.compound import CompoundScorer
from probclf._scorers.limit import Log
from probclf._scorers.weights import Weights
from probclf._statistics.counts import Counts
from probclf._statistics.table import Table
from probclf._types import Floats
from probclf.families._counts import CountFamily
from probclf.families._multinomial import Multinomial, document_lengths


@dataclass(frozen=True, eq=False)
class DirichletMultinomial(CountFamily):
    """The multinomial's posterior predictive: its probabilities are integrated out.

    With a_j = N_cj + alpha_j, their sum A, and a^(x) = a (a + 1) ... (a + x - 1),
    P(x | c) = L! / prod x_j! * prod a_j^(x_j) / A^(L), for a document of length L.

    Parameters
    ----------
    alpha : float or array of shape (n_features,), default=1.0
        The parameters of the Dirichlet prior. They must be positive.

    Examples
    --------
    >>> DirichletMultinomial(alpha=0.1)
    DirichletMultinomial(alpha=0.1)
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self._is_smoothed:
            raise ValueError("the predictive needs a proper prior: use a positive alpha")

    def compile(self, statistics: Counts) -> AdditiveScorer:
        """Return the scorer of these counts."""
        return CompoundScorer(self._mean.compile(statistics), statistics.table, self.alpha)

    def log_constant(self, rows: Rows) -> Floats:
        """Return the log of the number of orderings of each document."""
        return self._mean.log_constant(rows)

    def log_marginal_likelihood(self, statistics: Counts) -> float:
        """Return the log probability of the words seen, in their order."""
        return self._mean.log_marginal_likelihood(statistics)

    def draw(self, statistics: Counts, rng: np.random.RandomState) -> Scorer:
        """Return the scorer of probabilities drawn from their posterior."""
        return self._mean.draw(statistics, rng)

    def sample(
        self,
        statistics: Counts,
        c: int,
        n: int,
        rng: np.random.Generator,
        length: int | None = None,
    ) -> Any:
        """Draw n documents of class c, each with probabilities of its own."""
        lengths = document_lengths(statistics.table, c, n, rng, length)
        posterior = statistics.table.classes(c, c + 1).toarray()[0] + self.alpha
        step = (1 << 20) // len(posterior) + 1
        blocks = [
            scipy.sparse.csr_array(
                rng.multinomial(some, rng.dirichlet(posterior, len(some)))
            )
            for some in np.split(lengths, range(step, n, step))
        ]
        return scipy.sparse.vstack(blocks)

    @property
    def _mean(self) -> Multinomial:
        return Multinomial(self.alpha)

    def _log_probabilities(self, table: Table, log: Log) -> Weights:
        return self._mean._log_probabilities(table, log)
