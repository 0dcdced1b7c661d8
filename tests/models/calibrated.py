"""Calibrated models."""

from models import Model, counts
from probclf import BernoulliNB, MultinomialNB
from probclf.model_selection import Calibrated

MODELS = [
    Model(Calibrated(MultinomialNB(), alphas=[0.1, 3]), counts, tolerance=1e-7),
    Model(Calibrated(BernoulliNB(alpha=0)), counts, tolerance=1e-7),
]
