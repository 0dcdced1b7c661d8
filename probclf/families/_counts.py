"""What the families of smoothed counts share."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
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
from probclf._scorers.linear import LinearScorer
from probclf._scorers.weights import Formula, Unseen, Weights, weights_from
from probclf._statistics.counts import Counts
from probclf._statistics.table import Table
from probclf._types import Codes, Domain, Floats
from probclf._validation.arguments import check_amount, check_amounts
from probclf.families._base import Family


@dataclass(frozen=True, eq=False)
class CountFamily(Family[Counts]):
    """A family whose statistics are counts, with `alpha` added to each.

    A subclass writes its formulas once, in terms of a function ``log(part, whole,
    outcomes)``. Where alpha is 0 they are evaluated twice, for the two pieces of a limit.
    """

    alpha: float | Floats = 1.0

    def __post_init__(self) -> None:
        alpha: Any = self.alpha
        if isinstance(alpha, np.ndarray) and not alpha.ndim:
            alpha = alpha.item()
        is_vector = hasattr(alpha, "__len__") and not isinstance(alpha, str)
        alpha = check_amounts(alpha, "alpha") if is_vector else check_amount(alpha, "alpha")
        object.__setattr__(self, "alpha", alpha)

    @property
    def domain(self) -> Domain:
        return "counts"

    def summarize(
        self, rows: Rows, labels: Codes, n_classes: int, weights: Floats | None
    ) -> Counts:
        return Counts.of_rows(rows, labels, n_classes, weights)

    def check(self, statistics: Counts) -> None:
        if not isinstance(statistics, Counts):
            raise ValueError(f"{type(self).__name__} needs counts")
        d = statistics.n_features
        if isinstance(self.alpha, np.ndarray) and len(self.alpha) != d:
            raise ValueError(
                f"alpha has {len(self.alpha)} entries for {d} features: give one number,"
                " or one for each feature"
            )
        if not self._total_alpha(d) < 1e307:
            raise ValueError("alpha is so large that its sum overflows: scale it down")

    def compile(self, statistics: Counts) -> AdditiveScorer:
        table = statistics.table
        if self._is_smoothed:
            return self._scorer(table, log_ratio)
        return LimitScorer(
            self._scorer(table, leading_term), self._scorer(table, order_of_zero)
        )

    def log_probabilities(self, statistics: Counts) -> Floats:
        """Return, densely, the log probability of each feature in each class."""
        return self._evaluate(lambda log: self._log_probabilities(statistics.table, log))

    @abstractmethod
    def _log_probabilities(self, table: Table, log: Log) -> Weights: ...

    def _scorer(self, table: Table, log: Log) -> LinearScorer:
        return LinearScorer(self._log_probabilities(table, log))

    def _by_class(self, table: Table, formula: Formula) -> Weights:
        """Apply a formula that sees a feature only through its count and its alpha."""
        if np.ptp(self.alpha):  # an unseen pair's value then mixes its class and feature
            return weights_from(table, formula, None)
        unseen = formula(np.zeros(table.n_classes), slice(None), 0)
        return weights_from(table, formula, Unseen(unseen))

    def _evaluate(self, weights: Callable[[Log], Weights]) -> Floats:
        if self._is_smoothed:
            return np.asarray(weights(log_ratio))
        return resolve(
            np.asarray(weights(leading_term)), np.asarray(weights(order_of_zero))
        )

    def _probabilities_of(self, statistics: Counts, c: int) -> Floats:
        """Return the probability of each feature in one class."""
        table = statistics.table.classes(c, c + 1)
        return np.exp(self._evaluate(lambda log: self._log_probabilities(table, log)))[0, :]

    @property
    def _is_smoothed(self) -> bool:
        return bool(np.all(self.alpha))

    def _alpha_of(self, features: Any) -> Any:
        return self.alpha[features] if isinstance(self.alpha, np.ndarray) else self.alpha

    def _total_alpha(self, n_features: int) -> float:
        alpha = self.alpha
        return float(alpha.sum()) if isinstance(alpha, np.ndarray) else alpha * n_features
