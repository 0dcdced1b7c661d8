"""Judging and tuning a model on its own training rows, without setting any aside."""

from probclf.model_selection._calibrated import Calibrated
from probclf.model_selection._leave_out import leave_one_out

__all__ = ["Calibrated", "leave_one_out"]
