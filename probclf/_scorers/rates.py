"""The scorer of Poisson counts, some of whose rates are enormous.

The terms of x log r - r - log x! are each about x log x, and nearly cancel. Less a term of
x alone they are the deviance x log(x / r) - (x - r), negated, which stays small.
"""

from collections.abc import Callable

import numpy as np

from probclf._kernels.rows import Rows
from probclf._scorers import AdditiveScorer, Score
from probclf._types import Floats, Indices
from probclf._validation.matrix import as_rows


class LargeRateScorer(AdditiveScorer):
    """A linear scorer, whose posteriors and shares take some columns by their deviance.

    `rest` scores the other columns, and these as counts of 0 at the rates `unseen`.
    """

    def __init__(
        self,
        whole: AdditiveScorer,
        rest: AdditiveScorer,
        columns: Indices,
        rates: Floats,
        unseen: Floats,
    ) -> None:
        self._whole, self._rest = whole, rest
        self._columns, self._rates, self._unseen = columns, rates, unseen.sum(axis=1)

    def score(self, rows: Rows, out: Floats) -> None:
        self._whole.score(rows, out)

    def for_posterior(self, log_prior: Floats) -> Score:
        score_rest = self._rest.for_posterior(log_prior)

        def score(rows: Rows, out: Floats) -> None:
            X = rows.tocsr()
            large = X[:, self._columns].toarray()
            X.data[np.isin(X.indices, self._columns)] = 0
            score_rest(as_rows(X, "counts"), out)
            out += self._unseen
            for x, rates in zip(large.T, self._rates.T, strict=True):
                out -= _deviance(x[:, None], rates)

        return score

    def shares(self, x: Floats, c: int, against: int) -> tuple[Floats, float]:
        shares, rest = self._whole.shares(x, c, against)
        ours, theirs = _deviance(x[self._columns], self._rates[[c, against]])
        shares[self._columns] = theirs - ours
        return shares, rest

    def weights(self) -> Floats:
        return self._whole.weights()

    def bias(self) -> Floats:
        return self._whole.bias()

    def contrasts(self, among: Indices) -> Callable[[int], Floats]:
        return self._whole.contrasts(among)


def _deviance(x: Floats, rates: Floats) -> Floats:
    gap = x - rates
    with np.errstate(divide="ignore", over="ignore"):
        far = np.log(np.where(x, x, 1)) - np.log(rates)
        log_ratio = np.where(np.abs(gap) < rates / 2, np.log1p(gap / rates), far)
        return np.asarray(x * log_ratio - gap)
