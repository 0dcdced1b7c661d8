"""Naive Bayes beside logistic regression, as the training documents grow.

Give it a file of labelled texts, and perhaps a second to test on. With none, the corpus is
Python's own library: paragraphs of source, labelled by package. Paragraphs of one file fall
on both sides of that split, which flatters both models.
"""

import argparse
import sysconfig
from pathlib import Path

from probclf import LogisticRegression, MultinomialNB, TfidfVectorizer, plot
from probclf.io import read_documents
from probclf.model_selection import learning_curves

PACKAGES = ("asyncio", "email", "http", "importlib", "logging", "multiprocessing", "xml")


def read(path: Path | None) -> tuple[list[str], list[str]]:
    """Return texts and their labels."""
    if path:
        pairs = [
            pair for batch in read_documents(path) for pair in zip(*batch, strict=True)
        ]
    else:
        pairs = [
            (paragraph, package)
            for package in PACKAGES
            for file in sorted(Path(sysconfig.get_path("stdlib"), package).rglob("*.py"))
            for paragraph in file.read_text("utf-8").split("\n\n")
            if len(paragraph) > 200
        ]
    return [text for text, _ in pairs], [label for _, label in pairs]


def main() -> None:
    """Print the curves, and draw them if asked."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", type=Path)
    parser.add_argument("test", nargs="?", type=Path)
    parser.add_argument("--plot", metavar="FILE", help="save the curves (needs matplotlib)")
    options = parser.parse_args()

    texts, labels = read(options.corpus)
    vectorizer = TfidfVectorizer(sublinear_tf=True)  # it sees no labels
    X, test = vectorizer.fit_transform(texts), 0.25
    if options.test:
        test_texts, test_labels = read(options.test)
        test = vectorizer.transform(test_texts), test_labels
    models = {
        "naive Bayes": MultinomialNB(alpha=0.01),
        "logistic regression": LogisticRegression(C=30),
    }
    curves = learning_curves(models, X, labels, test=test)
    print(curves)
    if options.plot:
        from matplotlib.figure import Figure

        figure = Figure(figsize=(11, 3.4), layout="constrained")
        measures = "accuracy", "log_loss", "fit_seconds"
        for ax, measure in zip(figure.subplots(1, 3), measures, strict=True):
            plot.learning_curves(curves, measure, ax=ax)
        figure.savefig(options.plot, dpi=90)


if __name__ == "__main__":
    main()
