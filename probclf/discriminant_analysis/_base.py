"""The arguments that linear and quadratic discriminant analysis have in common."""

from typing import Any

from probclf._classifier.gaussian import GaussianBase
from probclf._validation.arguments import check_choice, check_flag
from probclf.families import Gaussian


class DiscriminantAnalysis(GaussianBase):
    """Base of the drop-in classifiers with a full covariance."""

    solver: str
    shrinkage: Any
    store_covariance: bool
    tol: float
    covariance_estimator: None

    def _full_family(self, solvers: tuple[str, ...], **options: Any) -> Gaussian:
        check_choice(self.solver, "solver", solvers)
        check_flag(self.store_covariance, "store_covariance")
        if self.covariance_estimator is not None:
            raise ValueError(
                "covariance_estimator is not supported: use shrinkage, which takes a number"
                " or 'auto' for Ledoit-Wolf, or GaussianClassifier.from_parameters"
            )
        shrinkage = 0.0 if self.shrinkage is None else self.shrinkage
        return Gaussian("full", shrinkage=shrinkage, tol=self.tol, **options)
