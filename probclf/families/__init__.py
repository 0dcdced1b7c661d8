"""Families of class-conditional distributions.

A family holds hyperparameters. It summarizes a batch of rows into statistics, and compiles
statistics into a scorer. Priors, posteriors, streaming and saving know no family.
"""

from probclf.families._base import Family
from probclf.families.bernoulli import Bernoulli
from probclf.families.categorical import Categorical
from probclf.families.complement import Complement
from probclf.families.conjugate import ConjugatePrior, MeanPosterior
from probclf.families.gaussian import Gaussian
from probclf.families.geometric import Geometric
from probclf.families.multinomial import Multinomial
from probclf.families.poisson import Poisson
from probclf.families.shifted import ShiftedGeometric

__all__ = [
    "Bernoulli",
    "Categorical",
    "Complement",
    "ConjugatePrior",
    "Family",
    "Gaussian",
    "Geometric",
    "MeanPosterior",
    "Multinomial",
    "Poisson",
    "ShiftedGeometric",
]
