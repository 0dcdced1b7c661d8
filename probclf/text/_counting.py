"""From documents to a tally of their terms and a sparse matrix of their counts."""

import itertools
import sys
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from probclf import _threads
from probclf._kernels import text as kernels
from probclf.text._reader import Batch, Reader
from probclf.text._tally import Limits, Tally, merge, vocabulary_of
from probclf.text._vocabulary import Numbers, Vocabulary, invert

_MAX_INT32 = 2**31 - 1


class Rows(NamedTuple):
    """The counts of a batch. Row ``i`` stops before entry ``ends[i]``."""

    ends: NDArray[np.int64]
    numbers: Numbers
    counts: NDArray[np.int32]


class Survey:
    """One pass over documents whose terms are not known in advance.

    Each thread collects terms in a learner of its own, under its own numbers, and the
    learners merge at the end. Columns go by term, so none of that shows in the result.
    """

    def __init__(
        self, reader: Reader, documents: Iterable[Any], *, frequencies: bool, rows: bool
    ) -> None:
        idle = [kernels.Learner(frequencies)]
        n_documents = {idle[0]: 0}

        def count(batch: Batch) -> tuple[kernels.Learner, Rows] | None:
            try:
                learner = idle.pop()
            except IndexError:
                learner = kernels.Learner(frequencies)
            counted = Rows(*learner.count(reader.tokenizer, batch))
            n_documents[learner] = n_documents.get(learner, 0) + len(batch)
            idle.append(learner)
            return (learner, counted) if rows else None

        counted = list(filter(None, reader.map(count, documents)))
        idle.sort(key=lambda learner: len(learner.terms), reverse=True)
        tallies = [Tally(it.terms, it.frequencies(), n_documents[it]) for it in idle]
        self.tally, self._numberings = merge(tallies, into=tallies[0].terms)
        self._batches = [(idle.index(learner), batch) for learner, batch in counted]

    def finish(self, limits: Limits) -> tuple[Vocabulary, list[Rows]]:
        """Choose the vocabulary, and hand over the rows in its columns."""
        order = limits.choose(self.tally)
        vocabulary = vocabulary_of(self.tally.terms, order)
        batches, self._batches = self._batches, []
        if not batches:
            return vocabulary, []
        n_terms = len(self.tally.terms)
        columns = vocabulary.columns if len(order) == n_terms else invert(order, n_terms)
        # The first learner's numbers are those of the merged tally.
        by_learner = [columns, *(columns.take(part) for part in self._numberings[1:])]

        def renumber(batch: tuple[int, Rows]) -> Rows:
            learner, (ends, numbers, counts) = batch
            size = kernels.renumber(ends, numbers, counts, by_learner[learner])
            return Rows(ends, numbers[:size], counts[:size])

        return vocabulary, _threads.run(renumber, batches)


def count_known(
    reader: Reader, documents: Iterable[Any], vocabulary: Vocabulary
) -> list[Rows]:
    """Count the terms that have a column."""

    def count(batch: Batch) -> Rows:
        terms, columns = vocabulary.terms, vocabulary.columns
        return Rows(*kernels.count_known(reader.tokenizer, batch, terms, columns))

    return list(reader.map(count, documents))


def to_matrix(
    batches: Sequence[Rows], n_columns: int, dtype: np.dtype[Any], *, binary: bool
) -> Any:
    """Stack batches of rows in a CSR matrix."""
    rows = [0, *itertools.accumulate(len(batch.ends) for batch in batches)]
    entries = [0, *itertools.accumulate(len(batch.counts) for batch in batches)]
    index_dtype = np.int32 if max(rows[-1], entries[-1]) <= _MAX_INT32 else np.int64
    indptr = np.zeros(rows[-1] + 1, index_dtype)
    indices = np.empty(entries[-1], index_dtype)
    data = np.empty(entries[-1], dtype)
    may_wrap = not binary and dtype.kind in "iu" and dtype.itemsize < 4

    def fill(i: int) -> None:
        ends, numbers, counts = batches[i]
        if may_wrap and counts.max(initial=0) > np.iinfo(dtype).max:
            row = rows[i] + np.searchsorted(ends, counts.argmax(), side="right")
            raise ValueError(
                f"document {row} holds a term {counts.max()} times, which dtype={dtype}"
                " cannot hold: use a wider dtype, or binary=True"
            )
        indptr[rows[i] + 1 : rows[i + 1] + 1] = ends + entries[i]
        indices[entries[i] : entries[i + 1]] = numbers
        data[entries[i] : entries[i + 1]] = 1 if binary else counts

    def fill_some(first: int) -> None:
        for i in range(first, min(first + 16, len(batches))):
            fill(i)

    # Threads that wrote neighbouring batches would wait on each other's page faults.
    _threads.run(fill_some, range(0, len(batches), 16))
    return _csr_type()((data, indices, indptr), shape=(rows[-1], n_columns))


def _csr_type() -> Any:
    """Follow scikit-learn's choice between SciPy's two interfaces, if it is loaded."""
    get_config: Any = getattr(sys.modules.get("sklearn"), "get_config", dict)
    wants_array = get_config().get("sparse_interface") == "sparray"
    return sparse.csr_array if wants_array else sparse.csr_matrix
