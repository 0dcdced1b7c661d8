"""From raw text to counts, and to labels."""

from functools import partial

from .. import workloads
from ..calls import Call, Case, estimator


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


CASES = [
    Case("Text: 20news, count words", partial(vectorize, "20news.train", 1), 18),
    Case(
        "Text: 20news, count words and bigrams",
        partial(vectorize, "20news.train", 2),
        25,
    ),
    Case("Text: 20news, vectorize, fit, predict", classify_text, 18),
    Case("Text: sib200, count words", partial(vectorize, "sib200.train", 1), 10),
]
