"""``probclf demo``: train, test and explain a classifier, with nothing to download."""

import argparse
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from probclf import CountVectorizer, Explanation, MultinomialNB
from probclf.cli import _stdlib_corpus
from probclf.cli._stdlib_corpus import Function

_N_WORDS = 4


def register(subcommands: Any) -> None:
    """Add the subcommand."""
    summary = "train and test a classifier on Python's own source code"
    subcommands.add_parser("demo", help=summary, description=summary).set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    """Print the accuracy, the speed and a few explained predictions."""
    print("Which package of Python's standard library does a function come from?\n")
    train, test = _stdlib_corpus.load()
    vectorizer, model = CountVectorizer(), MultinomialNB()

    start = time.perf_counter()
    counts = vectorizer.fit_transform([function.source for function in train])
    model.fit(counts, [function.package for function in train])
    trained = time.perf_counter()
    X = vectorizer.transform([function.source for function in test])
    predicted = model.predict(X)
    done = time.perf_counter()

    right = predicted == [function.package for function in test]
    ((commonest, size),) = Counter(function.package for function in test).most_common(1)
    print(f"Packages  {' '.join(model.classes_)}")
    print(f"Model     multinomial naive Bayes on the counts of {X.shape[1]:,} words")
    print(f"Trained   {_pace(train, trained - start)}")
    print(f"Tested    {_pace(test, done - trained)}")
    print(f"Accuracy  {right.mean():.1%} on unseen files", end=" ")
    print(f"(always saying {commonest!r} gets {size / len(test):.1%})")

    print("\nSome predictions, with each word's share of the log odds:")
    words = vectorizer.get_feature_names_out()
    for row in _rows_to_explain(right):
        print(f"\n{_account(test[row], model.explain(X[[row]], feature_names=words))}")


def _pace(functions: Sequence[Function], seconds: float) -> str:
    files = {function.file for function in functions}
    return (
        f"on {len(functions):,} functions of {len(files)} files in {seconds * 1e3:.1f} ms"
        f" ({len(functions) / seconds:,.0f} a second, from raw text)"
    )


def _rows_to_explain(right: NDArray[np.bool_]) -> list[int]:
    """Choose three right answers, evenly spaced, and a wrong one."""
    hits, misses = np.flatnonzero(right), np.flatnonzero(~right)
    parts = [*np.array_split(hits, 3), misses]
    return [int(part[len(part) // 2]) for part in parts if len(part)]


def _account(function: Function, why: Explanation) -> str:
    verdict = "right" if why.label == function.package else "wrong"
    words = zip(why.features[:_N_WORDS], why.shares, strict=False)
    shares = [f"{word} {share:+.1f}" for word, share in words]
    rest = why.shares[_N_WORDS:].sum() + why.prior
    return (
        f"{function.name}, in {function.file}\n"
        f"    {why.label} ({verdict}), ahead of {why.against} by {why.score:.1f}\n"
        f"    {', '.join([*shares, f'the rest and the prior {rest:+.1f}'])}"
    )
