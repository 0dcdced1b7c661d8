"""TAN, AODE and the ensembles of naive Bayes. scikit-learn has none of them."""

import functools
from functools import partial

import numpy as np

from .. import workloads
from ..calls import Case, fit, predict


@functools.cache
def chained(missing: float = 0) -> tuple[np.ndarray, np.ndarray]:
    """Return 100,000 rows of 20 codes in 5 classes. Many follow the code before them."""
    rng = np.random.default_rng(0)
    y = rng.integers(5, size=int(100_000 * workloads.SCALE))
    X = rng.integers(6, size=(len(y), 20)).astype(float)
    for j in range(1, 20):
        X[:, j] = np.where(rng.random(len(y)) < 0.3, (X[:, j - 1] + y) % 6, X[:, j])
    X[rng.random(X.shape) < missing] = np.nan
    return X, y


def _cases() -> list[Case]:
    gappy = partial(chained, 0.1)
    calls = {
        "TreeAugmentedNB fit": partial(fit, "TreeAugmentedNB", chained),
        "TreeAugmentedNB predict_proba": partial(predict, "TreeAugmentedNB", chained, None),
        "TreeAugmentedNB with gaps": partial(predict, "TreeAugmentedNB", gappy, None),
        "AODE predict_proba": partial(predict, "AODE", chained, None),
        "NBTree fit": partial(fit, "NBTree", chained, max_depth=1),
        "BoostedNB fit": partial(fit, "BoostedNB", chained, n_estimators=3),
    }
    return [
        Case(f"100k x 20 dependent codes: {title}", call, has_peer=False)
        for title, call in calls.items()
    ]


CASES = _cases()
