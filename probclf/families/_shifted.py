"""The geometric family, for events that come at least so many times."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from probclf._kernels.rows import Rows
from probclf._scorers import AdditiveScorer
from probclf._scorers.limit import LimitScorer, Log, leading_term, order_of_zero
from probclf._scorers.stepped import SteppedScorer, Steps
from probclf._statistics.counts import Counts
from probclf._statistics.minima import Minima, ShiftedCounts, find_minima
from probclf._types import Codes, Domain, Floats
from probclf.families._base import Family
from probclf.families._geometric import Geometric, log_chance


@dataclass(frozen=True, eq=False)
class ShiftedGeometric(Family[ShiftedCounts]):
    """P(x_j | c) = (1 - e) * p ** (x_j - s) * (1 - p) from s on, and e / s below it.

    The shift s is the least count of feature j in class c, rounded down. With M the sum of
    x_j - s over the class, p = (M + alpha_j) / (M + n_c + 2 alpha_j). The mass left for
    smaller counts is e = alpha_j / (n_c + 2 alpha_j), or none where s is 0: there this is
    `Geometric`.

    Parameters
    ----------
    alpha : float or array of shape (n_features,), default=1.0
        The count added to both outcomes of each choice. 0 is maximum likelihood.

    Examples
    --------
    >>> ShiftedGeometric(alpha=0.1)
    ShiftedGeometric(alpha=0.1)
    """

    alpha: float | Floats = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "alpha", self.plain.alpha)

    @property
    def plain(self) -> Geometric:
        """The family without shifts."""
        return Geometric(self.alpha)

    @property
    def domain(self) -> Domain:
        """The values that it takes."""
        return "counts"

    def summarize(
        self, rows: Rows, labels: Codes, n_classes: int, weights: Floats | None
    ) -> ShiftedCounts:
        """Return the sums and the minima of a batch."""
        batch = rows, labels, n_classes, weights
        return ShiftedCounts(Counts.of_rows(*batch), find_minima(*batch))

    def check(self, statistics: ShiftedCounts) -> None:
        """Raise ValueError if alpha does not suit these statistics."""
        if not isinstance(statistics, ShiftedCounts):
            raise ValueError(
                "a shifted model needs the least counts, which were not kept of the rows"
                " seen so far: restore shifted=False, or fit anew"
            )
        self.plain.check(statistics.counts)

    def compile(self, statistics: ShiftedCounts) -> AdditiveScorer:
        """Return the plain family's scorer, corrected at the pairs that have a shift."""

        def scorer(log: Log) -> SteppedScorer:
            return SteppedScorer(
                self.plain._scorer(statistics.table, log),
                self.steps(statistics.minima, log),
                (statistics.n_classes, statistics.n_features),
            )

        if self.plain._is_smoothed:
            return scorer(leading_term)
        return LimitScorer(scorer(leading_term), scorer(order_of_zero))

    def log_probabilities(self, statistics: ShiftedCounts) -> Floats:
        """Return, densely, log p of each feature in each class."""
        minima, log_p = statistics.minima, self.plain.log_probabilities(statistics.counts)
        log_p[minima.classes, minima.columns] = self.plain._evaluate(
            lambda log: self.steps(minima, log).tail
        )
        return log_p

    def of_class(self, statistics: ShiftedCounts, c: int) -> tuple[Floats, Floats, Floats]:
        """Return s, e and log p of each feature in one class."""
        minima, table = statistics.minima, statistics.table.classes(c, c + 1)
        own, n = minima.classes == c, table.class_count[0]
        s, excess = np.zeros(table.n_features), table.toarray()[0]
        s[minima.columns[own]] = minima.least[own]
        excess[minima.columns[own]] = minima.excess[own]
        e = np.divide(self.alpha, n + 2 * self.alpha, np.zeros_like(s), where=s > 0)
        more, stop = excess + self.alpha, n + self.alpha
        return s, e, self.plain._evaluate(lambda log: log_chance(more, stop, log))

    def describe(self, statistics: ShiftedCounts, j: int) -> dict[Any, Floats]:
        """Return the shift and p of feature j in each class."""
        estimates = [self.of_class(statistics, c) for c in range(statistics.n_classes)]
        s, _, log_p = np.array(estimates)[:, :, j].T
        return {"shift": s, "p": np.exp(log_p)}

    def sample(
        self, statistics: ShiftedCounts, c: int, n: int, rng: np.random.Generator
    ) -> Any:
        """Draw n rows of class c."""
        s, e, log_p = self.of_class(statistics, c)
        columns = np.flatnonzero(s)
        least, shape = s[columns].astype(np.int64), (n, len(columns))
        values = np.where(
            rng.random(shape) < e[columns],
            rng.integers(least, size=shape),
            least + rng.geometric(-np.expm1(log_p[columns]), shape) - 1,
        )
        X = self.plain.sample(statistics.counts, c, n, rng)
        X.data[np.isin(X.indices, columns)] = 0
        arrays = values.ravel(), np.tile(columns, n), np.arange(n + 1) * len(columns)
        return X + scipy.sparse.csr_array(arrays, X.shape)

    def steps(self, minima: Minima, log: Log) -> Steps:
        """Return what turns the plain log mass into the shifted one, for each pair."""
        alpha, n = self.plain._alpha_of(minima.columns), minima.seen[minima.classes]
        s, more, stop = minima.least, minima.excess + alpha, n + alpha
        below = log_chance(alpha, stop, log) - log(s, 1, 1)
        at_least = log_chance(stop, alpha, log) + log_chance(stop, more, log)
        plain_more = more + n * s
        return Steps(
            minima.classes,
            minima.columns,
            at_zero=below - log_chance(stop, plain_more, log),
            least=s,
            slope=-log_chance(plain_more, stop, log),
            jump=at_least - below,
            tail=log_chance(more, stop, log),
        )
