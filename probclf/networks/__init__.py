"""Discrete Bayesian networks, and the classifiers that model dependence."""

from probclf.networks._augmented import AODE, TreeAugmentedNB
from probclf.networks._network import BayesianNetwork

__all__ = ["AODE", "BayesianNetwork", "TreeAugmentedNB"]
