"""The Bayes rule for two classes and two actions, as a threshold."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from probclf._types import Floats, Labels
from probclf._validation.arguments import check_priors
from probclf.decision._loss import WHICH_WAY, as_loss, distinct_labels, rule_for
from probclf.decision._rules import items


def likelihood_ratio_threshold(
    loss: Any, priors: Any, classes: ArrayLike | None = None
) -> float:
    """Return the p(x | first class) / p(x | second class) above which the first is chosen.

    That is ``(loss[0, 1] - loss[1, 1]) * priors[1] / ((loss[1, 0] - loss[0, 0]) *
    priors[0])``. Its reciprocal is the threshold for the second class against the first.

    Parameters
    ----------
    loss : Loss, array-like or frame of shape (2, 2), or None for 0/1
        Actions x classes.
    priors : array-like of shape (2,), or mapping from label to prior
    classes : array-like of shape (2,), optional
        The first and the second class. By default those of the loss, or 0 and 1.

    Examples
    --------
    >>> likelihood_ratio_threshold([[0, 1], [20, 0]], priors=[0.5, 0.5])
    0.05
    """
    labels = _pair(loss, classes)
    first, second = regrets(two_by_two(loss, labels)) * prior_shares(priors, labels)
    return float(second / first) if first else np.inf


def probability_threshold(loss: Any, classes: ArrayLike | None = None) -> float:
    """Return the posterior probability of the second class above which it is chosen.

    Parameters
    ----------
    loss, classes
        As in `likelihood_ratio_threshold`.

    Examples
    --------
    >>> probability_threshold([[0, 1], [19, 0]])
    0.95
    """
    first, second = regrets(two_by_two(loss, _pair(loss, classes)))
    return float(first / (first + second))


def two_by_two(loss: Any, classes: Labels) -> Floats:
    """Return a loss of two actions, with first the one that suits the first class."""
    rule = rule_for(loss, classes)
    if len(rule.actions) != 2:
        raise ValueError(
            f"loss has {len(rule.actions)} actions, and a threshold chooses between two."
            f" {WHICH_WAY}"
        )
    costs = rule.costs(*np.indices((2, 2))).astype(np.float64)
    labels, actions = items(classes), items(rule.actions)
    if actions != labels and (actions == labels[::-1] or regrets(costs, False).sum() < 0):
        costs = costs[::-1]
    regrets(costs)
    return costs


def regrets(costs: Floats, checked: bool = True) -> Floats:
    """Return how much more the wrong action costs than the right one, in each class."""
    extra = (costs[1] - costs[0]) * [1, -1]
    if checked and (extra.min() < 0 or not extra.any()):
        raise ValueError(
            f"loss must make each action the cheaper in one class, and is"
            f" {costs.tolist()}. {WHICH_WAY}"
        )
    return np.asarray(extra)


def _pair(loss: Any, classes: Any) -> Labels:
    classes = as_loss(loss).classes if classes is None else classes
    labels = distinct_labels([0, 1] if classes is None else classes, "classes")
    if len(labels) != 2:
        raise ValueError(f"a threshold needs two classes, and there are {len(labels)}")
    return labels


def prior_shares(priors: Any, classes: Labels) -> Floats:
    checked = check_priors(priors, classes, "priors")
    return np.asarray(checked / checked.sum())
