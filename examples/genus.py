"""Tell a bacterium's genus from its 16S rRNA gene: about 2,000 classes, by 8-mers.

The file holds a gene and its lineage in each row, in any format that probclf reads, such
as JSON Lines with a "text" and a "label". The Ribosomal Database Project publishes such
training sets.
"""

import argparse

import numpy as np

from probclf import CountVectorizer, MultinomialNB
from probclf.io import read_documents

FOLDS = 10


def main() -> None:
    """Cross-validate, and show the doubts about one gene."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    genes, lineages = [], []
    for texts, labels in read_documents(parser.parse_args().file):
        genes += texts
        lineages += labels
    y = np.array(lineages)
    _, classes, sizes = np.unique(y, return_inverse=True, return_counts=True)
    X = CountVectorizer(analyzer="char", ngram_range=(8, 8)).fit_transform(genes)
    print(f"{len(y):,} genes, {len(sizes):,} genera, {X.shape[1]:,} distinct 8-mers")

    # Most genera have a gene or two, so the usual alpha of 1 would drown their counts.
    model = MultinomialNB(alpha=0.001)
    fold = np.random.default_rng(0).permutation(len(y)) % FOLDS
    right = np.zeros(len(y), bool)
    for k in range(FOLDS):
        model.fit(X[fold != k], y[fold != k])
        right[fold == k] = model.predict(X[fold == k]) == y[fold == k]
    print(f"Accuracy over {FOLDS} folds: {right.mean():.1%}")
    print(f"Where the genus has another gene: {right[sizes[classes] > 1].mean():.1%}")

    row = np.flatnonzero(fold == FOLDS - 1)[:1]
    print(f"\nA gene of {y[row][0]} looks most like:")
    print(*model.predict_top_k(X[row], min(3, len(model.classes_)))[0][0], sep="\n")


if __name__ == "__main__":
    main()
