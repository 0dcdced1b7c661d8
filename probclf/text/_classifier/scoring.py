"""Scoring documents as they are tokenized, a block at a time."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from probclf._kernels import text as kernels
from probclf._kernels.rows import csr_rows
from probclf._scorers import Scorer
from probclf._types import Codes, Floats, Indices
from probclf.text._classifier.corpus import Corpus, width
from probclf.text._classifier.logistic import LogisticScorer
from probclf.text._classifier.mixture import Mixture, Pair
from probclf.text._terms.reader import Reader


class Bags(NamedTuple):
    """The known terms of some documents in one view: CSR, with no values."""

    starts: Indices
    columns: Codes


class Documents:
    """Strings, with as much of the interface of `Rows` as Bayes' rule uses."""

    def __init__(self, texts: list[Any], first_row: int = 0) -> None:
        self.texts, self.n_rows, self.first_row = texts, len(texts), first_row

    @classmethod
    def read(cls, reader: Reader, X: Iterable[str]) -> Self:
        """Check and hold the documents."""
        return cls([*itertools.chain.from_iterable(reader.batches(X))])

    @property
    def size(self) -> int:
        """The number of characters, which is about that of terms."""
        return sum(map(len, self.texts))

    def block(self, start: int, stop: int) -> Self:
        """Return documents `start` to `stop`."""
        return type(self)(self.texts[start:stop], self.first_row + start)


class TextScorer(Scorer):
    """The calibrated sum of the scores of every view, without the prior."""

    def __init__(
        self, reader: Reader, corpus: Corpus, mixture: Mixture, pairs: Sequence[Pair]
    ) -> None:
        self.reader, self.vocabularies, self.pairs = reader, corpus.vocabularies, pairs
        self.calibration = mixture.calibration
        self.logistic = mixture.logistic and LogisticScorer(mixture.logistic, corpus)
        self._compiled = [vocabulary.compiled for vocabulary in corpus.vocabularies]
        self._widths = [width(vocabulary) for vocabulary in corpus.vocabularies]
        # Computing them would be a quarter of a call on one short text.
        self._factors_by_length = self.calibration.factors(np.arange(512.0))
        # A class without documents gets zeros, so that only its prior rules it out.
        count = corpus.class_count
        log_frequency = np.log(np.where(count, count, count.sum())) - np.log(count.sum())
        self._bias = np.where(count, self.calibration.bias, 0) - log_frequency
        self._constants = np.zeros((len(self.calibration.scales), len(count)))
        self._constants[: 2 * len(pairs) : 2] = log_frequency
        if mixture.logistic:
            self._constants[-1] = mixture.logistic.intercepts

    def score(self, rows: Documents, out: Floats) -> None:  # type: ignore[override]
        views = self.bags(rows.texts)
        scores = np.empty((len(self._constants), *out.shape))
        for view, bags in enumerate(views):
            self.score_counts(view, bags, scores[2 * view : 2 * view + 2])
        if self.logistic:
            self.logistic.score(views, scores[-1])
        self._mix(views, scores, out)

    def offsets(self, views: list[Bags]) -> Floats:
        """Return the part of one document's result that no term carries."""
        out = np.empty((1, len(self._bias)))
        self._mix(views, np.zeros_like(self._constants)[:, None], out)
        return np.asarray(out[0])

    def bags(self, texts: list[Any]) -> list[Bags]:
        """Return the known terms of the documents, in each view."""
        views = kernels.count_known(self.reader.tokenizer, texts, self._compiled)
        return [Bags(starts, columns) for starts, columns, _ in views]

    def score_counts(self, view: int, bags: Bags, out: Floats) -> None:
        """Write the two naive Bayes scores of one view."""
        starts, columns = bags
        ones = np.ones(len(columns), np.int8)
        rows = csr_rows(
            ones, columns, starts, len(starts) - 1, self._widths[view], "counts"
        )
        multinomial, complement = self.pairs[view]
        multinomial.score(rows, out[0])
        complement.score(rows, out[1])

    def _mix(self, views: list[Bags], scores: Floats, out: Floats) -> None:
        """Join the scores.

        The multinomials' priors, the logistic intercepts and the calibration's bias take
        the place of the class frequencies, unless no term is known.
        """
        starts = views[0].starts
        lengths = starts[1:] - starts[:-1]
        try:
            factors = self._factors_by_length.take(lengths, axis=0)
        except IndexError:
            factors = self.calibration.factors(lengths.astype(float))
        kernels.mix_scores(scores, factors, self._constants, self._bias, views, out)
