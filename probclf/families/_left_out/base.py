"""The function that families register their formulas with, and the one that calls it."""

import functools
from typing import Any

import numpy as np

from probclf._scorers import Scorer
from probclf._statistics import Statistics
from probclf._statistics.left_out import LeftOut
from probclf._types import Floats


@functools.singledispatch
def left_out_formula(
    family: Any, statistics: Any, scorer: Scorer, left: LeftOut
) -> Floats | None:
    """Return each row's log-likelihoods under the statistics that remain without it.

    `scorer` is that of all the statistics. The result is rows x classes, with no prior,
    less any term that no class affects. A class that has no rows left is scored as an empty
    one, or as -inf: never NaN. None means that there is no formula for this case, and the
    caller must fit again.
    """
    return None


def left_out_scores(
    family: Any, statistics: Statistics, scorer: Scorer, left: LeftOut
) -> Floats | None:
    """Apply the family's formula, and rule out classes that lose all their rows."""
    scores = left_out_formula(family, statistics, scorer, left)
    all_stay = left.is_plain and statistics.class_count.min() > 1
    if scores is not None and left.possible is None and not all_stay:
        places, shares = left.shares_left(statistics.class_count)
        if not shares.all():
            scores[places] = np.where(shares > 0, scores[places], -np.inf)
    return scores
