"""Logistic regression, with scikit-learn's arguments."""

from probclf.linear_model._logistic import LogisticRegression

__all__ = ["LogisticRegression"]
