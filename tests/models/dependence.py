"""The classifiers that are made of pair counts."""

import numpy as np
from scipy.special import logsumexp

from models import Model
from models.tables import all_codes, codes
from probclf import AODE, TreeAugmentedNB


def log_tree(rows, queries, parents, alpha):
    """Return log P(query) under a tree of codes 0 to 2, by counting the rows that agree."""
    same = rows == queries[:, None]
    total = np.zeros(len(queries))
    for j, parent in parents.items():
        given = np.ones(same.shape[:2], bool) if parent is None else same[..., parent]
        part, whole = (given & same[..., j]).sum(1) + alpha, given.sum(1) + 3 * alpha
        with np.errstate(divide="ignore"):
            total += np.log(np.where(whole, part, 1) / np.where(whole, whole, 3))
    return total


def density(model, X, y, queries):
    d = X.shape[1]
    stars = [{j: None if j == i else i for j in range(d)} for i in range(d)]
    trees = stars if isinstance(model, AODE) else [model.parents_]
    alpha = model.alpha / 3 if isinstance(model, AODE) else model.alpha
    logs = [
        [log_tree(X[y == c], queries, tree, alpha) for c in model.classes_]
        for tree in trees
    ]
    return logsumexp(logs, axis=0).T - np.log(len(trees))


MODELS = [
    Model(TreeAugmentedNB(), codes, density, all_codes),
    Model(AODE(), codes, density, all_codes),
    Model(TreeAugmentedNB(alpha=0), codes, density, all_codes),
]
