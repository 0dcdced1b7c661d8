"""Judging a model on its own training rows, calibrating it, and acting on it."""

from probclf.model_selection._calibrated import Calibrated
from probclf.model_selection._leave_out import leave_one_out
from probclf.model_selection._minimum_risk import MinimumRiskClassifier

__all__ = ["Calibrated", "MinimumRiskClassifier", "leave_one_out"]
