"""The calls that are timed. Each is written once, and run with either library."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from . import workloads

Call = Callable[[], object]

_SKLEARN_MODULES = ("naive_bayes", "feature_extraction.text")


@dataclass(frozen=True)
class Case:
    """A call, and the speed-up over scikit-learn that it aims at.

    `prepare` takes the name of a library, does what is not timed, and returns the call.
    """

    name: str
    prepare: Callable[[str], Call]
    target: float | None = None
    has_peer: bool = True


def estimator(library: str, name: str, **params: Any) -> Any:
    """Return a new estimator of "probclf" or "sklearn"."""
    paths = (
        [library] if library == "probclf" else [f"sklearn.{m}" for m in _SKLEARN_MODULES]
    )
    module = next(m for m in map(importlib.import_module, paths) if hasattr(m, name))
    return getattr(module, name)(**params)


def fit(name: str, data: Callable[[], Any], library: str) -> Call:
    """Fit, up to the answer for a first row, so that nothing hides in lazy work."""
    X, y = data()
    first, blank = X[:1], estimator(library, name)
    return lambda: type(blank)().fit(X, y).predict_proba(first)


def predict(name: str, data: Callable[[], Any], n_rows: int | None, library: str) -> Call:
    """Predict probabilities for the first rows, or for all."""
    X, y = data()
    model, rows = estimator(library, name).fit(X, y), X if n_rows is None else X[:n_rows]
    model.predict_proba(X[:1])
    return partial(model.predict_proba, rows)


def vectorize(corpus: str, longest: int, library: str) -> Call:
    """Learn a vocabulary of word n-grams, and count them."""
    texts, _ = workloads.corpus(corpus)
    blank = estimator(library, "CountVectorizer")
    return lambda: type(blank)(ngram_range=(1, longest)).fit_transform(texts)


def classify_text(library: str) -> Call:
    """Go from raw training and test texts to predicted labels."""
    (train, y), (test, _) = map(workloads.corpus, ("20news.train", "20news.test"))
    kinds = [
        type(estimator(library, name)) for name in ("CountVectorizer", "MultinomialNB")
    ]

    def call() -> object:
        vectorizer, model = (kind() for kind in kinds)
        return model.fit(vectorizer.fit_transform(train), y).predict(
            vectorizer.transform(test)
        )

    return call


def _news_cases() -> list[Case]:
    cases = []
    for name in ("MultinomialNB", "BernoulliNB", "ComplementNB"):
        for n_classes, targets in ((20, (16, 5)), (2, (3, 4.5))):
            data = partial(workloads.news20x, n_classes)
            to_fit, to_predict = targets if name == "MultinomialNB" else (None, None)
            title = f"News20x, {n_classes} classes: {name}"
            cases += [
                Case(f"{title} fit", partial(fit, name, data), to_fit),
                Case(
                    f"{title} predict_proba", partial(predict, name, data, None), to_predict
                ),
            ]
    one_row = partial(predict, "MultinomialNB", partial(workloads.news20x, 20), 1)
    return [*cases, Case("News20x, 20 classes: MultinomialNB, one row", one_row, 500)]


def _many_class_cases() -> list[Case]:
    name = "MultinomialNB"
    thousand = partial(workloads.many_classes, 1_000, 130_000)
    ten_thousand = partial(workloads.many_classes, 10_000, 200_000)
    return [
        Case("1,000 classes: fit", partial(fit, name, thousand), 100),
        Case("1,000 classes: predict_proba", partial(predict, name, thousand, 10_000), 4),
        Case("10,000 classes: fit", partial(fit, name, ten_thousand), has_peer=False),
    ]


def _text_cases() -> list[Case]:
    return [
        Case("Text: 20news, count words", partial(vectorize, "20news.train", 1), 18),
        Case(
            "Text: 20news, count words and bigrams",
            partial(vectorize, "20news.train", 2),
            25,
        ),
        Case("Text: 20news, vectorize, fit, predict", classify_text, 18),
        Case("Text: sib200, count words", partial(vectorize, "sib200.train", 1), 10),
    ]


CASES = {case.name: case for case in (*_news_cases(), *_many_class_cases(), *_text_cases())}
