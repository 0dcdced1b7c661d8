"""A real column, cut into intervals that are then categories."""

from dataclasses import dataclass
from typing import Any, Literal, cast

import numpy as np

from probclf._scorers import Scorer
from probclf._scorers.columns import IntervalScorer, pieces_of
from probclf._scorers.limit import LimitScorer
from probclf._statistics.cuts import mdl_cuts, quantile_cuts
from probclf._statistics.histogram import MOST_CELLS, Histogram
from probclf._statistics.levels import LevelCounts
from probclf._types import Floats
from probclf._validation.arguments import check_choice, check_whole
from probclf._validation.encodings import Intervals
from probclf.families._categorical import Categorical
from probclf.families._histogram import HistogramFamily


@dataclass(frozen=True)
class Discretized(HistogramFamily):
    """P(x | c) = the smoothed share of the class's values in the interval that holds x.

    The cuts follow from the statistics, so they move as a stream goes on.

    Parameters
    ----------
    method : {"mdl", "quantiles"}, default="mdl"
        Cut where the classes change, as often as the minimum description length allows
        (Fayyad and Irani, 1993); or into intervals of equal weight.
    n_bins : int, default=10
        The most intervals that "quantiles" makes.
    alpha : float, default=1.0
        The count added to each interval in each class.

    Examples
    --------
    >>> Discretized("quantiles", n_bins=4)
    Discretized(method='quantiles', n_bins=4, alpha=1.0)
    """

    method: Literal["mdl", "quantiles"] = "mdl"
    n_bins: int = 10
    alpha: float = 1.0

    def __post_init__(self) -> None:
        check_choice(self.method, "method", ("mdl", "quantiles"))
        check_whole(self.n_bins, "n_bins", 1, MOST_CELLS)
        if self.method == "mdl" and self.n_bins != 10:
            raise ValueError('"mdl" chooses its own intervals: n_bins is for "quantiles"')
        object.__setattr__(self, "alpha", Categorical(self.alpha).alpha)

    def cuts(self, statistics: Histogram) -> Floats:
        """Return the cuts, in rising order. Each belongs to the interval below it."""
        if self.method == "mdl":
            return mdl_cuts(statistics)
        return quantile_cuts(statistics, self.n_bins)

    def compile(self, statistics: Histogram) -> Scorer:
        """Return the log mass of each class."""
        cuts, counts = self._intervals(statistics)
        pieces = pieces_of(Categorical(self.alpha).compile(counts))
        scorers: Any = [IntervalScorer(cuts, p, counts.n_classes) for p in pieces if p]
        return LimitScorer(*scorers) if len(scorers) == 2 else cast("Scorer", scorers[0])

    def describe(self, statistics: Histogram, j: int) -> dict[Any, Floats]:
        """Return the probability of each interval."""
        cuts, counts = self._intervals(statistics)
        table = Categorical(self.alpha).describe(counts, 0)
        return dict(zip(Intervals(cuts).names, table.values(), strict=True))

    def sample(
        self, statistics: Histogram, c: int, n: int, rng: np.random.Generator
    ) -> Any:
        """Draw n intervals of class c, and from each a value that some row had."""
        cuts, counts = self._intervals(statistics)
        intervals = Categorical(self.alpha).sample(counts, c, n, rng)
        firsts = np.append(0, statistics.low.searchsorted(cuts, "right"))
        lasts = np.append(firsts[1:], len(statistics.low)) - 1
        below = np.append(0, statistics.counts.sum(axis=1).cumsum())
        drawn = rng.uniform(below[firsts][intervals], below[lasts + 1][intervals])
        cells = np.clip(below.searchsorted(drawn) - 1, firsts[intervals], lasts[intervals])
        return statistics.low[cells]

    def _intervals(self, histogram: Histogram) -> tuple[Floats, LevelCounts]:
        cuts = self.cuts(histogram)
        firsts = np.append(0, histogram.low.searchsorted(cuts, "right"))
        counts = np.add.reduceat(histogram.counts, firsts).T
        return cuts, LevelCounts(histogram.class_count, np.array([len(firsts)]), counts)
