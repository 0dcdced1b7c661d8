"""The scorers of categories that each depend on one other column."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from probclf._kernels import pairs as kernel
from probclf._kernels.rows import Rows
from probclf._kernels.tables import places
from probclf._scorers import Score, Scorer
from probclf._scorers.limit import keep_lowest_order, resolve
from probclf._statistics.levels import starts_of
from probclf._types import Codes, Floats, Indices
from probclf._validation.frame import dense_blocks

Arcs = list[tuple[int, int]]
"""Columns, each with its parent or -1, which is listed before it."""

LEAST_ALPHA = 1e-300
"""At or below this, an alpha counts as 0."""

_SCRATCH = 1 << 16  # scores


class TreeScorer(Scorer):
    """score[c] = sum over arcs of table[c, x of parent, x], summed over missing cells."""

    def __init__(self, arcs: Arcs, tables: list[Floats], starts: Indices) -> None:
        flat = [table.reshape(len(table), -1).T for table in tables]
        firsts = starts_of(np.array([len(part) for part in flat]))[:-1]
        self._arcs = np.ascontiguousarray(np.column_stack([arcs, firsts])[::-1])
        self._table, self._starts = np.ascontiguousarray(np.vstack(flat)), starts

    def score(self, rows: Rows, out: Floats) -> None:
        for part, block in dense_blocks(rows):
            cells = places(block, self._starts)
            kernel.score_tree(cells, self._starts, self._arcs, self._table, out[part])


class StarScorer(Scorer):
    """The log of the mean likelihood of the trees in which one column is parent to all.

    `singles` is levels x classes, and `pairs` is as the kernel's `score_stars` takes it. A
    column is no parent where it is missing, nor if it has only one level.
    """

    def __init__(
        self, singles: Floats, pairs: Floats, starts: Indices, offsets: Indices
    ) -> None:
        sizes = np.diff(starts)
        parents = np.flatnonzero(np.repeat(sizes > 1, sizes))
        self._singles = np.full((len(singles) + 1, singles.shape[1]), -np.inf)
        self._singles[parents] = singles[parents]
        self._pairs, self._starts, self._offsets = pairs, starts, offsets

    def each_star(self, cells: Codes) -> Iterator[tuple[slice, Floats]]:
        """Yield runs of rows, each with its rows x parents x classes of log-likelihoods."""
        shape = cells.shape[1], self._singles.shape[1]
        step = _SCRATCH // math.prod(shape) + 1
        for start in range(0, len(cells), step):
            some = cells[start : start + step]
            scores = np.empty((len(some), *shape))
            kernel.score_stars(some, self._offsets, self._singles, self._pairs, scores)
            yield slice(start, start + step), scores

    def score(self, rows: Rows, out: Floats) -> None:
        for part, block in dense_blocks(rows):
            cells = places(block, self._starts)
            for run, scores in self.each_star(cells):
                kernel.log_mean(scores, out[part][run])


class VanishingScorer(Scorer):
    """The limit of a scorer as its alpha goes to 0, where sums keep it from being additive.

    Once alpha is negligible beside the least count, a score is leading + order * log(alpha)
    for a whole order. Two such alphas give both pieces.
    """

    def __init__(self, smoothed: Callable[[float], Scorer], least_count: float) -> None:
        self._alphas = [
            max(1e-100 * least_count, LEAST_ALPHA) * step for step in (1, math.e)
        ]
        self._scorers = [smoothed(alpha) for alpha in self._alphas]

    def score(self, rows: Rows, out: Floats) -> None:
        out[:] = resolve(out, self._pieces(rows, out))

    def for_posterior(self, log_prior: Floats) -> Score:
        possible = log_prior > -np.inf
        return lambda rows, out: keep_lowest_order(out, self._pieces(rows, out), possible)

    def _pieces(self, rows: Rows, leading: Floats) -> Floats:
        other = np.empty_like(leading)
        for scorer, out in zip(self._scorers, (leading, other), strict=True):
            scorer.score(rows, out)
        order = np.rint(other - leading)
        leading -= order * math.log(self._alphas[0])
        return order
