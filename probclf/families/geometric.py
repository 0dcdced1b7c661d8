"""Each feature as an event that, however often it has come, may come once more."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from probclf._scorers.limit import Log, order_of_zero
from probclf._scorers.linear import LinearScorer
from probclf._scorers.weights import Unseen, Weights, weights_from
from probclf._statistics.counts import Counts
from probclf._statistics.table import Table
from probclf._types import Floats
from probclf.families._counts import CountFamily


@dataclass(frozen=True, eq=False)
class Geometric(CountFamily):
    """P(x | c) = prod p_cj ** x_j * (1 - p_cj).

    A row goes on x_j times and stops once, so p_cj = (N_cj + alpha_j) / (N_cj + n_c +
    2 alpha_j).

    Parameters
    ----------
    alpha : float or array of shape (n_features,), default=1.0
        The count added both to going on and to stopping. 0 is maximum likelihood.

    Examples
    --------
    >>> Geometric(alpha=0.1)
    Geometric(alpha=0.1)
    """

    def _log_probabilities(self, table: Table, log: Log) -> Weights:
        return self._over(table, lambda more, stop: log_chance(more, stop, log))

    def _log_stop(self, table: Table, log: Log) -> Weights:
        return self._over(table, lambda more, stop: log_chance(stop, more, log))

    def _scorer(self, table: Table, log: Log) -> LinearScorer:
        return LinearScorer(self._log_probabilities(table, log), self._log_stop(table, log))

    def _over(self, table: Table, function: Callable[[Floats, Floats], Floats]) -> Weights:
        """Apply a function to the smoothed counts of going on and of stopping."""

        def formula(count: Floats, c: Any, j: Any) -> Floats:
            alpha = self._alpha_of(j)
            return function(count + alpha, table.class_count[c] + alpha)

        if np.ptp(self.alpha):  # an unseen pair's value then mixes its class and feature
            return weights_from(table, formula, None)
        unseen = formula(np.zeros(table.n_classes), slice(None), 0)
        return weights_from(table, formula, Unseen(unseen))

    def describe(self, statistics: Counts, j: int) -> dict[Any, Floats]:
        """Return p of feature j in each class."""
        return {"p": np.exp(self.log_probabilities(statistics)[:, j])}

    def sample(self, statistics: Counts, c: int, n: int, rng: np.random.Generator) -> Any:
        """Draw n rows of class c."""
        table = statistics.table.classes(c, c + 1)
        stop = np.exp(self._evaluate(lambda log: self._log_stop(table, log)))[0]
        # Choose the cells that are not 0. Having no memory, they then start afresh from 1.
        filled = rng.binomial(n, 1 - stop)
        columns = np.repeat(np.arange(len(stop)), filled)
        rows = [rng.choice(n, k, replace=False) for k in filled[filled > 0].tolist()]
        return scipy.sparse.csr_array(
            (rng.geometric(stop[columns]), (np.concatenate([columns[:0], *rows]), columns)),
            (n, len(stop)),
        )


def log_chance(part: Floats, rest: Floats, log: Log) -> Floats:
    """Return log(part / (part + rest)), or one piece of it."""
    if log is order_of_zero:
        return log(part, part + rest, 2)
    # Large counts put the share next to 1, and multiply its logarithm's last digits.
    with np.errstate(all="ignore"):
        precise = np.asarray(-np.log1p(np.divide(rest, part)))
    finite = np.isfinite(precise)
    return precise if finite.all() else np.where(finite, precise, log(part, part + rest, 2))
