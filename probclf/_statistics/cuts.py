"""Where to cut a real column into intervals. A cut lies midway between two values."""

import math

import numpy as np

from probclf._statistics.histogram import Histogram
from probclf._types import Floats, Indices

# Sums that differ by less than this share are a tie, which goes to the lower cut. Else the
# order in which weights were added could decide.
_TIE = 1e-11


def mdl_cuts(histogram: Histogram) -> Floats:
    """Cut by the class entropy, for as long as a cut shortens the labels' description.

    The method of Fayyad and Irani (1993). A weight counts as so many rows.
    """
    firsts, waiting = [], [(0, len(histogram.low))]
    while waiting:
        start, stop = waiting.pop()
        if size := _best_split(histogram.counts[start:stop]):
            firsts.append(start + size)
            waiting += [(start, start + size), (start + size, stop)]
    return _before(histogram, np.sort(np.array(firsts, np.int64)))


def quantile_cuts(histogram: Histogram, n_bins: int) -> Floats:
    """Cut into at most `n_bins` intervals, of weights as near to equal as ties allow."""
    if len(histogram.low) < 2:
        return np.empty(0)
    below = histogram.counts.sum(axis=1).cumsum()
    below = below[:-1] / below[-1]
    wanted = np.arange(1, n_bins) / n_bins
    nearest = ((below[:-1] + below[1:]) / 2).searchsorted(wanted - _TIE)
    return _before(histogram, np.unique(nearest) + 1)


def _best_split(counts: Floats) -> int:
    """Return how many of these cells go below the cut, or 0 if no cut pays for itself."""
    counts = counts[:, counts.any(axis=0)]
    n, k = counts.sum(), counts.shape[1]
    if len(counts) < 2 or k < 2 or n <= 1:
        return 0
    below, above = counts.cumsum(axis=0), counts[::-1].cumsum(axis=0)[::-1]
    sides = below[:-1], above[1:]
    left = sum(side.sum(axis=1) / n * _entropy(side) for side in sides)
    i = int(np.argmax(left <= np.min(left) + _TIE))

    def cost_of_code(classes: Floats) -> float:
        return float(np.count_nonzero(classes) * _entropy(classes))

    cost = math.log2(n - 1) + math.log2(3**k - 2) - cost_of_code(above[0])
    cost += sum(cost_of_code(side[i]) for side in sides)
    gain = _entropy(above[0]) - np.asarray(left)[i]
    return i + 1 if gain > max(cost / n, _TIE) else 0


def _entropy(counts: Floats) -> Floats:
    p = counts / counts.sum(axis=-1, keepdims=True)
    return np.asarray(-(p * np.log2(np.where(p > 0, p, 1))).sum(axis=-1))


def _before(histogram: Histogram, cells: Indices) -> Floats:
    lower, upper = histogram.high[cells - 1], histogram.low[cells]
    middle = lower / 2 + upper / 2
    return np.where((lower <= middle) & (middle < upper), middle, lower)
