"""From weighted rows to a fitted model."""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse

from probclf._kernels.posterior import softmax
from probclf._kernels.rows import Rows
from probclf._support.errors import warn
from probclf._types import Codes, Floats, Labels
from probclf._validation.features import Features
from probclf._validation.matrix import as_rows
from probclf.exceptions import ConvergenceWarning
from probclf.linear_model._design import arrange
from probclf.linear_model._laplace import Laplace
from probclf.linear_model._model import LogisticModel
from probclf.linear_model._objective import Objective
from probclf.linear_model._search import largest_lead, minimise
from probclf.linear_model._separation import a_column_separates

_COMPLAINTS = {
    "separable": "The classes are separable, at least in part, so without a penalty no"
    " finite weights are best, and their size here is arbitrary: use a finite C.",
    "unfinished": "LogisticRegression did not converge: raise max_iter, or lower C.",
}


@dataclass(frozen=True)
class Settings:
    """The estimator's arguments, checked."""

    penalty: float
    fit_intercept: bool
    constant: float | None
    """If given, the intercept is the penalised weight of a feature with this value."""
    tol: float
    max_rounds: int
    verbose: bool
    predictive: bool


def fit(
    rows: Rows,
    features: Features,
    classes: Labels,
    labels: Codes,
    weights: Floats,
    settings: Settings,
    past: LogisticModel | None,
) -> LogisticModel:
    """Fit a model. The search may start from `past`, if that has the same shape."""
    class_mass = np.bincount(labels, weights, len(classes)).astype(np.float64)
    seen = class_mass > 0
    if (n_classes := int(seen.sum())) < 2:
        raise ValueError(
            "LogisticRegression needs rows of at least 2 classes, and only one class has"
            f" any weight: {classes[seen].tolist()[0]!r}"
        )
    if settings.constant is not None:
        plain = replace(settings, fit_intercept=False, constant=None)
        rows = _with_column(rows, settings.constant)
        model = fit(rows, features, classes, labels, weights, plain, None)
        intercepts = model.weights[:, -1] * settings.constant
        found, centre = model.weights[:, :-1], model.centre[:-1]
        return replace(model, weights=found, intercepts=intercepts, centre=centre)

    # The rows of a class without weight may pass for any other's.
    labels = np.maximum(np.cumsum(seen, dtype=np.int32) - 1, 0).take(labels)
    # With weights of about 1, no sum overflows and no threshold depends on their unit.
    unit = float(class_mass.sum() / np.count_nonzero(weights))
    problem = n_classes, min(settings.penalty / unit, 1e250), settings.fit_intercept
    design = arrange(rows, labels, weights / unit, *problem)
    objective = Objective(design, labels, weights / unit, *problem)

    log_mass = np.log(class_mass[seen]) * settings.fit_intercept
    intercepts = np.diff(log_mass) if n_classes == 2 else log_mass - log_mass.mean()
    starts = [objective.point_of(None, intercepts)]
    if past is not None and past.weights.shape == (len(intercepts), rows.n_features):
        intercepts = past.intercepts + past.weights @ (design.centre - past.centre)
        starts.append(objective.point_of(past.weights, intercepts * settings.fit_intercept))

    def report(n_rounds: int, value: float) -> None:
        if settings.verbose:
            print(f"round {n_rounds}: objective {value * unit:.10g}", flush=True)

    result = minimise(objective, starts, settings.tol, settings.max_rounds, report)
    outcome = result.outcome
    if (
        outcome == "converged"
        and not objective.penalty
        and largest_lead(objective, result.point) > 10
        and a_column_separates(rows, labels, weights, n_classes, settings.fit_intercept)
    ):
        outcome = "separable"
    if outcome != "converged":
        warn(_COMPLAINTS[outcome], ConvergenceWarning)
    found, intercepts = objective.coefficients(result.point)
    mode = LogisticModel(
        classes, features, found, intercepts, design.centre, class_mass, result.n_rounds
    )
    if not settings.predictive:
        return mode

    def probabilities(block: Rows) -> Floats:
        p = np.empty((block.n_rows, len(classes)))
        mode.scorer.score(block, p)
        softmax(p, mode.log_prior)
        return p[:, seen].min(axis=1, keepdims=True) if n_classes == 2 else p[:, seen]

    laplace = Laplace.at_mode(
        rows, mode.centre, weights, probabilities, settings.penalty, settings.fit_intercept
    )
    return replace(mode, laplace=laplace)


def _with_column(rows: Rows, value: float) -> Rows:
    column = np.full((rows.n_rows, 1), value)
    if rows.is_sparse:
        return as_rows(scipy.sparse.hstack([rows.tocsr(), column], format="csr"), "reals")
    return as_rows(np.hstack([rows.toarray(), column]), "reals")
