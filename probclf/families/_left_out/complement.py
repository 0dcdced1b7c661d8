"""The multinomial of all the other classes, negated, on what is left."""

from functools import partial

import numpy as np

from probclf._scorers import Scorer
from probclf._scorers.limit import Log, leading_term, log_ratio, order_of_zero
from probclf._scorers.linear import LinearScorer
from probclf._scorers.weights import Unseen, weights_from
from probclf._statistics.counts import Counts
from probclf._statistics.left_out import LeftOut, OwnSums
from probclf._statistics.remainder import Cells, Remainder, map_remainders
from probclf._statistics.table import Table
from probclf._types import Floats
from probclf.families._complement import Complement
from probclf.families._left_out.base import left_out_formula
from probclf.families._left_out.counts import (
    by_shortcut_for_ones,
    log_count,
    log_share,
    mended,
    own_scores,
)


@left_out_formula.register
def _(family: Complement, counts: Counts, scorer: Scorer, left: LeftOut) -> Floats:
    table = counts.table
    if family.norm:
        return _normalised(family, table, left)
    shortcut = partial(_ones, float(np.min(family.alpha)), table, scorer, left)
    return by_shortcut_for_ones(family, table, left, partial(_formula, family), shortcut)


def _formula(family: Complement, rest: Remainder, log: Log) -> Floats:
    parts = rest.over_rows(lambda x: _log_part(family, x, x.after, log))
    share = log_share(family, rest, _others(rest.class_totals), log)
    return -parts - rest.lengths[:, None] * share[rest.unit]


def _log_part(family: Complement, x: Cells, counts: Floats, log: Log) -> Floats:
    return log_count(family, x, _others(counts), log)


def _others(counts: Floats) -> Floats:
    return np.asarray(np.einsum("...c->...", counts)[..., None] - counts)


def _normalised(family: Complement, table: Table, left: LeftOut) -> Floats:
    """Divide the scores by the sum of each class's weights."""
    d = table.n_features
    wholes = _others(table.class_totals) + family._total_alpha(d)
    # In the limit, a class's infinite weights outweigh its others, if it has any.
    logs: list[Log] = [log_ratio] if family._is_smoothed else [leading_term, order_of_zero]
    all_parts = {
        log: -family._log_probabilities(table, log).sum(axis=1) - d * log(1, wholes, d)
        for log in logs
    }

    def change(log: Log, x: Cells) -> Floats:
        after, before = (_log_part(family, x, n, log) for n in (x.after, x.before))
        return x.kept * after - before

    def score(rest: Remainder) -> Floats:
        n_kept = d - rest.lost(1)
        scores = np.repeat(rest.lengths[:, None], table.n_classes, axis=1)  # of one column
        for log in logs:
            shares = n_kept * log_share(family, rest, _others(rest.class_totals), log)
            norm = -(all_parts[log] + rest.over_units(partial(change, log)) + shares)
            divisible = ((n_kept > 1) & (norm != 0))[rest.unit]
            np.divide(_formula(family, rest, log), norm[rest.unit], scores, where=divisible)
        return scores

    return map_remainders(score, table, left, np.empty((left.rows.n_rows, table.n_classes)))


def _ones(
    alpha: float, table: Table, scorer: Scorer, left: LeftOut, own: OwnSums
) -> Floats:
    """Score rows of ones, each of which takes 1 from every other class's complement."""
    k, d, overall = table.n_classes, table.n_features, table.feature_totals
    others = _others(table.class_totals)

    def weight(count: Floats) -> Floats:
        return np.asarray(-np.log(np.maximum(count - 1, 0) + alpha))

    def wholes_and_lost(totals: Floats, row: OwnSums) -> Floats:
        wholes = totals + alpha * np.maximum(d - row.n_lost, 1)
        return np.asarray(row.kept * np.log(wholes) + row.lost * np.log(alpha))

    def mend(scores: Floats, row: OwnSums) -> None:
        scores += wholes_and_lost(np.maximum(others - row.kept - row.lost, 0), row)

    # The complement of its own class never held the row.
    own_score = own_scores(scorer, k, left) + wholes_and_lost(others[left.labels], own)
    own_score -= (own.kept + own.lost) * np.log(others + alpha * d)[left.labels]
    less_one = weights_from(
        table,
        lambda count, c, j: weight(overall[j] - count),
        Unseen(np.zeros(k), weight(overall)),
    )
    return mended(LinearScorer(less_one), k, left, own_score, mend, own)
