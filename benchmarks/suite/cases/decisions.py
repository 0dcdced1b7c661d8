"""Leave-one-out, calibration, least-risk decisions, and other wrappers of a model."""

import functools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import workloads
from ..calls import Call, Case, estimator

ALPHAS = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3]


@functools.cache
def _news() -> tuple[Any, np.ndarray]:
    X, y = workloads.news20x(20)
    return X[: len(y) // 20], y[: len(y) // 20]


def _calibrate(library: str) -> Call:
    X, y = _news()
    blank = estimator(library, "MultinomialNB")
    if library == "probclf":
        from probclf import Calibrated

        return lambda: Calibrated(blank, ALPHAS).fit(X, y).predict_proba(X[:1])

    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.model_selection import GridSearchCV

    def call() -> object:
        search = GridSearchCV(blank, {"alpha": ALPHAS}, refit=False).fit(X, y)
        best = estimator(library, "MultinomialNB", **search.best_params_)
        return CalibratedClassifierCV(best).fit(X, y).predict_proba(X[:1])

    return call


def _on_fitted(call: Callable[..., Any], name: str, data: Any, library: str) -> Call:
    X, y = data()
    model = estimator(library, name).fit(X, y)
    model.predict(X[:1])
    return partial(call, model, X, y)


def _leave_out(model: Any, X: Any, y: Any, group_size: int = 1) -> object:
    from probclf import leave_one_out

    groups = np.arange(len(y)) // group_size if group_size > 1 else None
    return leave_one_out(model, X, y, groups)


def _route(model: Any, X: Any, y: Any) -> object:
    if not hasattr(model, "decide"):
        p = model.predict_proba(X)
        return np.where(p.max(axis=1) < 0.8, -1, p.argmax(axis=1))

    from probclf import Loss

    return model.decide(X, Loss.reject(0.2, -1))


def _wrapped(name: str, library: str) -> Call:
    """Fit an estimator that is made of multinomials, and predict."""
    X, y = _news()
    inner = [estimator(library, "MultinomialNB", alpha=alpha) for alpha in ALPHAS[2:5]]
    arguments = {
        "MinimumRiskClassifier": {"estimator": inner[0], "loss": 1 - np.eye(len(set(y)))},
        "ModelAverage": {"hypotheses": inner},
        "OutputCodeNB": {"estimator": inner[0]},
    }
    model = estimator(library, name, **arguments[name])
    return lambda: model.fit(X, y).predict(X)


def _ours(title: str, call: Callable[..., Any], name: str, data: Any) -> Case:
    return Case(title.format(name), partial(_on_fitted, call, name, data), has_peer=False)


_STACKED = partial(workloads.news20x, 20)
_IN_THREES = partial(_leave_out, group_size=3)

CASES = [
    Case("20news: choose among 8 alphas, and calibrate", _calibrate, 5),
    # The yardstick of the next case, which should take at most three times as long.
    _ours(
        "20news: {} predict_proba",
        lambda m, X, y: m.predict_proba(X),
        "MultinomialNB",
        _news,
    ),
    _ours("20news: {} leave_one_out", _leave_out, "MultinomialNB", _news),
    _ours("20news: {} leave_one_out", _leave_out, "BernoulliNB", _news),
    _ours("20news: {} leave_one_out", _leave_out, "ComplementNB", _news),
    _ours("20news: {} leave_one_out, groups", _IN_THREES, "MultinomialNB", _news),
    _ours("News20x, 20 classes: {} leave_one_out", _leave_out, "MultinomialNB", _STACKED),
    Case(
        "News20x, 20 classes: decide, with a reject action",
        partial(_on_fitted, _route, "MultinomialNB", _STACKED),
    ),
    *(
        Case(f"20news: {name} fit and predict", partial(_wrapped, name), has_peer=False)
        for name in ("MinimumRiskClassifier", "ModelAverage", "OutputCodeNB")
    ),
]
