"""The Poisson and geometric formulas, on what is left.

The shifted geometric has none: a row's going can raise a least count, to one not kept.
"""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from probclf._scorers import Scorer
from probclf._scorers.limit import Log, order_of_zero
from probclf._statistics.counts import Counts
from probclf._statistics.left_out import LeftOut, OwnSums, less
from probclf._statistics.remainder import Cells, Remainder
from probclf._types import Floats
from probclf.families._geometric import Geometric, log_chance
from probclf.families._left_out.base import left_out_formula
from probclf.families._left_out.counts import (
    by_formula,
    mended,
    score_with_zeros,
    sums_for_shortcut,
)
from probclf.families._poisson import Poisson, exposure


@left_out_formula.register
def _(family: Poisson, counts: Counts, scorer: Scorer, left: LeftOut) -> Floats:
    table, d = counts.table, counts.n_features

    def formula(rest: Remainder, log: Log) -> Floats:
        n = exposure(rest.class_count)
        scores = rest.over_rows(
            lambda x: log(x.after + family._alpha_of(x.column), n[x.unit], 1)
        )
        if log is not order_of_zero:
            alpha = less(family._total_alpha(d), rest.lost(family.alpha))
            scores -= ((rest.class_totals + alpha) / n)[rest.unit]
        return scores

    if (own := sums_for_shortcut(family, table, left)) is None:
        return by_formula(family, table, left, formula)

    alpha, unseen_rate = family.alpha, family.alpha / exposure(table.class_count)

    def forget_lost_columns(scores: Floats, row: OwnSums) -> None:
        scores += row.n_lost * unseen_rate - row.lost * np.log(unseen_rate)

    weights = 1 if left.weights is None else left.weights
    n = exposure(less(table.class_count[left.labels], weights))
    events = less(table.class_totals[left.labels], (own.kept + own.lost) * weights)
    own_score = own.logs - own.kept * np.log(n) - (events + alpha * (d - own.n_lost)) / n
    return mended(scorer, table.n_classes, left, own_score, forget_lost_columns, own)


@left_out_formula.register
def _(family: Geometric, counts: Counts, scorer: Scorer, left: LeftOut) -> Floats:
    table = counts.table

    @cache
    def empty_row(c: int, n: float, log: Log) -> float:
        """Return the score of an empty row, if class c had n rows and all its counts."""
        resized = replace(table.classes(c, c + 1), class_count=np.array([n]))
        return float(family._log_stop(resized, log).sum(axis=1)[0])

    def formula(rest: Remainder, log: Log) -> Floats:
        def log_more(x: Cells) -> Floats:
            alpha = family._alpha_of(x.column)
            return log_chance(x.after + alpha, rest.class_count[x.unit] + alpha, log)

        def log_stop(x: Cells, counts: Floats) -> Floats:
            alpha = family._alpha_of(x.column)
            return log_chance(rest.class_count[x.unit] + alpha, counts + alpha, log)

        return score_with_zeros(rest, log_more, log_stop, partial(empty_row, log=log))

    return by_formula(family, table, left, formula)
