"""Newton's method, with each step found by preconditioned conjugate gradients.

It measures progress by what a Newton step expects to gain, as a share of the objective.
Unlike the size of a gradient, that does not depend on the units of X.
"""

import math
from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

from probclf._kernels.logistic import Piece, blend, dot
from probclf._types import Floats
from probclf.linear_model._objective import Objective
from probclf.linear_model._preconditioner import Preconditioner

Outcome = Literal["converged", "unfinished", "separable"]

_ROUNDING = 1e-13  # the objective's value cannot confirm a smaller gain
_CREEP = 0.01  # a gain this small, in average rows' weights, should be one of the last
_MOST_CREEPS = 10
_MOST_PRODUCTS = 150  # for one step


class Result(NamedTuple):
    """Where the search ended, and why."""

    point: Floats
    n_steps: int
    outcome: Outcome


def minimise(
    objective: Objective,
    starts: list[Floats],
    tol: float,
    max_steps: int,
    report: Callable[[int, float], None],
) -> Result:
    """Descend from the best of `starts`."""
    # A tight tol asks for digits of the weights, whose error is the root of the gain.
    goal = max(tol * min(1, 1e4 * tol) ** 2, 1e-24)
    gradient, trial = objective.new_gradient(), objective.new_point()
    point = starts[0]
    if len(starts) > 1:
        point = min(starts, key=lambda start: objective.evaluate(start, gradient))
    value = objective.evaluate(point, gradient)
    find_step, last_gain, n_creeps = _StepFinder(objective), math.inf, 0
    for n_steps in range(1, max_steps + 1):
        if not (found := find_step(gradient, value, goal)):
            return Result(point, n_steps - 1, "converged")
        step, gain = found
        value = _search_line(objective, point, step, gain, value, trial, gradient)
        point, trial = trial, point
        report(n_steps, value)
        stalled = last_gain / 2 < gain < _ROUNDING * value
        done = gain <= goal * value or stalled
        creeping = gain < _CREEP
        if not objective.penalty and (done or creeping) and _runs_away(objective, step):
            n_creeps += creeping
            if n_creeps == _MOST_CREEPS:
                return Result(point, n_steps, "separable")
        elif done:
            return Result(point, n_steps, "converged")
        last_gain = gain
    return Result(point, max_steps, "unfinished")


class _StepFinder:
    """Conjugate gradients on Hessian @ step = -gradient, stopped early."""

    def __init__(self, objective: Objective) -> None:
        self._objective, self._preconditioner = objective, Preconditioner(objective)
        self._points = [objective.new_point() for _ in range(3)]
        self._product = objective.new_gradient()
        self._n_steps = self._staleness = 0

    def __call__(
        self, gradient: Floats, value: float, goal: float
    ) -> tuple[Floats, float] | None:
        """Return a step and its expected gain, if one is needed. `gradient` is used up."""
        step, direction, fresh = self._points
        residual, product = gradient, self._product
        self._n_steps += 1
        if self._n_steps <= 2 or self._staleness >= self._preconditioner.lifetime:
            self._preconditioner.update()
            self._staleness = 0
        # The first steps are rough, since the curvature changes so much between them.
        slack = max(0.3, min(0.8, 8 / self._n_steps))
        step.fill(0)
        self._preconditioner.apply(residual, direction)
        if self._preconditioner.most_gain(residual, direction) <= 10 * goal * value:
            return None
        energy = first_energy = dot(residual, direction)
        gain = 0.0
        for n_products in range(1, _MOST_PRODUCTS + 1):
            self._objective.curve(direction, product)
            self._staleness += 1
            curvature = dot(product, direction)
            if not (energy > 0 and curvature > 0):
                break
            length = energy / curvature
            blend(step, 1, step, -length, direction)
            gain += length * energy / 2
            # Nash's rule: stop once a product gains less than those before it did.
            # A step that would end the search must also have solved most of its system.
            last = gain <= goal * value
            if not last and n_products * length * energy / 2 < slack * gain:
                break
            blend(residual, 1, residual, -length, product)
            self._preconditioner.apply(residual, fresh)
            previous, energy = energy, dot(residual, fresh)
            if energy < 0.01 * first_energy:
                break
            blend(direction, energy / previous, direction, 1, fresh)
        return step, gain


def _search_line(
    objective: Objective,
    start: Floats,
    step: Floats,
    gain: float,
    value: float,
    point: Floats,
    gradient: Floats,
) -> float:
    """Set `point` to one along `step` that gains enough, and return its value."""
    length, slope = 1.0, -2 * gain
    while True:
        blend(point, 1, start, length, step)
        reached = objective.evaluate(point, gradient)
        if reached <= value + 0.2 * length * slope + _ROUNDING * value or not length:
            return reached
        # The minimum of the parabola through what is known, within bounds.
        shrink = -length * slope / (2 * (reached - value - length * slope))
        length *= min(shrink, 0.6) if shrink > 0.1 else 0.1 if length > 1e-30 else 0


def _runs_away(objective: Objective, step: Floats) -> bool:
    """Whether a step still raises the odds of some row's class by a good part of e.

    Without a penalty, Newton's step on separable rows raises them by about e for ever.
    """
    table, k = objective.parts(step).table, objective.n_scores

    def largest_rise(piece: Piece, span: slice) -> float:
        labels = objective.labels[span]
        scores = np.empty((len(labels), objective.width))
        piece.scores(table, scores)
        if k == 1:
            rise = scores[:, 0] * (2 * labels - 1)
        else:
            rise = scores[np.arange(len(labels)), labels] - scores[:, :k].min(axis=1)
        return float(rise.max(where=objective.weights[span] > 0, initial=0))

    return max(objective.passes.map(largest_rise)) > 0.3
