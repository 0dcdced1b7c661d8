"""Naive Bayes on tables."""

import functools
from functools import partial
from typing import Any

import numpy as np

from .. import workloads
from ..calls import Call, Case, estimator, fit, predict


@functools.cache
def codes(n_classes: int, n_levels: int = 10) -> tuple[np.ndarray, np.ndarray]:
    """Return a million rows of 20 int64 codes, a third of them set by the class."""
    rng = np.random.default_rng(0)
    n = int(1_000_000 * workloads.SCALE)
    y = rng.integers(n_classes, size=n)
    X = rng.integers(n_levels, size=(n, 20))
    typical = rng.integers(n_levels, size=(n_classes, 20))
    np.copyto(X, typical[y], where=rng.integers(3, size=X.shape, dtype=np.int8) == 0)
    return X, y


@functools.cache
def strings() -> tuple[Any, np.ndarray]:
    """Return a fifth of those rows, as a pandas frame of strings."""
    import pandas as pd

    X, y = (part[: len(part) // 5] for part in codes(2))
    words = np.array([f"level {v}" for v in range(10)], dtype=object)
    return pd.DataFrame(words[X]).add_prefix("x"), y


@functools.cache
def skewed() -> tuple[np.ndarray, np.ndarray]:
    """Return 200,000 rows of 10 log-normal features, in 5 classes."""
    rng = np.random.default_rng(0)
    y = rng.integers(5, size=int(200_000 * workloads.SCALE))
    return rng.lognormal(rng.normal(0, 0.5, (5, 10))[y]), y


def on_strings(fitting: bool, library: str) -> Call:
    """Fit or predict on strings, which scikit-learn must encode first."""
    X, y = strings()
    model = estimator(library, "CategoricalNB")
    if library == "sklearn":
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import OrdinalEncoder

        model = make_pipeline(OrdinalEncoder(dtype=np.int64), model)
    if fitting:
        return lambda: model.fit(X, y).predict_proba(X[:1])
    return partial(model.fit(X, y).predict_proba, X)


def _cases() -> list[Case]:
    cases = []
    for n_classes, n_levels in ((2, 10), (10, 10), (10, 1000)):
        title = f"1M x 20 codes of {n_levels}, {n_classes} classes"
        data = partial(codes, n_classes, n_levels)
        cases += [
            Case(f"{title}: CategoricalNB fit", partial(fit, "CategoricalNB", data), 5),
            Case(
                f"{title}: CategoricalNB predict_proba",
                partial(predict, "CategoricalNB", data, None),
                5,
            ),
        ]
    cases += [
        Case(
            "20 codes: CategoricalNB, one row", partial(predict, "CategoricalNB", data, 1)
        ),
        Case("200k x 20 strings: CategoricalNB fit", partial(on_strings, True)),
        Case("200k x 20 strings: CategoricalNB predict_proba", partial(on_strings, False)),
    ]
    for title, name, params in (
        ("KernelNB", "KernelNB", {}),
        ("MixedNB", "MixedNB", {}),
        ("MixedNB by MDL", "MixedNB", {"numeric": "mdl"}),
    ):
        calls = {
            "fit": partial(fit, name, skewed, **params),
            "predict_proba": partial(predict, name, skewed, None, **params),
        }
        cases += [
            Case(f"200k x 10 reals: {title} {what}", call, has_peer=False)
            for what, call in calls.items()
        ]
    return cases


CASES = _cases()
