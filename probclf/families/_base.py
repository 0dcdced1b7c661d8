"""What a family must do."""

from abc import ABC, abstractmethod
from typing import Any, Generic, TypeVar

import numpy as np

from probclf._kernels.rows import Rows
from probclf._scorers import Scorer
from probclf._statistics import Statistics
from probclf._support.state import Storable
from probclf._types import Codes, Domain, Floats

Stats = TypeVar("Stats", bound=Statistics)


class Family(Storable, ABC, Generic[Stats]):
    """A kind of distribution of the features given the class: a frozen dataclass.

    A program chooses a family by its arguments, and writes its own on `Univariate`. Its
    methods are how estimators drive one: they take internal types, and may change.

    Examples
    --------
    >>> from probclf.families import Family, Multinomial
    >>> isinstance(Multinomial(alpha=0.5), Family)
    True
    """

    @property
    @abstractmethod
    def domain(self) -> Domain:
        """The values that it takes. Statistics merge only if they were read alike."""

    @abstractmethod
    def summarize(
        self, rows: Rows, labels: Codes, n_classes: int, weights: Floats | None
    ) -> Stats:
        """Return the statistics of a batch, whose labels are 0 to n_classes - 1."""

    @abstractmethod
    def check(self, statistics: Stats) -> None:
        """Raise ValueError if the hyperparameters do not suit these statistics."""

    @abstractmethod
    def compile(self, statistics: Stats) -> Scorer:
        """Estimate each class's distribution, and return its log-likelihood."""

    def check_follows(self, earlier: "Family[Any]") -> None:
        """Raise ValueError if the statistics of that family cannot be joined with ours."""
        if not self._reads_like(earlier):
            raise ValueError(
                f"the rows seen so far were read as by {earlier}, and cannot be joined with"
                f" rows read as by {self}: restore the arguments, or fit anew"
            )

    def _reads_like(self, other: "Family[Any]") -> bool:
        return self.domain == other.domain

    def log_constant(self, rows: Rows) -> Floats | float:
        """Return the term of each row's log-likelihood that the scorer leaves out."""
        return 0.0

    def sample(self, statistics: Stats, c: int, n: int, rng: np.random.Generator) -> Any:
        """Draw n rows of class c, as an array or a sparse matrix."""
        raise NotImplementedError(f"the family {type(self).__name__} cannot draw samples")

    def log_marginal_likelihood(self, statistics: Stats) -> float:
        """Return log p(rows | labels) with the parameters integrated out.

        As a scorer does, it leaves out each row's `log_constant`.
        """
        raise NotImplementedError(f"{type(self).__name__} has no conjugate prior")

    def draw(self, statistics: Stats, rng: np.random.RandomState) -> Scorer:
        """Draw every class's parameters from their posterior, and return their scorer.

        A saved model keeps only the seed, so `rng` is the kind whose stream NumPy freezes.
        """
        raise NotImplementedError(f"{type(self).__name__} has no conjugate prior")

    def describe(self, statistics: Stats, j: int) -> dict[Any, Floats]:
        """Return the estimates for feature j by name, each with a value for every class."""
        return {}

    def generative(self) -> "Family[Stats]":
        """Return the family that gives densities and samples: itself, if it is one."""
        return self
