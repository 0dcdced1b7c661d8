"""Plots of models and of their decisions. They need the ``plot`` extra: matplotlib.

Each takes the `ax` to draw on, or makes a figure, and returns the axes.
"""

from probclf.plot._explanation import explanation
from probclf.plot._learning_curves import learning_curves
from probclf.plot._mean import mean_posterior
from probclf.plot._models import decision_regions, densities
from probclf.plot._quality import confusion, reject_curve, reliability, roc
from probclf.plot._tree import tree

__all__ = [
    "confusion",
    "decision_regions",
    "densities",
    "explanation",
    "learning_curves",
    "mean_posterior",
    "reject_curve",
    "reliability",
    "roc",
    "tree",
]
