"""Scoring documents as they are tokenized, a block at a time."""

from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from probclf._kernels import text as kernels
from probclf._scorers import Scorer
from probclf._types import Floats
from probclf.text._corpus import Corpus, width
from probclf.text._logistic import LogisticScorer
from probclf.text._mixture import Mixture, Pair
from probclf.text._reader import Reader
from probclf.text._sample import Bags


class Documents:
    """Strings, with as much of the interface of `Rows` as Bayes' rule uses."""

    def __init__(self, texts: list[Any], first_row: int = 0) -> None:
        self.texts, self.n_rows, self.first_row = texts, len(texts), first_row

    @classmethod
    def read(cls, reader: Reader, X: Iterable[str]) -> Self:
        """Check and hold the documents."""
        return cls([text for batch in reader.batches(X) for text in batch])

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
        factors = self.factors(views)
        scores = np.empty((factors.shape[1], *out.shape))
        for view, bags in enumerate(views):
            self.score_counts(view, bags, scores[2 * view : 2 * view + 2])
        if self.logistic:
            self.logistic.score(views, scores[-1])
        scores *= factors.T[:, :, None]
        np.add(scores.sum(axis=0), self.offsets(views, factors), out=out)

    def factors(self, views: list[Bags]) -> Floats:
        """Return what each score is multiplied by: documents x scores."""
        starts = views[0].starts
        return self.calibration.factors(np.subtract(starts[1:], starts[:-1], dtype=float))

    def offsets(self, views: list[Bags], factors: Floats) -> Floats:
        """Return the part of the result that no term carries.

        The multinomials' priors, the logistic intercepts and the calibration's bias take
        the place of the class frequencies, unless no term is known.
        """
        starts: Any = sum(bags.starts for bags in views)
        offsets = (factors[:, :, None] * self._constants).sum(axis=1) + self._bias
        return np.asarray(offsets * (starts[1:, None] > starts[:-1, None]))

    def bags(self, texts: list[Any]) -> list[Bags]:
        """Return the known terms of the documents, in each view."""
        views = kernels.count_known(self.reader.tokenizer, texts, self._compiled)
        return [Bags(columns, np.concatenate(([0], ends))) for ends, columns, _ in views]

    def score_counts(self, view: int, bags: Bags, out: Floats) -> None:
        """Write the two naive Bayes scores of one view."""
        rows = bags.rows(self._widths[view])
        for scorer, scores in zip(self.pairs[view], out, strict=True):
            scorer.score(rows, scores)
