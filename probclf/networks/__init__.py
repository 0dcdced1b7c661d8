"""Discrete Bayesian networks, and the classifiers that model dependence."""

from probclf.networks._network import BayesianNetwork

__all__ = ["BayesianNetwork"]
