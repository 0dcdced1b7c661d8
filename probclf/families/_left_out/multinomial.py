"""sum x_j log(N_cj + alpha_j) - L log(N_c + sum alpha), on what is left."""

import numpy as np

from probclf._kernels.left_out import add_looked_up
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
    unseen = log_whole[None] - np.log(alpha)

    def forget_lost_columns(scores: Floats, row: OwnSums) -> None:
        # A block's rows lose few different numbers of columns, and each has one whole.
        n_lost = row.n_lost[:, 0].astype(np.int32)
        occurs = np.bincount(n_lost) > 0
        n_kept = np.maximum(d - np.flatnonzero(occurs), 1)[:, None]
        shrinkage = log_whole - np.log(totals + alpha * n_kept)
        rank = occurs.cumsum(dtype=np.int32).take(n_lost) - 1
        add_looked_up(shrinkage, rank, row.kept[:, 0], scores)
        add_looked_up(unseen, np.zeros_like(rank), row.lost[:, 0], scores)

    taken = (own.kept + own.lost) * (1 if left.weights is None else left.weights)
    own_whole = less(totals.take(left.labels), taken) + alpha * np.maximum(
        d - own.n_lost, 1
    )
    own_score = own.logs - own.kept * np.log(own_whole)
    return mended(scorer, table.n_classes, left, own_score, forget_lost_columns, own)
