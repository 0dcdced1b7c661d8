"""Print what calibrating one MultinomialNB does to its log loss, and to the cost of acting.

"default" has alpha 1, and "tuned" the alpha of best leave-one-out accuracy. The router pays
1 for a wrong class and 0.2 for a reject. Log loss takes 1e-15 for any smaller probability.
"""

import argparse
from collections import defaultdict
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import StratifiedKFold

from probclf import (
    Calibrated,
    CountVectorizer,
    Loss,
    MultinomialNB,
    decision,
    leave_one_out,
)
from text import CORPORA, splits, workloads

ALPHAS = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3]
ROUTER = Loss.reject(0.2)
SPAM_FILTER = Loss([[0, 1], [20, 0]])
ROW = "{:<13}{:<22}{:>10}{:>10}{:>19}{:>13}"


def models(X: Any, y: Any, with_peer: bool) -> dict[str, Any]:
    """Return the unfitted models to compare."""
    candidates = [MultinomialNB(alpha=alpha) for alpha in ALPHAS]
    tuned = max(candidates, key=lambda m: np.mean(leave_one_out(m, X, y).argmax(1) == y))
    methods = ("sigmoid", "isotonic", "temperature") if with_peer else ()
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return {
        "default": MultinomialNB(),
        "tuned": tuned,
        **{
            f"sklearn, {m}": CalibratedClassifierCV(tuned, method=m, cv=folds)
            for m in methods
        },
        "Calibrated": Calibrated(MultinomialNB(), ALPHAS),
    }


def predictions(name: str, with_peer: bool) -> tuple[Any, dict[str, Any]]:
    """Return the classes of a corpus's test rows, and each model's probabilities."""
    truth, parts = [], defaultdict(list)
    for texts, labels, test_texts, test_labels in splits(name):
        words, (classes, y) = CountVectorizer(), np.unique(labels, return_inverse=True)
        X, test_X = words.fit_transform(texts), words.transform(test_texts)
        truth.append(classes.searchsorted(test_labels))
        for kind, model in models(X, y, with_peer).items():
            parts[kind].append(model.fit(X, y).predict_proba(test_X))
    return np.concatenate(truth), {kind: np.vstack(p) for kind, p in parts.items()}


def cost(y: Any, p: Any, acted_on: Loss | None, charged: Loss | None) -> float:
    """Return the cost per row of the Bayes rule of one loss, as another charges it."""
    return decision.realized_risk(y, decision.decide(p, acted_on), charged).value


def main() -> None:
    """Measure the corpora that the command line names."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA, help=" ".join(CORPORA))
    parser.add_argument("--peer", action="store_true", help="add CalibratedClassifierCV")
    options, notes = parser.parse_args(), []
    if not workloads.DATA:
        parser.error("set PROBCLF_DATA to the folder of real data")
    print(ROW.format("", "", "accuracy", "log loss", "calibration error", "router cost"))
    for name in options.corpora:
        y, probabilities = predictions(name, options.peer)
        for kind, p in probabilities.items():
            figures = (
                1 - cost(y, p, None, None),
                -np.log(p[np.arange(len(y)), y].clip(1e-15)).mean(),
                decision.calibration_error(y, p),
                cost(y, p, ROUTER, ROUTER),
            )
            print(ROW.format(name, kind, *(f"{figure:.4f}" for figure in figures)))
            if name == "sms":
                plain, wary = (
                    cost(y, p, loss, SPAM_FILTER) for loss in (None, SPAM_FILTER)
                )
                notes.append(
                    f"  {kind}: {1000 * plain:.1f} by predict, {1000 * wary:.1f} by decide"
                )
    if notes:
        print(
            "\nsms, per 1,000 messages, if a false alarm costs 20 misses:", *notes, sep="\n"
        )


if __name__ == "__main__":
    main()
