"""Categories that depend on the class and on one other column."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from probclf._kernels.rows import Rows
from probclf._scorers import Scorer
from probclf._scorers.dependent import (
    LEAST_ALPHA,
    Arcs,
    StarScorer,
    TreeScorer,
    VanishingScorer,
)
from probclf._scorers.limit import leading_term, order_of_zero, resolve
from probclf._statistics.pairs import PairCounts
from probclf._types import Codes, Domain, Floats, Indices
from probclf._validation.arguments import check_whole
from probclf.families._base import Family
from probclf.families._categorical import Categorical

_DECIMALS = 12  # of a nat: closer informations tie, so that rounding cannot pick the tree


@dataclass(frozen=True, eq=False)
class PairFamily(Family[PairCounts]):
    """A family whose tables P(x_j | c, x of a parent) are smoothed counts of pairs."""

    alpha: float = 1.0
    n_categories: Indices | None = None

    def __post_init__(self) -> None:
        checked = Categorical(self.alpha, n_categories=self.n_categories)
        self.__dict__.update(alpha=checked.alpha, n_categories=checked.n_categories)

    @property
    def domain(self) -> Domain:
        """The values that it takes."""
        return "gaps"

    @property
    def smoothing(self) -> Categorical:
        """The family that says what is added to each count."""
        return Categorical(self.alpha)

    def summarize(
        self, rows: Rows, labels: Codes, n_classes: int, weights: Floats | None
    ) -> PairCounts:
        """Count the pairs of codes of a batch."""
        assert self.n_categories is not None
        return PairCounts.of_rows(rows, self.n_categories, labels, n_classes, weights)

    def check(self, statistics: PairCounts) -> None:
        """Refuse statistics of another kind or width."""
        shape = np.shape(self.n_categories)  # type: ignore[arg-type]
        if not (isinstance(statistics, PairCounts) and shape == (statistics.n_features,)):
            raise ValueError(f"{type(self).__name__} needs the counts of pairs of levels")

    def compile(self, statistics: PairCounts) -> Scorer:
        """Return the scorer of these counts."""
        if self.alpha > LEAST_ALPHA:
            return self._scorer(statistics)
        tables = statistics.pairs, statistics.singles.counts
        least = min(table.min(initial=1, where=table > 0) for table in tables)
        return VanishingScorer(lambda a: replace(self, alpha=a)._scorer(statistics), least)

    def log_table(self, statistics: PairCounts, j: int, parent: int) -> Floats:
        """Return classes x the parent's levels (one, for -1) x those of column j."""
        if parent < 0:
            own = slice(*statistics.singles.starts[j : j + 2])
            counts = statistics.singles.counts[:, None, own]
        else:
            counts = statistics.between(parent, j)
        counts = counts + self.smoothing.added_counts(counts.shape[2])
        ratio = counts, counts.sum(axis=2, keepdims=True), max(counts.shape[2], 1)
        return resolve(leading_term(*ratio), order_of_zero(*ratio))

    @abstractmethod
    def _scorer(self, statistics: PairCounts) -> Scorer:
        """Return the scorer for a positive alpha."""

    def _draw(
        self, statistics: PairCounts, arcs: Arcs, c: int, n: int, rng: np.random.Generator
    ) -> Indices:
        X = np.zeros((n, statistics.n_features), np.int64)
        for j, parent in arcs:
            if statistics.singles.sizes[j] > 1:
                given = X[:, parent] if parent >= 0 else np.zeros(n)
                for u, p in enumerate(np.exp(self.log_table(statistics, j, parent)[c])):
                    X[given == u, j] = rng.choice(len(p), (given == u).sum(), p=p / p.sum())
        return X


@dataclass(frozen=True, eq=False)
class TreeAugmented(PairFamily):
    """P(x | c) = prod P(x_j | c, x of j's parent), for the likeliest tree of parents.

    That is the maximum spanning tree on I(X_i; X_j | C) (Chow and Liu, 1968; Friedman,
    Geiger and Goldszmidt, 1997). A column of fewer than two levels stays out of it.
    """

    root: int = 0

    def check(self, statistics: PairCounts) -> None:
        """Refuse statistics of another kind or width."""
        super().check(statistics)
        check_whole(self.root, "root", 0, statistics.n_features - 1)

    def arcs(self, statistics: PairCounts) -> Arcs:
        """Return every column with its parent, from the root down."""
        from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

        varies = statistics.singles.sizes > 1
        nodes = np.flatnonzero(varies)
        alone = [(j, -1) for j in np.flatnonzero(~varies).tolist()]
        if not len(nodes):
            return alone
        # Ranks are distinct, so the tree is unique. Of tied pairs the earlier wins.
        i, j = np.triu_indices(len(nodes), 1)
        gains = statistics.information[nodes[i], nodes[j]].round(_DECIMALS)
        order, ranks = np.argsort(-gains, kind="stable"), np.zeros((len(nodes),) * 2)
        ranks[i[order], j[order]] = 1 + np.arange(len(order))
        root = (nodes == self.root).argmax()
        down, parents = breadth_first_order(minimum_spanning_tree(ranks), root, False)
        return [(nodes[v], -1 if v == root else nodes[parents[v]]) for v in down] + alone

    def sample(
        self, statistics: PairCounts, c: int, n: int, rng: np.random.Generator
    ) -> Any:
        """Draw n rows of codes of class c, from the root down."""
        return self._draw(statistics, self.arcs(statistics), c, n, rng)

    def _scorer(self, statistics: PairCounts) -> TreeScorer:
        arcs = self.arcs(statistics)
        tables = [self.log_table(statistics, *arc) for arc in arcs]
        return TreeScorer(arcs, tables, statistics.singles.starts)


@dataclass(frozen=True, eq=False)
class OneDependence(PairFamily):
    """P(x | c) = the mean over i of P(x_i | c) prod P(x_j | c, x_i).

    The method of Webb, Boughton and Wang (2005). A missing x_i is left out of the mean.
    """

    @property
    def smoothing(self) -> Categorical:
        """The m-estimate: a row meets d * d thin tables, and Laplace's rule swamps them."""
        return Categorical(equivalent_sample_size=self.alpha)

    def sample(
        self, statistics: PairCounts, c: int, n: int, rng: np.random.Generator
    ) -> Any:
        """Draw n rows of codes of class c, each from the tree of a random parent."""
        parents = np.flatnonzero(statistics.singles.sizes > 1).tolist() or [0]
        shares = rng.multinomial(n, np.full(len(parents), 1 / len(parents)))
        parts = []
        for i, share in zip(parents, shares.tolist(), strict=True):
            star = [(i, -1), *((j, i) for j in range(statistics.n_features) if j != i)]
            parts += [self._draw(statistics, star, c, share, rng)] if share else []
        return np.vstack(parts)

    def _scorer(self, statistics: PairCounts) -> StarScorer:
        singles = self.smoothing.log_probabilities(statistics.singles).T
        pairs = log_conditionals(statistics, self.smoothing)
        return StarScorer(singles, pairs, statistics.singles.starts, statistics.offsets)


def log_conditionals(
    statistics: PairCounts, smoothing: Categorical, taken: float = 0
) -> Floats:
    """Return pairs x 2 x classes: log P(earlier | later), then log P(later | earlier).

    `taken` is a weight that is first removed from the very pair that is asked about.
    """
    sizes = statistics.singles.sizes
    each = smoothing.added_counts(sizes)

    def log(counts: Floats, added: Any) -> Floats:
        return np.asarray(np.log(np.maximum(counts - taken, 0) + added))

    table = np.empty((statistics.pairs.shape[1], 2, statistics.n_classes))
    blocks = statistics.blocks(statistics.pairs), statistics.blocks(table.T)
    for (j, counts), (_, out) in zip(*blocks, strict=True):
        earlier, totals = statistics.margins(j, counts)
        widths = sizes[earlier]
        out[:, 0] = log(counts, each[earlier].repeat(widths))
        out[:, 0] -= log(totals, each[earlier] * widths).repeat(widths, axis=2)
        out[:, 1] = log(counts, each[j])
        out[:, 1] -= log(counts.sum(axis=1, keepdims=True), each[j] * sizes[j])
    return table
