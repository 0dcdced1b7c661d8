"""Draw the figures of the pages on decisions and calibration. All their data is made up."""

from pathlib import Path

import numpy as np
from matplotlib import pyplot
from matplotlib.figure import Figure
from PIL import Image

from probclf import Calibrated, GaussianClassifier, Loss, MultinomialNB, plot

FOLDER = Path(__file__).parents[1] / "images"
QUEUES = np.array(["billing", "delivery", "returns", "sign-in"])
WORDS = [
    *("invoice", "charged", "card", "price", "parcel", "courier", "late", "address"),
    *("refund", "broken", "exchange", "size", "password", "locked", "code", "account"),
]


def tickets(n: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return counts of words that come in bursts, and their queues."""
    rng = np.random.default_rng(seed)
    y = rng.integers(4, size=n)
    rates = 0.25 + np.eye(4).repeat(4, axis=1)
    return rng.poisson(rates[y] * 0.7) * rng.integers(2, 6, (n, 16)), QUEUES[y]


def models() -> Figure:
    """Draw decision regions, and one feature's densities."""
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(12, 4), layout="constrained")
    shapes = [[[1, 0.6], [0.6, 1]], [[0.4, 0], [0, 1.5]], [[2, -0.5], [-0.5, 0.5]]]
    truth = GaussianClassifier.from_parameters(
        [[0, 0], [3, 0], [1, 3]], shapes, classes=["ash", "birch", "cedar"]
    )
    X, y = truth.sample(240, random_state=0)
    plot.decision_regions(truth, X, y, loss=Loss.reject(0.15), ax=left)
    pair = GaussianClassifier.from_parameters(
        [0, 3], 1, [0.7, 0.3], classes=["noise", "signal"]
    )
    plot.densities(pair, loss=[[0, 1], [5, 0]], ax=right)
    return figure


def answers() -> Figure:
    """Draw a ROC curve, a confusion table, an explanation, and the posterior of a mean."""
    figure, grid = pyplot.subplots(2, 2, figsize=(11, 7.5), layout="constrained")
    model, (X, y) = Calibrated(MultinomialNB()).fit(*tickets(3000, 0)), tickets(3000, 1)
    billing = np.where(y == "billing", "billing", "other")
    scores = model.predict_proba(X)[:, 0]
    plot.roc(billing, scores, "billing", loss=[[0, 1], [3, 0]], ax=grid[0, 0])
    plot.confusion(y, model.decide(X, Loss.reject(0.2)), ax=grid[0, 1])
    plot.explanation(
        model.explain(X[X.sum(axis=1).argmax()], feature_names=WORDS), 6, ax=grid[1, 0]
    )
    rows = np.random.default_rng(0).normal(2, 1, (50, 1))
    plot.mean_posterior(
        GaussianClassifier(), rows, ["ash"] * 50, covariance=1, ax=grid[1, 1]
    )
    return figure


def calibration() -> Figure:
    """Draw reliability and the cost of rejecting, raw and calibrated."""
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(11, 4), layout="constrained")
    model, (X, y) = Calibrated(MultinomialNB()).fit(*tickets(3000, 0)), tickets(20_000, 1)
    for label, each in [("calibrated", model), ("raw", model.estimator_)]:
        plot.reliability(y, each.predict_proba(X), label=label, ax=left)
        plot.reject_curve(y, each.predict_proba(X), cost=0.2, label=label, ax=right)
    return figure


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for draw in (models, answers, calibration):
        path = FOLDER / f"{draw.__name__}.png"
        draw().savefig(path, dpi=80)
        Image.open(path).convert("RGB").quantize(128).save(path, optimize=True)
