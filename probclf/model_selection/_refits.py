"""Fitting a model again without each group of rows, where no formula spares that."""

import contextlib
import copy
from collections.abc import Iterator
from typing import Any

import numpy as np

from probclf._classifier.base import Classifier
from probclf._classifier.tabular import TableClassifier
from probclf._classifier.wrapping import unfitted
from probclf._types import Codes, Floats, Indices, Labels, MatrixLike
from probclf._validation.labels import encode_labels
from probclf._validation.subsets import take_rows

Refit = tuple[Classifier[Any], Indices]

_FEW_GROUPS = 10  # plain fits serve these, also where a model's stream is not exact


@contextlib.contextmanager
def leaving_out() -> Iterator[None]:
    """Say of a singular covariance that it is not that of all the rows."""
    try:
        yield
    except np.linalg.LinAlgError as error:
        raise np.linalg.LinAlgError(f"Once some rows are left out: {error}") from None


def check_groups(groups: Any, n_rows: int, weights: Floats | None = None) -> Codes:
    """Return a number for the group of each row."""
    codes = encode_labels(groups, n_rows, "groups")[1]
    if not np.ptp(codes if weights is None else codes[weights > 0]):
        raise ValueError(
            "groups puts every row in one group, so leaving it out leaves nothing to learn"
            " from: give at least two"
        )
    return codes


def streams(model: Any) -> bool:
    """Return whether a fitted model's rows, learned in batches, give that same model."""
    return hasattr(model, "partial_fit") and getattr(model, "_streams_exactly", True)


def refits(
    model: Any, X: MatrixLike, y: Labels, weights: Floats | None, groups: Codes
) -> Iterator[Refit]:
    """For each group, yield a model of all the other rows, and the rows of the group.

    Each model has every class, if only with no rows.
    """
    weights = np.ones(len(y)) if weights is None else weights
    order = np.flatnonzero(weights)
    order = order[np.argsort(groups[order], kind="stable")]
    members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    if len(members) <= _FEW_GROUPS or not streams(model):
        for rows in members:
            others = np.where(groups == groups[rows[0]], 0, weights)
            refit = unfitted(model, "model")
            # Only `fit` warns of odd columns, and those of a fold are not the caller's.
            learn = refit.partial_fit if isinstance(refit, TableClassifier) else refit.fit
            yield learn(X, y, sample_weight=others), rows
        return

    classes = model.classes_

    def without_each(outside: Any, members: list[Indices]) -> Iterator[Refit]:
        """Halve the groups, so that a row is learned log(groups) times in all."""
        if len(members) == 1:
            yield outside, members[0]
            return
        halves = members[: len(members) // 2], members[len(members) // 2 :]
        for inside, learned in (halves, halves[::-1]):
            rows = np.concatenate(learned)
            more = copy.copy(outside)
            more.partial_fit(take_rows(X, rows), y[rows], classes, weights[rows])
            yield from without_each(more, inside)

    yield from without_each(unfitted(model, "model"), members)
