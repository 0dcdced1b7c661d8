"""Reading labelled documents a chunk at a time, in bounded memory."""

import itertools
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any

import numpy as np

from probclf._classifier.summary import grow_classes
from probclf._types import Codes, Floats, Labels
from probclf._validation.arguments import check_amounts
from probclf._validation.labels import encode_labels
from probclf.text._classifier.corpus import Corpus, extend
from probclf.text._classifier.logistic import is_affordable
from probclf.text._classifier.recipe import Recipe
from probclf.text._terms.reader import Batch, Reader

_BATCHES_IN_A_CHUNK = 128  # 32 million characters
_DOCUMENTS_IN_A_CHUNK = 100_000


def learn(
    recipe: Recipe,
    X: Iterable[str],
    y: Any,
    sample_weight: Any,
    *,
    method: str = "counts",
    runs: tuple[Corpus, ...] = (),
    known: Labels | None = None,
    declared: Labels | None = None,
) -> tuple[Labels, tuple[Corpus, ...], bool]:
    """Add documents to `runs`, whose classes are `known`.

    Return all the classes, the new runs, and whether their samples are whole, for a blend.
    """

    def grown(classes: Labels | None, labels: Labels | None) -> Labels | None:
        if classes is None or labels is None:
            return labels if classes is None else classes
        return grow_classes(classes, labels, declared is not None)

    classes, whole = grown(declared, known), method != "counts"
    n_chunks = n_counted = 0
    for labels, corpus in _read_corpora(recipe.reader, X, y, sample_weight):
        classes, n_chunks = grown(classes, labels), n_chunks + 1
        if corpus is not None:
            whole = whole and (method == "blend" or is_affordable([*runs, corpus]))
            runs = extend(runs, corpus, recipe.max_features, bounded=not whole)
            n_counted += 1
    if n_chunks and not n_counted:
        raise ValueError("sample_weight is zero for every document: give some a weight")
    if classes is None or not runs:
        raise ValueError("X holds no documents, while a minimum of 1 is required")
    return classes, runs, whole


def _read_corpora(
    reader: Reader, X: Iterable[str], y: Any, sample_weight: Any
) -> Iterator[tuple[Labels, Corpus | None]]:
    """Yield the labels of each chunk, and its corpus if any document has weight."""
    labels, weights = _Column(y, "y"), _Column(sample_weight, "sample_weight")
    if not labels.is_stream:
        classes, codes = encode_labels(y, None)
        labels = _Column(codes, "y")
    if isinstance(sample_weight, Real):
        weights = _Column(itertools.repeat(sample_weight), "sample_weight", endless=True)
    elif sample_weight is not None and not weights.is_stream:
        weights = _Column(check_amounts(sample_weight, "sample_weight"), "sample_weight")

    batches = reader.batches(X)
    while chunk := _next_chunk(batches):
        n = sum(map(len, chunk))
        codes = labels.take(n)
        amounts = None if sample_weight is None else weights.take(n)
        try:
            if labels.is_stream:
                classes, codes = encode_labels(codes, n)
            if weights.is_stream:
                amounts = check_amounts(amounts, "sample_weight")
        except ValueError as error:
            if first := labels.position - n:
                error.add_note(f"Rows are counted here from document {first}.")
            raise
        yield classes, _count(reader, chunk, classes, codes, amounts)
    labels.finish()
    if sample_weight is not None:
        weights.finish()


def _next_chunk(batches: Iterator[Batch]) -> list[Batch]:
    chunk, n_documents = [], 0
    for batch in itertools.islice(batches, _BATCHES_IN_A_CHUNK):
        chunk.append(batch)
        if (n_documents := n_documents + len(batch)) >= _DOCUMENTS_IN_A_CHUNK:
            break
    return chunk


def _count(
    reader: Reader,
    chunk: list[Batch],
    classes: Labels,
    codes: Codes,
    weights: Floats | None,
) -> Corpus | None:
    if weights is not None and not weights.all():
        # A document of no weight must not even add its terms to the vocabulary.
        kept = np.flatnonzero(weights)
        documents = itertools.compress(itertools.chain(*chunk), weights.tolist())
        chunk, codes, weights = list(reader.batches(documents)), codes[kept], weights[kept]
    return Corpus.of(reader, chunk, classes, codes, weights) if chunk else None


class _Column:
    """A value for each document: in an array, or from an iterator that is read in step."""

    def __init__(self, values: Any, name: str, *, endless: bool = False) -> None:
        self.is_stream = isinstance(values, Iterator)
        self.position = 0
        self._values, self._name, self._endless = values, name, endless

    def take(self, n: int) -> Any:
        start, self.position = self.position, self.position + n
        if self.is_stream:
            part = list(itertools.islice(self._values, n))
        else:
            part = self._values[start : self.position]
        if len(part) < n:
            raise self._mismatch(f"ends after {start + len(part)}, and X goes on")
        return part

    def finish(self) -> None:
        rest = self._values if self.is_stream else self._values[self.position :]
        if not self._endless and list(itertools.islice(rest, 1)):
            raise self._mismatch(f"goes on after the {self.position} documents of X")

    def _mismatch(self, how: str) -> ValueError:
        return ValueError(
            f"X and {self._name} have inconsistent numbers of samples: {self._name} {how}"
        )
