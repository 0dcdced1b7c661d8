"""Taking single rows out of the families of tables.

Cuts and bandwidths move with each row, so those families have no formula.
"""

from dataclasses import replace

import numpy as np

from probclf._kernels import tables as kernel
from probclf._kernels.rows import Rows
from probclf._posterior import map_blocks
from probclf._scorers import Scorer
from probclf._scorers.limit import (
    LimitScorer,
    Log,
    keep_lowest_order,
    leading_term,
    order_of_zero,
)
from probclf._scorers.lookup import LookupScorer
from probclf._statistics.columns import ByColumn
from probclf._statistics.left_out import LeftOut, less
from probclf._statistics.levels import LevelCounts
from probclf._statistics.sums import TermSums
from probclf._types import Codes, Floats
from probclf._validation.frame import column_reader, dense_blocks
from probclf.families._categorical import Categorical
from probclf.families._left_out.base import left_out_formula
from probclf.families._mixed import Mixed
from probclf.families._univariate import Univariate


@left_out_formula.register
def _(
    family: Categorical, statistics: LevelCounts, scorer: Scorer, left: LeftOut
) -> Floats | None:
    """Only the row's own class changes, unless the row takes a category with it.

    That cell is then unseen, so it counts as missing in every class.
    """
    if left.groups is not None:
        return None
    counts, sizes, starts = statistics.counts, statistics.sizes, statistics.starts
    added = np.repeat(family.added_counts(sizes), sizes)
    outcomes = np.repeat(sizes, sizes)
    totals = np.repeat(statistics.totals(counts), sizes[sizes > 0], axis=1)
    codes = np.arange(starts[-1]) - np.repeat(starts[:-1], sizes)
    is_fixed = codes < (0 if family.n_fixed is None else np.repeat(family.n_fixed, sizes))
    everyone = counts.sum(axis=0)
    taken = np.ones(left.rows.n_rows) if left.weights is None else left.weights

    def piece(log: Log) -> Floats:
        table = family._table(statistics, log)
        whole = LookupScorer(table, starts)

        def fill(rows: Rows, scores: Floats, labels: Codes, weights: Floats) -> None:
            whole.score(rows, scores)
            for part, block in dense_blocks(rows):
                places = kernel.places(block, starts)
                i = np.nonzero(known := places < starts[-1])[0]
                v, c, w = places[known], labels[part][i], weights[part][i]
                gone = ~is_fixed[v] & (less(everyone[v], w) == 0)
                np.subtract.at(scores[part], i[gone], table[:, v[gone]].T)
                own = log(
                    less(counts[c, v], w) + added[v],
                    less(totals[c, v], w) + added[v] * outcomes[v],
                    outcomes[v],
                )
                sums = np.bincount(i, np.where(gone, 0, own), block.n_rows)
                scores[part][np.arange(block.n_rows), labels[part]] = sums

        out = np.empty((left.rows.n_rows, statistics.n_classes))
        map_blocks(fill, left.rows, statistics.n_classes, out, left.labels, taken)
        return out

    scores = piece(leading_term)
    if isinstance(scorer, LimitScorer):
        remain = np.tile(statistics.class_count > 0, (len(scores), 1))
        places, shares = left.shares_left(statistics.class_count)
        remain[places] = shares > 0
        possible = remain if left.possible is None else left.possible
        keep_lowest_order(scores, piece(order_of_zero), possible)
    return scores


@left_out_formula.register
def _(
    family: Univariate, statistics: TermSums, scorer: Scorer, left: LeftOut
) -> Floats | None:
    """Estimate anew for every row at once, from the sums less its own terms."""
    if left.groups is not None:
        return None
    taken = np.ones(left.rows.n_rows) if left.weights is None else left.weights

    def fill(rows: Rows, scores: Floats, labels: Codes, weights: Floats) -> None:
        x = rows.toarray()[:, 0]
        i = np.flatnonzero(~np.isnan(x))
        own = statistics.sums[labels[i]] - (family._terms(x[i]) * weights[i]).T
        own *= less(statistics.class_count[labels[i]], weights[i])[:, None] > 0
        sums = np.tile(statistics.sums, (len(x), 1, 1))
        sums[i, labels[i]] = own
        family._score(x, family._parameters(sums), scores)

    out = np.empty((left.rows.n_rows, statistics.n_classes))
    map_blocks(fill, left.rows, statistics.sums.size, out, left.labels, taken)
    return out


@left_out_formula.register
def _(family: Mixed, statistics: ByColumn, scorer: Scorer, left: LeftOut) -> Floats | None:
    """Sum the columns' formulas, if each has one. Limits do not add up in this way."""
    if left.groups is not None or isinstance(scorer, LimitScorer):
        return None
    out = np.zeros((left.rows.n_rows, statistics.n_classes))
    taken = np.ones(len(out)) if left.weights is None else left.weights
    anyone = np.ones(statistics.n_classes, bool)
    cells_of = column_reader(left.rows)
    for slot, part, column in family.parts(statistics):
        x = cells_of(slot.position)
        # A row that holds a column's only value leaves it with none, and so with no say.
        has_say = less(column.class_count.sum(), taken) > 0
        i = np.flatnonzero(np.where(np.isnan(x), slot.domain == "gaps", has_say))
        if len(i):
            cells = replace(
                left,
                rows=slot.read(x[i], 0)[0],
                labels=left.labels[i],
                weights=None if left.weights is None else taken[i],
                keep_columns=True,
                possible=anyone,
            )
            scores = left_out_formula(part, column, part.compile(column), cells)
            if scores is None:
                return None
            out[i] += scores
    return out
