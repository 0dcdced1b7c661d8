"""What the formulas of the count families share.

A general formula costs a logarithm for every stored value and class. Single rows under one
positive alpha have shortcuts, which mend the ordinary scores.
"""

from collections.abc import Callable

import numpy as np

from probclf._kernels.rows import Rows
from probclf._posterior import map_blocks
from probclf._scorers import Scorer
from probclf._scorers.limit import (
    Log,
    keep_lowest_order,
    leading_term,
    log_ratio,
    order_of_zero,
)
from probclf._statistics.counts import Counts
from probclf._statistics.left_out import LeftOut, OwnSums, less, own_sums
from probclf._statistics.remainder import Cells, Remainder, map_remainders
from probclf._statistics.table import Table
from probclf._types import Codes, Floats
from probclf.families._counts import CountFamily

Formula = Callable[[Remainder, Log], Floats]


def left_out_lengths(counts: Counts, left: LeftOut) -> Floats:
    """Return the sum of each row over the columns that do not go out with it."""
    if left.groups is None:
        return own_sums(counts.table, left, 1.0).kept
    out = np.empty(left.rows.n_rows)
    return map_remainders(lambda rest: rest.lengths, counts.table, left, out)


def by_formula(
    family: CountFamily, table: Table, left: LeftOut, formula: Formula
) -> Floats:
    """Score the rows by a formula in terms of `log`, whose limit is taken if alpha is 0."""

    def score(rest: Remainder) -> Floats:
        if family._is_smoothed:
            return formula(rest, log_ratio)
        scores, have_rows = formula(rest, leading_term), rest.class_count[rest.unit] > 0
        possible = have_rows if left.possible is None else left.possible
        keep_lowest_order(scores, formula(rest, order_of_zero), possible)
        return scores

    return map_remainders(score, table, left, np.empty((left.rows.n_rows, table.n_classes)))


def log_count(family: CountFamily, x: Cells, counts: Floats, log: Log) -> Floats:
    """Return log(counts + alpha), for counts that go with some cells."""
    smoothed = counts + family._alpha_of(x.column)
    return np.log(smoothed, out=smoothed) if log is log_ratio else log(smoothed, 1, 1)


def log_share(family: CountFamily, rest: Remainder, totals: Floats, log: Log) -> Floats:
    """Return log(1 / (totals + the alphas of the columns that are kept)), for each unit."""
    d = rest.table.n_features
    n_kept = d - rest.lost(1)
    alpha = less(family._total_alpha(d), rest.lost(family.alpha))
    # A row that keeps no column has length 0: any finite number will do.
    return log(1, np.where(n_kept, totals + alpha, 1), np.maximum(n_kept, 1))


def score_with_zeros(
    rest: Remainder,
    slope: Callable[[Cells], Floats],
    at_zero: Callable[[Cells, Floats], Floats],
    empty_row: Callable[[int, float], float],
) -> Floats:
    """Score rows under a family in which a 0 is evidence too.

    `at_zero` is that evidence, given the cells' counts. `empty_row` is its sum over all the
    columns, if a class had so many rows and all its counts: a unit changes only its cells.
    """
    whole = rest.table.class_count
    of_classes = [empty_row(c, n) for c, n in enumerate(whole.tolist())]
    empty = np.tile(of_classes, (len(rest.class_count), 1))
    for unit, c in np.argwhere(rest.class_count != whole).tolist():
        empty[unit, c] = empty_row(c, rest.class_count[unit, c])
    empty += rest.over_units(lambda x: x.kept * at_zero(x, x.after) - at_zero(x, x.before))
    return np.asarray(rest.over_rows(slope) + empty[rest.unit])


def sums_for_shortcut(family: CountFamily, table: Table, left: LeftOut) -> OwnSums | None:
    """Return the sums that every shortcut starts from, unless none applies."""
    if left.groups is not None or np.ndim(family.alpha) or family.alpha < 1e-300:
        return None
    return own_sums(table, left, float(family.alpha))


def by_shortcut_for_ones(
    family: CountFamily,
    table: Table,
    left: LeftOut,
    formula: Formula,
    shortcut: Callable[[OwnSums], Floats],
) -> Floats:
    """Use a shortcut for the rows that take exactly 1 from each of their columns."""
    if (own := sums_for_shortcut(family, table, left)) is None:
        return by_formula(family, table, left, formula)
    weighted = left.weights is not None and left.weights != 1
    others = np.flatnonzero((own.uneven > 0) | weighted)
    if 2 * len(others) > left.rows.n_rows:
        return by_formula(family, table, left, formula)
    scores = shortcut(own)
    if len(others):
        scores[others] = by_formula(family, table, left.take(others), formula)
    return scores


def mended(
    scorer: Scorer,
    n_classes: int,
    left: LeftOut,
    own_score: Floats,
    mend: Callable[[Floats, OwnSums], None],
    own: OwnSums,
) -> Floats:
    """Score the rows, mend each block while it is in the cache, and set the own class."""

    def fill(block: Rows, scores: Floats, *sums: Floats) -> None:
        scorer.score(block, scores)
        mend(scores, OwnSums(*(column[:, None] for column in sums)))

    out = np.empty((left.rows.n_rows, n_classes))
    map_blocks(fill, left.rows, n_classes, out, *own)
    out.put(np.arange(0, out.size, n_classes) + left.labels, own_score)
    return out


def own_scores(scorer: Scorer, n_classes: int, left: LeftOut) -> Floats:
    """Return the score of each row in its own class."""

    def fill(block: Rows, out: Floats, labels: Codes) -> None:
        scores = np.empty((block.n_rows, n_classes))
        scorer.score(block, scores)
        out[:] = scores[np.arange(len(out)), labels]

    out = np.empty(left.rows.n_rows)
    map_blocks(fill, left.rows, n_classes, out, left.labels)
    return out
