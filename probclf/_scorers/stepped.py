"""A linear scorer, but for a few (class, feature) pairs that have a step in them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, NoReturn

import numpy as np

from probclf._kernels import dense_shifts, shifts
from probclf._kernels.rows import Rows
from probclf._scorers import AdditiveScorer, Score
from probclf._scorers.linear import LinearScorer
from probclf._types import Codes, Floats, Indices


class Steps(NamedTuple):
    """What each pair adds for a count x.

    That is ``at_zero + x * slope`` and, from x = least on, ``jump + (x - least) * tail``.
    """

    classes: Codes
    columns: Codes
    at_zero: Floats
    least: Floats
    slope: Floats
    jump: Floats
    tail: Floats


class SteppedScorer(AdditiveScorer):
    """The sum of a linear scorer and some steps. It too costs only the non-zeros."""

    def __init__(self, linear: LinearScorer, steps: Steps, shape: tuple[int, int]) -> None:
        order = np.lexsort((steps.classes, steps.columns))
        self._linear, self._steps = linear, Steps._make(a[order] for a in steps)
        used, starts = np.unique(self._steps.columns, return_index=True)
        self._columns, self._slots = used, np.zeros(shape[1], np.int32)
        self._slots[used] = np.arange(1, len(used) + 1)
        self._packed = (
            np.append(starts, len(order)),
            self._steps.classes,
            np.column_stack(self._steps[3:]),
            np.bincount(self._steps.classes, self._steps.at_zero, shape[0]).astype(float),
        )

    def score(self, rows: Rows, out: Floats) -> None:
        self._score(self._linear.score, rows, out)

    def for_posterior(self, log_prior: Floats) -> Score:
        return partial(self._score, self._linear.for_posterior(log_prior))

    def shares(self, x: Floats, c: int, against: int) -> tuple[Floats, float]:
        shares, rest = self._linear.shares(x, c, against)
        classes, columns, at_zero, least, slope, jump, tail = self._steps
        x = x[columns]
        added = at_zero + x * slope + np.where(x >= least, jump + (x - least) * tail, 0)
        shares[columns[classes == c]] += added[classes == c]
        shares[columns[classes == against]] -= added[classes == against]
        return shares, rest

    def weights(self) -> NoReturn:
        raise AttributeError(
            "a shifted model is not linear, and has no coef_ or intercept_: use explain"
        )

    def bias(self) -> NoReturn:
        self.weights()

    def contrasts(self, among: Indices) -> Callable[[int], Floats]:
        # One unit of a feature has no one worth here. The linear part is its average.
        return self._linear.contrasts(among)

    def _score(self, linear: Score, rows: Rows, out: Floats) -> None:
        linear(rows, out)
        if not len(self._columns):
            return
        if rows.is_sparse:
            shifts.add_steps(rows, self._columns, self._slots, *self._packed, out)
        else:
            dense_shifts.add_steps(rows, self._columns, *self._packed, out)
