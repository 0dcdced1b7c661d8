"""Naive Bayes classifiers. Those that scikit-learn has take its arguments."""

from probclf.naive_bayes._counts import BernoulliNB, ComplementNB, MultinomialNB

__all__ = ["BernoulliNB", "ComplementNB", "MultinomialNB"]
