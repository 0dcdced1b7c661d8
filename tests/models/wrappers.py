"""The classifiers that wrap another, to calibrate it or to act on it."""

from models import Model, counts
from probclf import BernoulliNB, MultinomialNB
from probclf.model_selection import Calibrated, MinimumRiskClassifier

MODELS = [
    Model(Calibrated(MultinomialNB(), alphas=[0.1, 3]), counts, tolerance=1e-7),
    Model(Calibrated(BernoulliNB(alpha=0)), counts, tolerance=1e-7),
    Model(MinimumRiskClassifier(MultinomialNB()), counts),
]
