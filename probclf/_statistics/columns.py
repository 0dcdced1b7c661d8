"""Statistics of a different kind for each column."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from probclf._statistics import Statistics
from probclf._statistics.counting import check_total
from probclf._statistics.levels import spread
from probclf._types import Floats, Indices
from probclf._validation.arguments import check_amounts


@dataclass(frozen=True, eq=False)
class ByColumn(Statistics):
    """The weight of each class, and each column's statistics: None if it has no value."""

    weight: Floats
    columns: tuple[Statistics | None, ...]

    def __post_init__(self) -> None:
        check_total(check_amounts(self.weight, "the weight of the classes").sum())
        shape = (len(self.weight), 1)
        if any((s.n_classes, s.n_features) != shape for s in self.columns if s is not None):
            raise ValueError("the statistics of its columns do not match its classes")
        self.__dict__.update(n_classes=len(self.weight), n_features=len(self.columns))

    @property
    def class_count(self) -> Floats:
        return self.weight

    def merge(self, other: Self) -> Self:
        columns = tuple(
            ours.merge(theirs) if ours and theirs else ours or theirs
            for ours, theirs in zip(self.columns, other.columns, strict=True)
        )
        with np.errstate(over="ignore"):
            return type(self)(self.weight + other.weight, columns)

    def relabel(self, positions: Indices, n_classes: int) -> Self:
        columns = tuple(s and s.relabel(positions, n_classes) for s in self.columns)
        return type(self)(spread(self.weight, positions, n_classes), columns)

    def recode(self, moves: dict[int, Indices]) -> Self:
        columns = tuple(
            s.recode({0: moves[j]}) if s and j in moves else s
            for j, s in enumerate(self.columns)
        )
        return type(self)(self.weight, columns)
