"""Families of class-conditional distributions.

A family holds hyperparameters. It summarizes a batch of rows into statistics, and compiles
statistics into a scorer. Priors, posteriors, streaming and saving know no family.

Pass one to `MixedNB`, or write your own on `Univariate`. What is public of the others is
their constructors.
"""

from probclf.families._base import Family
from probclf.families._bernoulli import Bernoulli
from probclf.families._categorical import Categorical
from probclf.families._complement import Complement
from probclf.families._conjugate import ConjugatePrior, MeanPosterior
from probclf.families._dirichlet_multinomial import DirichletMultinomial
from probclf.families._discretized import Discretized
from probclf.families._gaussian import Gaussian
from probclf.families._geometric import Geometric
from probclf.families._kernel import KernelDensity
from probclf.families._multinomial import Multinomial
from probclf.families._poisson import Poisson
from probclf.families._shifted import ShiftedGeometric
from probclf.families._univariate import Univariate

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
