"""``probclf demo``: train, test and explain a classifier, with nothing to download."""

import argparse
import time
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from probclf import Explanation, TextClassifier
from probclf.cli import _stdlib_corpus
from probclf.cli._stdlib_corpus import Function

SUMMARY = "train and test a classifier on Python's own source code"

_N_WORDS = 4
_SURE = 0.9


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments, of which there are none."""


def run(options: argparse.Namespace) -> None:
    """Print the accuracy, the speed and a few explained predictions."""
    print("Which package of Python's standard library does a function come from?\n")
    train, test = _stdlib_corpus.load()
    sources, packages = [f.source for f in train], [f.package for f in train]

    start = time.perf_counter()
    model = TextClassifier().fit(sources, packages)
    model.predict(sources[:1])  # so that no lazy part of training counts as testing
    trained = time.perf_counter()
    labels, probabilities = model.predict_top_k([function.source for function in test], 1)
    done = time.perf_counter()

    right = labels[:, 0] == [function.package for function in test]
    ((commonest, size),) = Counter(function.package for function in test).most_common(1)
    print(f"Packages  {' '.join(model.classes_)}")
    print(f"Model     TextClassifier(), on {sum(model.n_terms_.values()):,} terms")
    print(f"Trained   {_pace(train, trained - start)}")
    print(f"Tested    {_pace(test, done - trained)}")
    print(f"Accuracy  {right.mean():.1%} on unseen files", end=" ")
    print(f"(always saying {commonest!r} gets {size / len(test):.1%})")
    if (sure := probabilities[:, 0] >= _SURE).any():
        print(
            f"Sure      of {sure.mean():.0%} of them (a probability over {_SURE}),", end=" "
        )
        print(f"and right about {right[sure].mean():.1%} of those")

    print("\nSome predictions, with each word's share of the log odds:")
    for row in _rows_to_explain(right):
        why = model.explain(test[row].source)
        print(f"\n{_account(test[row], probabilities[row, 0], why)}")
    print("\nOn your own data: probclf train DATA -o MODEL, then probclf predict MODEL")


def _pace(functions: Sequence[Function], seconds: float) -> str:
    files = {function.file for function in functions}
    return (
        f"on {len(functions):,} functions of {len(files)} files in {seconds * 1e3:.0f} ms"
        f" ({len(functions) / seconds:,.0f} a second, from raw text)"
    )


def _rows_to_explain(right: NDArray[np.bool_]) -> list[int]:
    """Choose three right answers, evenly spaced, and a wrong one."""
    hits, misses = np.flatnonzero(right), np.flatnonzero(~right)
    parts = [*np.array_split(hits, 3), misses]
    return [int(part[len(part) // 2]) for part in parts if len(part)]


def _account(function: Function, probability: float, why: Explanation) -> str:
    verdict = "right" if why.label == function.package else "wrong"
    words = zip(why.features[:_N_WORDS], why.shares, strict=False)
    shares = [f"{word} {share:+.1f}" for word, share in words]
    rest = why.shares[_N_WORDS:].sum() + why.prior
    answer = f"{why.label} ({verdict}), p = {probability:.2f}"
    return (
        f"{function.name}, in {function.file}\n"
        f"    {answer}, ahead of {why.against} by {why.score:.1f}\n"
        f"    {', '.join([*shares, f'the rest and the prior {rest:+.1f}'])}"
    )
