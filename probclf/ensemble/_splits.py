"""The leave-one-out errors of naive Bayes on some rows, whole and split by each column.

Within the rows that share a level, naive Bayes is the model in which that level's column
is parent to all others. So one table of pair counts scores every split at once.
"""

import numpy as np

from probclf._kernels.rows import Rows
from probclf._kernels.tables import places
from probclf._scorers.dependent import StarScorer
from probclf._scorers.lookup import LookupScorer
from probclf._statistics.pairs import PairCounts
from probclf._types import Codes, Floats, Indices, Mask
from probclf._validation.frame import dense_blocks
from probclf.families._categorical import Categorical
from probclf.families._dependent import log_conditionals

_TIE = 1e-9  # a tie is an error, so that the order of the classes cannot matter


def split_errors(
    rows: Rows,
    sizes: Indices,
    labels: Codes,
    weights: Floats,
    n_classes: int,
    alpha: float,
    least_leaf: float,
) -> tuple[float, Floats]:
    """Return the weight of the errors without a split, and with one on each column.

    One unit of a row's weight is left out. A row that is missing in the column, or whose
    level is too light for a leaf, keeps the verdict of the unsplit model.
    """
    # The classes that have no row here are all alike, and one stands for them.
    present, inverse = np.unique(labels, return_inverse=True)
    labels, k = inverse.astype(np.int32), min(len(present) + 1, n_classes)
    statistics = PairCounts.of_rows(rows, sizes, labels, k, weights)
    singles = statistics.singles
    totals = singles.totals(singles.counts).repeat(sizes[sizes > 0], axis=1)
    has_leaf = np.append(singles.counts.sum(axis=0) >= least_leaf, False)

    def scorers(taken: float) -> tuple[Floats, LookupScorer, StarScorer]:
        def log(counts: Floats, outcomes: int | Indices = 1) -> Floats:
            return np.asarray(np.log(np.maximum(counts - taken, 0) + alpha * outcomes))

        table = log(singles.counts) - log(totals, sizes.repeat(sizes))
        pairs = log_conditionals(statistics, Categorical(alpha), taken)
        return (
            log(singles.weight),
            LookupScorer(table, singles.starts),
            StarScorer(log(singles.counts).T, pairs, singles.starts, statistics.offsets),
        )

    # Leaving a row out changes only the counts of its own class.
    others, own = scorers(0), scorers(1)
    whole, split = 0.0, np.zeros(len(sizes))
    for part, block in dense_blocks(rows):
        y, w, cells = labels[part], weights[part], places(block, singles.starts)
        scores = np.empty((2, block.n_rows, k))
        for (log_prior, lookup, _), out in zip((others, own), scores, strict=True):
            lookup.score(block, out)
            out += log_prior
        wrong = _is_wrong(scores[0][:, None], scores[1][:, None], y)
        whole += float(w @ wrong[:, 0])
        runs = others[2].each_star(cells), own[2].each_star(cells)
        for (run, theirs), (_, ours) in zip(*runs, strict=True):
            in_leaf = has_leaf[cells[run]] & (sizes > 1)
            split += w[run] @ np.where(in_leaf, _is_wrong(theirs, ours, y[run]), wrong[run])
    return whole, split


def _is_wrong(others: Floats, own: Floats, labels: Codes) -> Mask:
    """Compare scores of rows x models x classes: the own class's with the others' best."""
    i = np.arange(len(labels))
    others[i, :, labels] = -np.inf
    return np.asarray((others >= own[i, :, labels, None] - _TIE).any(axis=2))
