"""Sums of any functions of one column."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from probclf._statistics import Statistics
from probclf._statistics.levels import spread
from probclf._types import Floats, Indices


@dataclass(frozen=True, eq=False)
class TermSums(Statistics):
    """For each class, the weight of its values and then the sum of each of their terms."""

    sums: Floats

    n_features = 1

    def __post_init__(self) -> None:
        sums = self.sums
        if not (sums.ndim == 2 and sums.dtype == np.float64 and (sums[:, 0] >= 0).all()):
            raise ValueError("its sums are inconsistent")
        if not np.isfinite(sums).all():
            raise ValueError("its sums overflow float64: scale it down")
        self.__dict__["n_classes"] = len(sums)

    @property
    def class_count(self) -> Floats:
        return self.sums[:, 0]

    def merge(self, other: Self) -> Self:
        with np.errstate(over="ignore"):
            return type(self)(self.sums + other.sums)

    def relabel(self, positions: Indices, n_classes: int) -> Self:
        return type(self)(spread(self.sums, positions, n_classes))
