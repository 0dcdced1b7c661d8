"""What fitting learns about terms, how it merges, and which terms it keeps."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from probclf._kernels import text as kernels
from probclf._support.state import Storable
from probclf.text._vocabulary import (
    Numbers,
    PickledAsStored,
    Vocabulary,
    alphabetical,
    restore_terms,
)


@dataclass(frozen=True, eq=False)
class Tally(PickledAsStored):
    """The terms of some documents.

    `frequencies` has a row for each term: the documents that hold it, and its occurrences.
    It is None where nothing called for them to be counted.
    """

    terms: kernels.Terms
    frequencies: NDArray[np.int64] | None
    n_documents: int

    def _state(self) -> dict[str, Any]:
        # Sorted, because the numbering depends on which thread met a term first.
        order = alphabetical(self.terms)
        return {
            "terms": self.terms.packed(order),
            "frequencies": None if self.frequencies is None else self.frequencies[order],
            "n_documents": self.n_documents,
        }

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        tally = cls(restore_terms(state.pop("terms")), **state)
        if not (isinstance(tally.n_documents, int) and tally.n_documents >= 0):
            raise ValueError("the number of documents is invalid")
        if (table := tally.frequencies) is not None and not (
            table.dtype == np.int64
            and table.shape == (len(tally.terms), 2)
            and np.all((table[:, 0] >= 1) & (table[:, 0] <= tally.n_documents))
            and np.all(table[:, 0] <= table[:, 1])
        ):
            raise ValueError("the term frequencies are inconsistent")
        return tally


def merge(
    tallies: Sequence[Tally], into: kernels.Terms | None = None
) -> tuple[Tally, list[Numbers]]:
    """Return the sum of tallies, and the numbers that each one's terms have in it.

    To save a copy, `into` may be the first tally's own terms, if nothing else holds them.
    """
    terms = kernels.Terms() if into is None else into
    numberings = [terms.add_terms(tally.terms) for tally in tallies]
    frequencies = None
    if all(tally.frequencies is not None for tally in tallies):
        frequencies = np.zeros((len(terms), 2), np.int64)
        for tally, numbers in zip(tallies, numberings, strict=True):
            assert tally.frequencies is not None
            for total, part in zip(frequencies.T, tally.frequencies.T, strict=True):
                total[numbers] += part
    n_documents = sum(tally.n_documents for tally in tallies)
    return Tally(terms, frequencies, n_documents), numberings


@dataclass(frozen=True)
class Limits(Storable):
    """The rule by which terms earn a column. The fields are `CountVectorizer`'s."""

    min_df: float
    max_df: float
    max_features: int | None
    binary: bool

    def __post_init__(self) -> None:
        bound: Any
        for name, bound in (("min_df", self.min_df), ("max_df", self.max_df)):
            is_share = isinstance(bound, Real) and not isinstance(bound, Integral)
            if not (0 <= float(bound) <= 1 if is_share else is_count(bound)):
                raise ValueError(
                    f"{name} must be a whole number of at least 1, or a float from 0.0 to"
                    f" 1.0; got {bound!r}"
                )
        if not (self.max_features is None or is_count(self.max_features)):
            raise ValueError(
                "max_features must be a whole number of at least 1, or None;"
                f" got {self.max_features!r}"
            )

    @property
    def can_drop_terms(self) -> bool:
        """Whether the choice depends on frequencies."""
        return (
            self.max_features is not None
            or self.min_df > (1 if is_count(self.min_df) else 0)
            or is_count(self.max_df)
            or self.max_df < 1
        )

    def choose(self, tally: Tally) -> Numbers:
        """Return the numbers of the terms to keep, in the order of their columns."""
        if not tally.terms:
            raise ValueError(
                "empty vocabulary: the documents hold no terms, or only stop words"
            )
        if not self.can_drop_terms:
            return alphabetical(tally.terms)
        fewest, most = (
            bound if is_count(bound) else bound * tally.n_documents
            for bound in (self.min_df, self.max_df)
        )
        if most < fewest:
            raise ValueError(
                f"max_df corresponds to < documents than min_df: {most:g} and {fewest:g}"
            )
        assert tally.frequencies is not None
        documents, occurrences = tally.frequencies.T
        wanted = (fewest <= documents) & (documents <= most)
        if not wanted.any():
            raise ValueError("After pruning, no terms remain: lower min_df or raise max_df")
        if self.max_features is None or wanted.sum() <= self.max_features:
            return alphabetical(tally.terms, wanted)

        weights = documents if self.binary else occurrences
        rank = -int(self.max_features)
        threshold = np.partition(weights[wanted], rank)[rank]
        order = alphabetical(tally.terms, wanted & (weights >= threshold))
        tied = np.flatnonzero(weights[order] == threshold)
        excess = len(order) + rank
        return np.delete(order, tied[len(tied) - excess :])


def vocabulary_of(terms: kernels.Terms, order: Numbers) -> Vocabulary:
    """Give columns to the terms in `order`, holding on to no others."""
    if len(order) == len(terms):
        return Vocabulary(terms, order)
    kept = kernels.Terms()
    kept.add_packed(terms.packed(order))
    return Vocabulary(kept)


@dataclass(frozen=True, eq=False)
class Stream(PickledAsStored):
    """All that `partial_fit` has seen. Adding to it makes a new one.

    Each tally has over twice the terms of the next. A batch is thus merged with others of
    about its size, and the large tallies are shared with the old stream, not copied.
    """

    tallies: tuple[Tally, ...]
    limits: Limits

    def __post_init__(self) -> None:
        if not (
            isinstance(self.limits, Limits)
            and isinstance(self.tallies, tuple)
            and all(isinstance(tally, Tally) for tally in self.tallies)
        ):
            raise ValueError("the stream of batches is invalid")
        if self.limits.can_drop_terms and any(t.frequencies is None for t in self.tallies):
            raise ValueError(NO_FREQUENCIES)

    def extended(self, tally: Tally) -> "Stream":
        """Return the stream with one more batch."""
        start = first_to_merge([len(it.terms) for it in self.tallies], len(tally.terms))
        merged = _total([*self.tallies[start:], tally])
        return Stream((*self.tallies[:start], merged), self.limits)

    @functools.cached_property
    def vocabulary(self) -> Vocabulary:
        """The vocabulary of one fit to all the batches."""
        tally = _total(self.tallies)
        return vocabulary_of(tally.terms, self.limits.choose(tally))

    def _state(self) -> dict[str, Any]:
        return {"tallies": (_total(self.tallies),), "limits": self.limits}


NO_FREQUENCIES = (
    "partial_fit cannot go on from fit where min_df, max_df or max_features drop terms,"
    " as fit keeps no frequencies: use partial_fit from the first batch on"
)


def first_to_merge(sizes: Sequence[int], size: int) -> int:
    """Return from where on a new part takes in the old, so that each is twice the next."""
    start = len(sizes)
    while start and sizes[start - 1] <= 2 * size:
        start -= 1
        size += sizes[start]
    return start


def is_count(value: Any) -> bool:
    """Tell whether `value` is a whole number of at least 1."""
    return isinstance(value, int | np.integer) and bool(value >= 1)


def _total(tallies: Sequence[Tally]) -> Tally:
    return tallies[0] if len(tallies) == 1 else merge(tallies)[0]
