"""Classifiers that are made of other classifiers."""

from probclf.ensemble._average import ModelAverage

__all__ = ["ModelAverage"]
