"""Smooth log densities of one column, tabulated once and then read at a fixed cost.

The log of a sum of Gaussian kernels is a parabola wherever one kernel dominates, as in
its tails and in the gaps of the data. So a few parabolas follow it closely, however far
from the data. Each piece is halved until it is within the tolerance at its quarters.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from probclf._kernels import densities as kernel
from probclf._kernels.rows import Rows
from probclf._scorers import Scorer
from probclf._types import Floats

_TOLERANCE = 5e-4  # of the log density, times 1 + its depth below the greatest possible
_MOST_HALVINGS = 60
_MARGIN = 64  # bandwidths beyond the data, where only its outermost kernel matters


class Mixture(NamedTuple):
    """Gaussian kernels of one bandwidth, at sorted centres. The weights sum to 1."""

    centres: Floats
    weights: Floats
    bandwidth: float

    def thinned(self) -> "Mixture":
        """Join kernels that are closer than a sixteenth of the bandwidth."""
        centres, weights, h = self
        firsts = np.flatnonzero(np.diff(np.floor(centres * (16 / h)), prepend=-np.inf))
        sums = np.add.reduceat(weights, firsts)
        offsets = centres - np.repeat(centres[firsts], np.diff(firsts, append=len(centres)))
        means = centres[firsts] + np.add.reduceat(weights * offsets, firsts) / sums
        return Mixture(means, sums, h)

    def knots(self) -> Floats:
        """Return points on both sides of each kernel, on a grid that others will share."""
        step = 2.0 ** math.ceil(math.log2(self.bandwidth))
        below = np.unique(np.floor(self.centres / step))
        margins = [below[0] - _MARGIN, below[-1] + _MARGIN]
        return np.asarray(np.concatenate([below, below + 1, margins]) * step)


class KernelScorer(Scorer):
    """The log density of each class's mixture, given in z = (x - origin) / unit."""

    def __init__(self, mixtures: Sequence[Mixture], origin: float, unit: float) -> None:
        self._origin, self._unit = origin, unit
        mixtures = [mixture.thinned() for mixture in mixtures]
        h = np.array([mixture.bandwidth for mixture in mixtures])
        knots, terms = _tabulate(mixtures)
        tails = []
        for end, value in ((0, terms[0, 0]), (-1, terms[-1].sum(axis=0))):
            reach = knots[end] - np.array([mixture.centres[end] for mixture in mixtures])
            tails.append([[value, -reach / h**2, -0.5 / h**2]])
        self._knots = knots
        self._frames = np.column_stack(
            [np.append(knots[0], knots), np.concatenate([[1], 1 / np.diff(knots), [1]])]
        )
        self._ceiling = -np.log(h * math.sqrt(2 * math.pi)) - math.log(unit)
        self._terms = np.concatenate([tails[0], terms, tails[1]])
        self._terms[:, 0] += self._ceiling

    def score(self, rows: Rows, out: Floats) -> None:
        with np.errstate(over="ignore"):
            z = (rows.toarray()[:, 0] - self._origin) / self._unit
        kernel.parabolas(self._knots, self._frames, self._terms, self._ceiling, z, out)


def _tabulate(mixtures: Sequence[Mixture]) -> tuple[Floats, Floats]:
    """Return knots, and between each two the terms of a + b t + c t**2 on 0 <= t <= 1."""

    def exact(z: Floats) -> Floats:
        return np.column_stack([kernel.log_kernel_sum(*m, z) for m in mixtures])

    knots = np.unique(np.concatenate([mixture.knots() for mixture in mixtures]))
    low, high, at_knots = knots[:-1], knots[1:], exact(knots)
    first, middle, last = at_knots[:-1], exact((low + high) / 2), at_knots[1:]
    lows, terms = [], []
    for halvings in range(_MOST_HALVINGS + 1):
        bend = 2 * (first + last) - 4 * middle
        slope = last - first - bend
        quarters = [exact(low + t * (high - low)) for t in (0.25, 0.75)]
        # A piece that floating point can barely halve stays as it is.
        done = (halvings == _MOST_HALVINGS) | (high - low <= 8 * np.spacing(np.abs(low)))
        allowed = _TOLERANCE * (1 - np.max([first, middle, last], axis=0))
        done |= np.all(
            [
                np.abs(first + t * (slope + t * bend) - value) <= allowed
                for t, value in zip((0.25, 0.75), quarters, strict=True)
            ],
            axis=(0, 2),
        )
        lows.append(low[done])
        terms.append(np.stack([first, slope, bend], axis=1)[done])
        if done.all():
            break
        cut = (low + high) / 2
        low, high, first, middle, last = (
            np.concatenate([lower[~done], upper[~done]])
            for lower, upper in (
                (low, cut),
                (cut, high),
                (first, middle),
                quarters,
                (middle, last),
            )
        )
    order = np.argsort(starts := np.concatenate(lows))
    return np.append(starts[order], knots[-1]), np.concatenate(terms)[order]
