"""Accuracy and log loss of the Gaussian models on public tables.

Tables with a standard split use it. The others get five stratified folds, with seed 0.
"""

import argparse
import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import StratifiedKFold

from probclf import (
    GaussianClassifier,
    GaussianNB,
    LinearDiscriminantAnalysis,
    QuadraticDiscriminantAnalysis,
)

TRAINING_ROWS = {"satimage": 4435, "letter": 15_000, "vehicle": None}
MODELS = {
    "GaussianNB": GaussianNB(),
    "GaussianNB, floor by feature": GaussianNB(var_floor="feature"),
    "LDA": LinearDiscriminantAnalysis(),
    "QDA": QuadraticDiscriminantAnalysis(),
    "QDA, Ledoit-Wolf": QuadraticDiscriminantAnalysis(shrinkage="auto"),
    "full, predictive": GaussianClassifier(estimate="predictive"),
}


def measure(model: object, X: np.ndarray, y: np.ndarray, n_train: int | None) -> str:
    """Return the percentage of test rows that are right, and their log loss."""
    if n_train is None:
        splits = StratifiedKFold(5, shuffle=True, random_state=0).split(X, y)
    else:
        splits = [np.split(np.arange(len(y)), [n_train])]
    hits, losses = [], []
    for train, test in splits:
        log_p = model.fit(X[train], y[train]).predict_log_proba(X[test])
        truth = model.classes_.searchsorted(y[test])
        hits.extend(log_p.argmax(axis=1) == truth)
        losses.extend(-log_p[np.arange(len(test)), truth])
    return f"{100 * np.mean(hits):.1f} ({np.mean(losses):.2f})"


def main() -> None:
    """Print the table of docs/gaussian.md."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", default=os.environ.get("PROBCLF_DATA"))
    folder = parser.parse_args().data
    if folder is None:
        parser.error("name the folder of real data, or set PROBCLF_DATA")
    tables = {"breast cancer": (*load_breast_cancer(return_X_y=True), None)}
    for name, n_train in TRAINING_ROWS.items():
        frame = pd.read_csv(Path(folder, "tables", f"{name}.csv"))
        y = frame.pop("class").to_numpy(str)
        tables[name] = frame.to_numpy(float), y, n_train

    warnings.filterwarnings("ignore", "The variance floor")
    print(f"| | {' | '.join(tables)} |\n|---|{'--:|' * len(tables)}")
    for name, model in MODELS.items():
        cells = [measure(model, *table) for table in tables.values()]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
