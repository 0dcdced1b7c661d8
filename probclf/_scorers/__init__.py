"""What statistics compile into: read-only functions from rows to log-likelihoods."""

from abc import ABC, abstractmethod
from collections.abc import Callable

from probclf._kernels.rows import Rows
from probclf._types import Floats, Indices

Score = Callable[[Rows, Floats], None]


class Scorer(ABC):
    """The log-likelihoods of a block of rows. Many threads may call it at once."""

    @abstractmethod
    def score(self, rows: Rows, out: Floats) -> None:
        """Set out[i, c] to log p(row i | class c), less any term that no class affects."""

    def for_posterior(self, log_prior: Floats) -> Score:
        """Return the function that Bayes' rule should use under this prior."""
        return self.score


class AdditiveScorer(Scorer):
    """A scorer that is a sum over features."""

    @abstractmethod
    def shares(self, x: Floats, c: int, against: int) -> tuple[Floats, float]:
        """Split the log-likelihood ratio of two classes: by feature, and what is left."""

    @abstractmethod
    def weights(self) -> Floats:
        """Return the weights, densely: with two classes, the second's less the first's."""

    @abstractmethod
    def bias(self) -> Floats:
        """Return the constants that go with `weights`."""

    @abstractmethod
    def contrasts(self, among: Indices) -> Callable[[int], Floats]:
        """Return a function from a class to its weights less the mean of the others'.

        The class and the others are those listed in `among`.
        """
