"""What each term, and each word, adds to the log odds of a text classifier."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probclf._kernels import text as kernels
from probclf._types import Floats, Indices
from probclf.text._classifier.descent import document_length
from probclf.text._classifier.model import TextModel
from probclf.text._classifier.recipe import reader_of
from probclf.text._classifier.scoring import Bags


def term_shares(
    model: TextModel, text: str, c: int, against: int
) -> list[tuple[Any, Floats]]:
    """Return, for each view, the columns of the known terms, and the share of each."""
    scorer = model.scorer
    views = [bags.columns for bags in scorer.bags([text])]
    factors = scorer.calibration.factors(np.array([len(views[0])]))[0]
    shares = []
    for view, columns in enumerate(views):
        share = np.zeros(len(columns))
        step = max((1 << 20) // len(model.classes), 1)
        for start in range(0, len(columns), step):
            part = columns[start : start + step]
            scores = np.empty((2, len(part), len(model.classes)))
            scorer.score_counts(view, Bags(np.arange(len(part) + 1), part), scores)
            odds = scores[:, :, c] - scores[:, :, against]
            share[start : start + step] = factors[2 * view : 2 * view + 2] @ odds
        shares.append(share)
    if logistic := scorer.logistic:
        groups = [of[columns] for of, columns in zip(logistic.groups, views, strict=True)]
        length = document_length(logistic.squares[np.concatenate(groups)].sum(dtype=float))
        for share, group in zip(shares, groups, strict=True):
            own, other = (logistic.weights[group, k].astype(float) for k in (c, against))
            share += factors[-1] / length * (own - other)
    return list(zip(views, shares, strict=True))


def by_term(
    model: TextModel, views: list[tuple[Any, Floats]]
) -> tuple[NDArray[Any], Floats]:
    """Return the terms as strings, and their shares. Views that spell one alike add up."""
    totals: dict[str, float] = {}
    for vocabulary, (columns, shares) in zip(model.corpus.vocabularies, views, strict=True):
        for name, share in zip(vocabulary.names(columns), shares.tolist(), strict=True):
            totals[name] = totals.get(name, 0) + share
    return np.array(list(totals), dtype=object), np.array(list(totals.values()), float)


def by_word(
    model: TextModel, text: str, views: list[tuple[Any, Floats]]
) -> tuple[NDArray[Any], Floats]:
    """Return the distinct tokens, and their shares.

    The share of a term is split evenly among its occurrences, and that of an occurrence
    among the tokens that it covers.
    """
    tokenizer, learner = reader_of(("word:1",)).tokenizer, kernels.Learner(False)
    [(_, distinct, _)], _ = kernels.learn(tokenizer, [text], [learner])
    token_bounds, tokens = kernels.locate(tokenizer, text, 0, learner.terms)
    stops, totals = token_bounds[:, 1], np.zeros(len(distinct))
    for view, (columns, shares) in enumerate(views):
        vocabulary = model.corpus.vocabularies[view]
        bounds, numbers = kernels.locate(
            model.scorer.reader.tokenizer, text, view, vocabulary.terms
        )
        bounds, numbers = bounds[numbers >= 0], numbers[numbers >= 0]
        terms = columns.searchsorted(vocabulary.columns[numbers])
        # A term that is only a space covers nothing, and goes to the token before it.
        last = stops.searchsorted(bounds[:, 1])
        first = np.minimum(stops.searchsorted(bounds[:, 0], side="right"), last)
        each = shares[terms] / np.bincount(terms)[terms] / (last - first + 1)
        for extra in range((last - first).max(initial=-1) + 1):
            covers = first + extra <= last
            np.add.at(totals, tokens[first[covers] + extra], each[covers])
    return np.array(learner.terms.strings(distinct), dtype=object), totals


def contrasts(model: TextModel, among: Indices) -> Callable[[int], Floats]:
    """Return a function from a class to the weights of the first view's terms.

    They are for a document of the mean length, and against the mean of the other classes.
    """
    scorer, corpus = model.scorer, model.corpus
    n_documents, n_others = corpus.class_count.sum(), max(len(among) - 1, 1)
    frequencies = [counts.table.feature_totals / n_documents for counts in corpus.counts]
    factors = scorer.calibration.factors(frequencies[0].sum(keepdims=True))[0]
    parts = [(factors[m], scorer.pairs[0][m].contrasts(among)) for m in (0, 1)]
    if logistic := scorer.logistic:
        squares = logistic.squares[np.concatenate(logistic.groups)]
        length = document_length(np.concatenate(frequencies) @ squares)
        weights, groups = logistic.weights, logistic.groups[0]
        total = weights[:, among].sum(axis=1, dtype=float)[groups]

        def contrast(c: int) -> Floats:
            own = weights[groups, c]
            return np.asarray(own - (total - own) / n_others)

        parts.append((factors[-1] / length, contrast))
    n_terms = len(corpus.vocabularies[0])
    return lambda c: np.sum([factor * part(c) for factor, part in parts], axis=0)[:n_terms]
