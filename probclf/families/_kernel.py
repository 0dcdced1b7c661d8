"""A real column whose density is a smoothed copy of its data."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from probclf._scorers import Scorer
from probclf._scorers.columns import Indifferent
from probclf._scorers.curves import KernelScorer, Mixture
from probclf._statistics.histogram import Histogram
from probclf._types import Floats
from probclf.families._histogram import HistogramFamily

_LEAST_SPREAD = math.sqrt(1e-9)  # of the column's: the floor of the Gaussian family


@dataclass(frozen=True)
class KernelDensity(HistogramFamily):
    """p(x | c) = the mean, over the class's values v, of Normal(x; v, h_c ** 2).

    Parameters
    ----------
    bandwidth : {"silverman", "scott"} or float, default="silverman"
        h_c, in the column's units, or a rule for it. For a class of n values with standard
        deviation s, "scott" is 1.06 s / n ** 0.2, and "silverman", which outliers sway
        less, is 0.9 min(s, interquartile range / 1.34) / n ** 0.2.

    Examples
    --------
    >>> KernelDensity(bandwidth=0.5)
    KernelDensity(bandwidth=0.5)
    """

    bandwidth: str | float = "silverman"

    def __post_init__(self) -> None:
        h = self.bandwidth
        if isinstance(h, Real) and 0 < h < math.inf:
            object.__setattr__(self, "bandwidth", float(h))
        elif not (isinstance(h, str) and h in ("silverman", "scott")):
            raise ValueError(
                f'bandwidth must be "silverman", "scott" or a positive number; got {h!r}'
            )

    def compile(self, statistics: Histogram) -> Scorer:
        """Return the log density of each class. A constant column has none."""
        if len(statistics.low) == 1 and isinstance(self.bandwidth, str):
            return Indifferent()
        return KernelScorer(*self._mixtures(statistics))

    def describe(self, statistics: Histogram, j: int) -> dict[Any, Floats]:
        """Return each class's mean, standard deviation and bandwidth."""
        mixtures, origin, unit = self._mixtures(statistics)
        mean, sd, h = unit * np.transpose([(*_moments(z, p), h) for z, p, h in mixtures])
        is_constant = len(statistics.low) == 1 and isinstance(self.bandwidth, str)
        return {"mean": origin + mean, "sd": sd, "bandwidth": h * (not is_constant)}

    def sample(
        self, statistics: Histogram, c: int, n: int, rng: np.random.Generator
    ) -> Any:
        """Draw n values of class c."""
        mixtures, origin, unit = self._mixtures(statistics)
        z, p, h = mixtures[c]
        return origin + unit * rng.normal(rng.choice(z, (n, 1), p=p), h)

    def _mixtures(self, histogram: Histogram) -> tuple[list[Mixture], float, float]:
        """Return each class's kernels in z = (x - origin) / unit, which lies within 2."""
        x, totals = histogram.middles, histogram.class_count
        everyone = histogram.counts.sum(axis=1)
        origin = float(x[len(x) // 2])
        given = 0.0 if isinstance(self.bandwidth, str) else self.bandwidth
        unit = max(float(np.abs(x / 2 - origin / 2).max()), given) or 1.0
        z = (x / 2 - origin / 2) / unit * 2

        # A class that has no values gets those of all the classes.
        counts = np.where(totals > 0, histogram.counts, everyone[:, None]).T
        shares = counts / counts.sum(axis=1, keepdims=True)
        classes = [(z[p > 0], p[p > 0]) for p in shares]
        if given:
            h = np.full(len(classes), given / unit)
        else:
            spreads = np.array([self._spread(*values) for values in classes])
            # A class of one value borrows the spread within the others.
            borrowed = spreads @ (totals / totals.sum())
            floor = _LEAST_SPREAD * _moments(z, everyone / everyone.sum())[1]
            spreads = np.where(spreads > 0, spreads, borrowed or floor)
            h = spreads / np.maximum(counts.sum(axis=1), 1) ** 0.2
        h = np.maximum(h, 1e-100)  # so that its inverse square is finite
        return [Mixture(*c, h_c) for c, h_c in zip(classes, h, strict=True)], origin, unit

    def _spread(self, z: Floats, p: Floats) -> float:
        sd = _moments(z, p)[1]
        if self.bandwidth == "scott":
            return 1.06 * sd
        lower, upper = z[p.cumsum().searchsorted(np.array([0.25, 0.75]) - 1e-11)]
        return 0.9 * min(sd, float(upper - lower) / 1.34 or sd)


def _moments(z: Floats, p: Floats) -> tuple[float, float]:
    mean = z[0] + p @ (z - z[0])
    return float(mean), math.sqrt(p @ (z - mean) ** 2)
