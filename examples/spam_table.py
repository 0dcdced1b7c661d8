"""Naive Bayes beside logistic regression, on a small made-up table of e-mails.

Each e-mail is two counts: its URLs and its spelling errors. Naive Bayes models the counts
of each class, so it takes any prior afterwards. Logistic regression models the class
alone, and has the table's share of spam built into its intercept.
"""

import argparse
from typing import Any

import numpy as np

from probclf import LogisticRegression, PoissonNB

# Made up for this example: (URLs, spelling errors).
HAM = [(0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 3), (2, 0), (2, 1), (0, 4), (4, 2)]
SPAM = [(1, 4), (2, 6), (3, 1), (3, 4), (5, 3), (6, 5)]
PRIORS_OF_SPAM = (0.1, 0.5, 0.9)
QUERIES = [(0, 0), (2, 2), (3, 3), (6, 6)]


def fit_models() -> dict[str, Any]:
    """Return the models by name. Naive Bayes is fitted only once."""
    X, y = HAM + SPAM, ["ham"] * len(HAM) + ["spam"] * len(SPAM)
    bayes = PoissonNB().fit(X, y)
    return {
        "naive Bayes, the table's prior": bayes,
        "logistic regression": LogisticRegression().fit(X, y),
        "logistic, predictive": LogisticRegression(estimate="predictive").fit(X, y),
        **{
            f"naive Bayes, P(spam) = {p}": bayes.with_priors({"ham": 1 - p, "spam": p})
            for p in PRIORS_OF_SPAM
        },
    }


def draw(models: dict[str, Any], path: str) -> None:
    """Save a map of P(spam) for each model."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 6.4), layout="constrained")
    grid = figure.subplots(2, 3, sharex=True, sharey=True)
    cells = np.indices((8, 8)).reshape(2, -1).T
    for ax, (name, model) in zip(grid.flat, models.items(), strict=True):
        p = model.predict_proba(cells)[:, 1].reshape(8, 8).T
        image = ax.imshow(p, origin="lower", cmap="RdBu_r", vmin=0, vmax=1)
        ax.contour(np.log(p / (1 - p)), [0], colors="black", linewidths=1)
        for label, rows, marker in ("ham", HAM, "o"), ("spam", SPAM, "X"):
            ax.plot(
                *np.transpose(rows), marker, ms=9, mfc="white", mec="black", label=label
            )
        ax.set(title=name, xlabel="URLs", ylabel="spelling errors")
        ax.label_outer()
    grid[0, 0].legend(loc="upper right")
    figure.colorbar(image, ax=grid, label="P(spam)", shrink=0.7)
    figure.suptitle("Made-up e-mails; the line is where P(spam) = 0.5")
    figure.savefig(path, dpi=90)


def main() -> None:
    """Print P(spam) for a few e-mails under each model."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", metavar="FILE", help="save the maps (needs matplotlib)")
    options, models = parser.parse_args(), fit_models()
    print(f"P(spam), from a made-up table of {len(HAM + SPAM)} e-mails")
    print(f"{'(URLs, spelling errors)':32}" + "".join(f"{q!s:>8}" for q in QUERIES))
    for name, model in models.items():
        print(
            f"{name:32}" + "".join(f"{p:8.3f}" for p in model.predict_proba(QUERIES)[:, 1])
        )
    if options.plot:
        draw(models, options.plot)


if __name__ == "__main__":
    main()
