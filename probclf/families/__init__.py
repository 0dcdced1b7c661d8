"""Families of class-conditional distributions.

A family holds hyperparameters. It summarizes a batch of rows into statistics, and compiles
statistics into a scorer. Priors, posteriors, streaming and saving know no family.
"""

from probclf.families._base import Family
from probclf.families.bernoulli import Bernoulli
from probclf.families.categorical import Categorical
from probclf.families.complement import Complement
from probclf.families.conjugate import ConjugatePrior, MeanPosterior
from probclf.families.dirichlet_multinomial import DirichletMultinomial
from probclf.families.discretized import Discretized
from probclf.families.gaussian import Gaussian
from probclf.families.geometric import Geometric
from probclf.families.kernel import KernelDensity
from probclf.families.multinomial import Multinomial
from probclf.families.poisson import Poisson
from probclf.families.shifted import ShiftedGeometric
from probclf.families.univariate import Univariate

__all__ = [
    "Bernoulli",
    "Categorical",
    "Complement",
    "ConjugatePrior",
    "DirichletMultinomial",
    "Discretized",
    "Family",
    "Gaussian",
    "Geometric",
    "KernelDensity",
    "MeanPosterior",
    "Multinomial",
    "Poisson",
    "ShiftedGeometric",
    "Univariate",
]
