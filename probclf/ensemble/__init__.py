"""Classifiers that are made of other classifiers."""

from probclf.ensemble._average import ModelAverage
from probclf.ensemble._boosted import BoostedNB
from probclf.ensemble._output_code import OutputCodeNB
from probclf.ensemble._tree import NBTree

__all__ = ["BoostedNB", "ModelAverage", "NBTree", "OutputCodeNB"]
