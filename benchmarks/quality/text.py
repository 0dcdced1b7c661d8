"""Print TextClassifier's accuracy, log loss and calibration error on real corpora."""

import argparse
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

from probclf import TextClassifier

sys.path.insert(0, str(Path(__file__).parents[1]))
from suite import workloads

CORPORA = ("sms", "rt-polarity", "r8", "sib200", "banking77", "clinc150", "20news")
ROW = "{:<13}{:<8}{:>10}{:>10}{:>19}{:>9}"


def load(name: str) -> tuple[Any, Any]:
    """Return the texts and labels of a file."""
    texts, labels = workloads.corpus(name)
    return np.array(texts, dtype=object), np.array(labels)


def splits(name: str) -> Iterator[tuple[Any, Any, Any, Any]]:
    """Yield the standard split, or else five stratified folds."""
    if name not in ("sms", "rt-polarity", "rdp16s"):
        yield *load(f"{name}.train"), *load(f"{name}.test")
        return
    X, y = load(f"{name}.all")
    if name == "rdp16s":  # 913 of its classes have one row
        folds = [np.split(np.random.default_rng(0).permutation(len(y)), [len(y) - 1000])]
    else:
        folds = StratifiedKFold(5, shuffle=True, random_state=0).split(X, y)
    for train, test in folds:
        yield X[train], y[train], X[test], y[test]


def calibration_error(confidence: Any, is_right: Any) -> float:
    """Return the mean gap between confidence and accuracy, over 15 bins."""
    bins = np.minimum((15 * confidence).astype(int), 14)
    return np.abs(np.bincount(bins, confidence - is_right)).sum() / len(bins)


def measure(name: str, model: TextClassifier) -> str:
    """Return the table's row for one corpus and model."""
    parts, seconds = [], 0.0
    for X, y, X_test, y_test in splits(name):
        start = time.perf_counter()
        log_proba = model.fit(X, y).predict_log_proba(X_test)
        seconds += time.perf_counter() - start
        is_true = model.classes_ == y_test[:, None]
        is_right = model.classes_[log_proba.argmax(axis=1)] == y_test
        parts.append((np.exp(log_proba.max(axis=1)), is_right, -log_proba[is_true]))
    confidence, is_right, losses = map(np.concatenate, zip(*parts, strict=True))
    return ROW.format(
        name,
        model.method_,
        f"{100 * is_right.mean():.1f}",
        f"{losses.mean():.3f}",
        f"{calibration_error(confidence, is_right):.3f}",
        f"{seconds / len(parts):.2f}",
    )


def main() -> None:
    """Measure the corpora that the command line selects."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA, help="also: rdp16s")
    parser.add_argument("--methods", nargs="+", default=["counts", "blend"])
    parser.add_argument("--views", nargs="+", default=TextClassifier().views)
    parser.add_argument("--alpha", type=lambda text: text if text == "loo" else float(text))
    options = parser.parse_args()
    if not workloads.DATA:
        parser.error("set PROBCLF_DATA to the folder of the real corpora")
    print(ROW.format("", "", "accuracy", "log loss", "calibration error", "seconds"))
    for name in options.corpora:
        for method in options.methods:
            model = TextClassifier(method, views=options.views, alpha=options.alpha)
            print(measure(name, model), flush=True)


if __name__ == "__main__":
    main()
