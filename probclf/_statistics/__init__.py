"""What a family keeps of the rows it has seen."""

from abc import ABC, abstractmethod
from typing import Self

from probclf._support.state import Storable
from probclf._types import Floats, Indices


class Statistics(Storable, ABC):
    """Sums over the rows of each class. They hold no labels, priors or smoothing.

    Statistics never change: models share them, and a failed call cannot spoil them.
    """

    n_classes: int
    n_features: int

    @property
    @abstractmethod
    def class_count(self) -> Floats:
        """The total weight of each class's rows."""

    @abstractmethod
    def merge(self, other: Self) -> Self:
        """Return the statistics of the rows of both, which have the same classes."""

    @abstractmethod
    def relabel(self, positions: Indices, n_classes: int) -> Self:
        """Return these among `n_classes` classes, with class c moved to positions[c]."""

    def recode(self, moves: dict[int, Indices]) -> Self:
        """Return these with level v of each feature j in `moves` moved to moves[j][v].

        Only statistics of categories are asked. A level moved to -1 has no rows.
        """
        raise NotImplementedError
