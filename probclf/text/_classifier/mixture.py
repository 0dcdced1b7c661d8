"""Several scores of a document, and the calibration that joins them.

Each view is scored twice, as multinomial and as complement naive Bayes, and a blend adds
the score of a logistic regression on all the views. Every score is fitted to all the
documents, and the calibration to what it would have been without each of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from probclf import _threads
from probclf._scorers import AdditiveScorer
from probclf._statistics.counts import Counts
from probclf._support.state import Storable
from probclf._types import Floats, Indices
from probclf._validation.matrix import as_rows
from probclf.families import Complement, Multinomial
from probclf.families._left_out import LeftOut, left_out_lengths, left_out_scores
from probclf.model_selection._calibration import Calibration, sample_rows
from probclf.text._classifier.corpus import Corpus
from probclf.text._classifier.logistic import Logistic
from probclf.text._classifier.recipe import Recipe, check_alphas

_CANDIDATES = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
_COMPLEMENT_ALPHA = 10  # times the multinomial's: it pools the counts of many classes

Pair = tuple[AdditiveScorer, AdditiveScorer]


@dataclass(frozen=True, eq=False)
class Mixture(Storable):
    """All that is fitted to a corpus once its counts are final."""

    alphas: tuple[float, ...]
    logistic: Logistic | None
    calibration: Calibration

    def check(self, corpus: Corpus) -> None:
        """Raise ValueError unless this suits the corpus."""
        n_views, calibration = len(corpus.counts), self.calibration
        check_alphas(self.alphas, n_views)
        if self.logistic is not None:
            self.logistic.check(corpus)
        if not (
            len(calibration.scales) == 2 * n_views + (self.logistic is not None)
            and np.array_equal(np.isfinite(calibration.bias), corpus.class_count > 0)
        ):
            raise ValueError("its calibration does not match its views and classes")


def compile_view(counts: Counts, alpha: float) -> Pair:
    """Return the two scorers of a view."""
    multinomial, complement = _families(alpha)
    return multinomial.compile(counts), complement.compile(counts)


def fit_mixture(
    corpus: Corpus, recipe: Recipe, *, blend: bool
) -> tuple[Mixture, list[Pair]]:
    """Return the mixture, and the scorers that were compiled on the way.

    For a blend, the sample of the corpus must hold all its documents.
    """
    held_out = _HeldOut(corpus)
    views = range(len(corpus.counts))
    alphas = (
        tuple(map(held_out.best_alpha, views)) if recipe.alpha == "loo" else recipe.alpha
    )

    def score(view: int) -> tuple[Pair, list[Floats]]:
        pair = compile_view(corpus.counts[view], alphas[view])
        return pair, held_out.scores(view, alphas[view], pair)

    scored = _threads.run(score, views, parallel=corpus.is_large)
    pairs, scores = [pair for pair, _ in scored], [s for _, two in scored for s in two]
    logistic = None
    if blend:
        logistic, out_of_fold = Logistic.fit(corpus, held_out.index)
        scores.append(out_of_fold)
    return Mixture(alphas, logistic, held_out.calibrate(scores)), pairs


def _families(alpha: float) -> tuple[Multinomial, Complement]:
    return Multinomial(alpha), Complement(_COMPLEMENT_ALPHA * alpha)


class _HeldOut:
    """The documents to calibrate on. Each is left out with all its copies."""

    def __init__(self, corpus: Corpus) -> None:
        assert corpus.sample is not None
        index, n_classes = corpus.sample.within_budget(), len(corpus.classes)
        labels, weights = corpus.sample.labels[index], corpus.sample.weights[index]
        # The sample favours small classes, and the loss must not.
        sampled = np.bincount(labels, weights, n_classes)[labels]
        importance = weights / sampled * corpus.class_count[labels]
        # Nothing could have told the class of its only document.
        importance[weights >= corpus.class_count[labels] * (1 - 1e-9)] = 0
        chosen, inflated = sample_rows(labels, n_classes, importance)
        assert inflated is not None

        self.index: Indices = index[chosen]
        self._corpus, self._sample = corpus, corpus.sample.take(self.index)
        self._importance = inflated / inflated.mean() if len(chosen) else inflated
        self._lengths = left_out_lengths(corpus.counts[0], self._left_out(0))

    def scores(self, view: int, alpha: float, pair: Pair) -> list[Any]:
        counts, left = self._corpus.counts[view], self._left_out(view)
        scores: list[Any] = [
            left_out_scores(family, counts, scorer, left)
            for family, scorer in zip(_families(alpha), pair, strict=True)
        ]
        left.add_log_prior(scores[0], counts.class_count)
        return scores

    def calibrate(self, scores: Sequence[Floats]) -> Calibration:
        rows = self._lengths, self._sample.labels, self._corpus.class_count
        # The scores repeat one another, and so do the terms of a word. Until the documents
        # show otherwise, believe a third of their mean.
        ceiling = 1 / (3 * len(scores))
        return Calibration.fit(scores, *rows, self._importance, ceiling=ceiling)

    def best_alpha(self, view: int) -> float:
        """Return the candidate under which this view, calibrated alone, loses least."""

        def loss(alpha: float) -> float:
            scores = self.scores(
                view, alpha, compile_view(self._corpus.counts[view], alpha)
            )
            rows = self._lengths, self._sample.labels, self._importance
            return self.calibrate(scores).loss(scores, *rows)

        return min(_CANDIDATES, key=loss) if len(self.index) else 0.1

    def _left_out(self, view: int) -> LeftOut:
        rows = as_rows(self._sample.views[view], "counts", allow_empty=True)
        return LeftOut(rows, self._sample.labels, self._sample.weights)
