"""Features that each take one of a few values."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from probclf._kernels.rows import Rows
from probclf._scorers import AdditiveScorer
from probclf._scorers.limit import (
    LimitScorer,
    Log,
    leading_term,
    log_ratio,
    order_of_zero,
    resolve,
)
from probclf._scorers.lookup import LookupScorer
from probclf._statistics.levels import LevelCounts
from probclf._types import Codes, Domain, Floats, Indices
from probclf._validation.arguments import check_amount
from probclf.families._base import Family
from probclf.families._dirichlet import log_rising, require_proper


@dataclass(frozen=True, eq=False)
class Categorical(Family[LevelCounts]):
    """P(x | c) = prod p_cj(x_j), over the features that are not missing.

    The estimate is p_cj(v) = (N_cjv + alpha) / (N_cj + V_j alpha), for V_j categories.

    Parameters
    ----------
    alpha : float, default=1.0
        The count added to each category in each class. 0 is maximum likelihood.
    equivalent_sample_size : float, optional
        In place of `alpha`: the sum of a feature's added counts, shared evenly.

    Examples
    --------
    >>> Categorical(equivalent_sample_size=4).equivalent_sample_size
    4.0
    """

    alpha: float = 1.0
    equivalent_sample_size: float | None = None
    n_categories: Indices | None = field(default=None, repr=False, kw_only=True)
    """An estimator sets it. Feature j has the codes below n_categories[j]."""
    n_fixed: Indices | None = field(default=None, repr=False, kw_only=True)
    """How many first codes are categories even if leave-one-out empties them."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "alpha", check_amount(self.alpha, "alpha", 1e290))
        if (size := self.equivalent_sample_size) is not None:
            size = check_amount(size, "equivalent_sample_size", 1e290)
            object.__setattr__(self, "equivalent_sample_size", size)
            if self.alpha != 1:
                raise ValueError("give alpha or equivalent_sample_size, and not both")
        for name in ("n_categories", "n_fixed"):
            if getattr(self, name) is not None:
                sizes = np.asarray(getattr(self, name))
                if sizes.ndim != 1 or sizes.dtype.kind not in "iu" or sizes.min() < 0:
                    raise ValueError(f"{name} must hold a whole number for each feature")
                object.__setattr__(self, name, sizes.astype(np.int64))

    @property
    def domain(self) -> Domain:
        """The values that it takes."""
        return "gaps"

    def summarize(
        self, rows: Rows, labels: Codes, n_classes: int, weights: Floats | None
    ) -> LevelCounts:
        """Count the codes of a batch."""
        if self.n_categories is None:
            raise ValueError("Categorical needs n_categories before it can count")
        return LevelCounts.of_rows(rows, self.n_categories, labels, n_classes, weights)

    def check(self, statistics: LevelCounts) -> None:
        """Refuse statistics of another kind or width."""
        shape = np.shape(self.n_categories)  # type: ignore[arg-type]
        if not (isinstance(statistics, LevelCounts) and shape == (statistics.n_features,)):
            raise ValueError("Categorical needs the counts of each feature's categories")

    def compile(self, statistics: LevelCounts) -> AdditiveScorer:
        """Return the scorer of these counts."""

        def probabilities() -> Floats:
            return np.exp(self.log_probabilities(statistics))

        def scorer(log: Log) -> LookupScorer:
            table = self._table(statistics, log)
            return LookupScorer(table, statistics.starts, probabilities)

        if self.added_counts(statistics.sizes).all():
            return scorer(log_ratio)
        return LimitScorer(scorer(leading_term), scorer(order_of_zero))

    def log_probabilities(self, statistics: LevelCounts) -> Floats:
        """Return classes x categories, with those of all features side by side."""
        if self.added_counts(statistics.sizes).all():
            return self._table(statistics, log_ratio)
        return resolve(
            self._table(statistics, leading_term), self._table(statistics, order_of_zero)
        )

    def added_counts(self, sizes: Any) -> Floats:
        """Return the count added to each category of features that have so many."""
        if self.equivalent_sample_size is None:
            return np.full(np.shape(sizes), self.alpha)
        return np.asarray(self.equivalent_sample_size / np.maximum(sizes, 1))

    def log_marginal_likelihood(self, statistics: LevelCounts) -> float:
        """Return the log Dirichlet-multinomial mass of the cells seen, in their order."""
        added, sizes = self._prior(statistics), statistics.sizes
        whole = (self.added_counts(sizes) * sizes)[sizes > 0]
        cells = log_rising(added, statistics.counts)
        lengths = log_rising(whole, statistics.totals(statistics.counts))
        return float(cells.sum() - lengths.sum())

    def draw(self, statistics: LevelCounts, rng: np.random.RandomState) -> AdditiveScorer:
        """Draw each feature's probabilities from their Dirichlet posterior."""
        draws = rng.standard_gamma(statistics.counts + self._prior(statistics))
        drawn = replace(statistics, counts=draws)
        return replace(self, alpha=0, equivalent_sample_size=None).compile(drawn)

    def describe(self, statistics: LevelCounts, j: int) -> dict[Any, Floats]:
        """Return the probability of each code of feature j."""
        table = statistics.split(self.log_probabilities(statistics))[j]
        return dict(enumerate(np.exp(table).T))

    def sample(
        self, statistics: LevelCounts, c: int, n: int, rng: np.random.Generator
    ) -> Any:
        """Draw n rows of codes of class c."""
        tables = statistics.split(np.exp(self.log_probabilities(statistics)[[c]]))
        return np.column_stack(
            [
                rng.choice(p.size, n, p=p[0] / p.sum()) if p.size else np.zeros(n, int)
                for p in tables
            ]
        )

    def _table(self, statistics: LevelCounts, log: Log) -> Floats:
        sizes = statistics.sizes
        smoothed = statistics.counts + np.repeat(self.added_counts(sizes), sizes)
        totals, sizes = statistics.totals(smoothed), sizes[sizes > 0]
        if log is log_ratio:  # in place: with many levels, new arrays are most of the cost
            np.log(smoothed, out=smoothed)
            smoothed -= np.log(totals).repeat(sizes, axis=1)
            return smoothed
        return log(smoothed, totals.repeat(sizes, axis=1), sizes.repeat(sizes))

    def _prior(self, statistics: LevelCounts) -> Floats:
        added = np.repeat(self.added_counts(statistics.sizes), statistics.sizes)
        require_proper(added)
        return added
