"""The score of an empty row, plus the log odds of each present feature, on what is left."""

from functools import cache, partial
from typing import Any

import numpy as np

from probclf._scorers import Scorer
from probclf._scorers.limit import Log, log_ratio
from probclf._scorers.linear import LinearScorer
from probclf._scorers.weights import Unseen, weights_from
from probclf._statistics.counts import Counts
from probclf._statistics.left_out import LeftOut, OwnSums, less
from probclf._statistics.remainder import Cells, Remainder
from probclf._types import Floats
from probclf.families._bernoulli import Bernoulli
from probclf.families._left_out.base import left_out_formula
from probclf.families._left_out.counts import (
    by_shortcut_for_ones,
    mended,
    own_scores,
    score_with_zeros,
)


@left_out_formula.register
def _(family: Bernoulli, counts: Counts, scorer: Scorer, left: LeftOut) -> Floats:
    table, k = counts.table, counts.n_classes
    alphas, repeats = np.unique(family.alpha, return_counts=True)
    repeats *= table.n_features // repeats.sum()

    @cache
    def empty_row(c: int, n: float, log: Log) -> float:
        """Return the score of an empty row, if class c had n rows and all its counts."""
        seen = table.classes(c, c + 1)
        alpha = family._alpha_of(seen.columns)
        change = _log_absent(n, seen.values, alpha, log) - _log_absent(n, 0, alpha, log)
        return float(change.sum() + (repeats * _log_absent(n, 0, alphas, log)).sum())

    def formula(rest: Remainder, log: Log) -> Floats:
        def log_odds(x: Cells) -> Floats:
            n, alpha = rest.class_count[x.unit], family._alpha_of(x.column)
            return log(x.after + alpha, _absences(n, x.after) + alpha, 1)

        def log_absent(x: Cells, counts: Floats) -> Floats:
            n, alpha = rest.class_count[x.unit], family._alpha_of(x.column)
            return _log_absent(n, counts, alpha, log)

        return score_with_zeros(rest, log_odds, log_absent, partial(empty_row, log=log))

    def shortcut(own: OwnSums) -> Floats:
        alpha, n = family.alpha, np.maximum(table.class_count - 1, 0)

        def slope(count: Any, c: Any, j: Any) -> Floats:
            # It undoes the term that `empty_row` has for the column.
            return log_ratio(less(count, 1) + alpha, _absences(n[c], count) + alpha, 1)

        def forget_lost_columns(scores: Floats, row: OwnSums) -> None:
            scores -= row.n_lost * log_ratio(alpha, table.class_count + 2 * alpha, 2)

        less_one = LinearScorer(
            weights_from(table, slope, Unseen(slope(0, slice(None), 0)))
        )
        empty = np.array([empty_row(c, size, log_ratio) for c, size in enumerate(n)])
        own_score = own_scores(less_one, k, left) + empty[left.labels]
        own_score -= own.n_lost * log_ratio(alpha, n + 2 * alpha, 2)[left.labels]
        return mended(scorer, k, left, own_score, forget_lost_columns, own)

    return by_shortcut_for_ones(family, table, left, formula, shortcut)


def _absences(n: Any, count: Any) -> Floats:
    return less(n, count, n_terms=16)  # both are themselves differences of sums


def _log_absent(n: Any, count: Any, alpha: Any, log: Log) -> Floats:
    return log(_absences(n, count) + alpha, n + 2 * alpha, 2)
