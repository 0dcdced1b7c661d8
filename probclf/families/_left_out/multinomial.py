"""sum x_j log(N_cj + alpha_j) - L log(N_c + sum alpha), on what is left."""

import numpy as np

from probclf._scorers import Scorer
from probclf._scorers.limit import Log
from probclf._statistics.counts import Counts
from probclf._statistics.left_out import LeftOut, OwnSums, less
from probclf._statistics.remainder import Remainder
from probclf._types import Floats
from probclf.families._left_out.base import left_out_formula
from probclf.families._left_out.counts import (
    by_formula,
    log_count,
    log_share,
    mended,
    sums_for_shortcut,
)
from probclf.families._multinomial import Multinomial


@left_out_formula.register
def _(family: Multinomial, counts: Counts, scorer: Scorer, left: LeftOut) -> Floats:
    table = counts.table

    def formula(rest: Remainder, log: Log) -> Floats:
        parts = rest.over_rows(lambda x: log_count(family, x, x.after, log))
        share = log_share(family, rest, rest.class_totals, log)
        return parts + rest.lengths[:, None] * share[rest.unit]

    if (own := sums_for_shortcut(family, table, left)) is None:
        return by_formula(family, table, left, formula)

    alpha, d, totals = family.alpha, table.n_features, table.class_totals
    log_whole = np.log(totals + alpha * d)

    def forget_lost_columns(scores: Floats, row: OwnSums) -> None:
        some = np.flatnonzero(row.n_lost)  # few, among short documents
        kept, lost, n_lost = (
            x.take(some, axis=0) for x in (row.kept, row.lost, row.n_lost)
        )
        shrinkage = log_whole - np.log(totals + alpha * np.maximum(d - n_lost, 1))
        scores[some] += lost * (log_whole - np.log(alpha)) + kept * shrinkage

    taken = (own.kept + own.lost) * (1 if left.weights is None else left.weights)
    own_whole = less(totals[left.labels], taken) + alpha * np.maximum(d - own.n_lost, 1)
    own_score = own.logs - own.kept * np.log(own_whole)
    return mended(scorer, table.n_classes, left, own_score, forget_lost_columns, own)
