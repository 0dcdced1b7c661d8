"""The logistic score of a blend: one class against the rest, on all views side by side.

A document is the idf of each term that it holds, scaled to unit length. Terms that occur
in exactly the same documents get the same weights, so each such group is solved and stored
as one column. Most terms occur once, and there are several times fewer groups than terms.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from probclf._kernels import text as kernels
from probclf._kernels.labels import number_records
from probclf._support.memory import memory_limit, require_memory
from probclf._support.state import Storable
from probclf._types import Codes, Floats, Indices
from probclf._validation.labels import join_classes
from probclf.text._classifier.corpus import Corpus
from probclf.text._classifier.descent import solve
from probclf.text._classifier.sample import Presence, Sample, presence
from probclf.text._terms.tally import inverse_frequency
from probclf.text._terms.vocabulary import invert

_MOST_BYTES = 2e9
_MOST_WORK = 1e10  # entries times classes


@dataclass(frozen=True, eq=False)
class Logistic(Storable):
    """The group of each term, view after view, and what a term of each group adds."""

    groups: Codes
    weights: NDArray[np.float32]
    """Groups x classes, times the idf, before division by the document's length."""
    intercepts: NDArray[np.float32]

    @classmethod
    def fit(cls, corpus: Corpus, held_out: Indices) -> tuple[Self, Floats]:
        """Fit to the sample, and return also the out-of-fold scores of some of its rows."""
        assert corpus.sample is not None
        squares = _squared_idf(corpus)
        groups, firsts, X = _group_columns(corpus.sample, squares)
        require_memory(
            12 * len(firsts) * len(corpus.classes),
            f"a blend of {len(corpus.classes):,} classes on {len(firsts):,} columns",
            "lower max_features, or use method='counts'",
        )
        sizes = np.bincount(groups)
        gains = sizes * squares[firsts]
        weights, intercepts, scores = solve(
            X, gains, corpus.sample, len(corpus.classes), held_out
        )
        weights /= sizes[:, None].astype(np.float32)
        return cls(groups, weights, intercepts), scores

    def check(self, corpus: Corpus) -> None:
        """Raise ValueError unless this suits the corpus."""
        groups, weights = self.groups, self.weights
        if not (
            (groups.dtype, weights.dtype) == (np.dtype("i4"), np.dtype("f4"))
            and groups.shape == (sum(counts.n_features for counts in corpus.counts),)
            and weights.shape[1:] == self.intercepts.shape == (len(corpus.classes),)
            and 0 <= groups.min() <= groups.max() < len(weights)
            and np.isfinite(weights).all()
            and np.isfinite(self.intercepts).all()
        ):
            raise ValueError("its logistic weights do not match its terms and classes")


class LogisticScorer:
    """The logistic score of documents, less the intercept, from their terms."""

    def __init__(self, logistic: Logistic, corpus: Corpus) -> None:
        ends = np.cumsum([counts.n_features for counts in corpus.counts])
        self.groups = np.split(np.ascontiguousarray(logistic.groups), ends[:-1])
        self.weights = np.ascontiguousarray(logistic.weights)
        self.squares = np.zeros(len(self.weights), np.float32)
        self.squares[logistic.groups] = _squared_idf(corpus)
        self.score = kernels.GroupWeights(self.groups, self.weights, self.squares).score


def is_affordable(runs: Sequence[Corpus]) -> bool:
    """Tell whether a blend of these would fit in memory, and take a few minutes at most."""
    samples = [run.sample for run in runs if run.sample is not None]
    n_entries, n_documents = sum(it.size for it in samples), sum(map(len, samples))
    n_terms = sum(len(vocabulary) for run in runs for vocabulary in run.vocabularies)
    n_classes = len(join_classes(*(run.classes for run in runs)))
    n_bytes = 24 * n_entries + 1000 * n_documents + 4 * n_terms * n_classes
    work = (n_entries + 100 * n_documents) * n_classes
    return n_bytes <= min(_MOST_BYTES, memory_limit() / 4) and work <= _MOST_WORK


def _squared_idf(corpus: Corpus) -> Floats:
    frequencies = np.concatenate([counts.table.feature_totals for counts in corpus.counts])
    return inverse_frequency(frequencies, corpus.class_count.sum()) ** 2


def _group_columns(sample: Sample, rarity: Floats) -> tuple[Codes, Indices, Presence]:
    """Return the group of each column, the first column of each, and those columns."""
    keys = np.random.default_rng(0).integers(2**64, size=len(sample), dtype=np.uint64)
    signatures = np.concatenate([view.T @ keys for view in sample.views])
    groups = np.empty(len(signatures), np.int32)
    firsts = number_records(signatures.view(np.uint32).reshape(-1, 2), groups)
    # The common ones go together, and stay in the cache. 16 bits get a radix sort.
    coarse = rarity[firsts].astype(np.float16).view(np.uint16)
    order = np.argsort(coarse, kind="stable").astype(np.int32)
    groups, firsts = invert(order, len(order))[groups], firsts[order]
    X = sparse.hstack(sample.views, format="csr")
    starts, columns = X.indptr.astype(np.int64), X.indices.astype(np.int32, copy=False)
    kernels.renumber(starts, columns, None, invert(firsts.astype(np.int32), len(groups)))
    return groups, firsts, presence(columns[: starts[-1]], starts, len(firsts))
