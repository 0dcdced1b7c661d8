"""The columns that a model was fitted on, and checking later input against them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from probclf._errors import warn
from probclf._kernels.rows import Rows
from probclf._state import Storable
from probclf._types import Domain, MatrixLike
from probclf._validation.matrix import CSR_TYPES, as_rows


@dataclass(frozen=True)
class Features(Storable):
    """How many columns there are, and their names if they came as a frame."""

    count: int
    names: tuple[str, ...] | None

    def __post_init__(self) -> None:
        if self.names is not None and len(self.names) != self.count:
            raise ValueError(
                f"{len(self.names)} names were given for {self.count} features"
            )

    @classmethod
    def of(cls, X: MatrixLike, rows: Rows) -> Self:
        """Return the features of `X`, which was read as `rows`."""
        return cls(rows.n_features, _column_names(X))

    def read(
        self, X: MatrixLike, domain: Domain, owner: object, allow_empty: bool = False
    ) -> Rows:
        """Return the rows of `X`, which must have these features."""
        if self.names is not None or type(X) not in _NAMELESS:
            self.check_names(_column_names(X), owner)
        rows = as_rows(X, domain, allow_empty=allow_empty)
        if rows.n_features != self.count:
            raise ValueError(
                f"X has {rows.n_features} features, but {type(owner).__name__} is expecting"
                f" {self.count} features as input."
            )
        return rows

    def check_names(self, names: tuple[str, ...] | None, owner: object) -> None:
        """Refuse other names, and warn if only one side has any."""
        model = type(owner).__name__
        if names == self.names:
            return
        if self.names is None:
            warn(f"X has feature names, but {model} was fitted without feature names")
        elif names is None:
            warn(
                f"X does not have valid feature names, but {model} was fitted with feature"
                " names"
            )
        else:
            # Programs match on scikit-learn's wording of this error.
            differences = _listing(
                "unseen at fit time", set(names) - set(self.names)
            ) + _listing("seen at fit time, yet now missing", set(self.names) - set(names))
            raise ValueError(
                "The feature names should match those that were passed during fit.\n"
                + (
                    differences
                    or "Feature names must be in the same order as they were in fit."
                )
            )


_NAMELESS = (*CSR_TYPES, np.ndarray)


def _column_names(X: MatrixLike) -> tuple[str, ...] | None:
    # An Arrow table's `columns` are the data; pandas and polars keep the names there.
    is_arrow = hasattr(type(X), "column_names")
    names = tuple(X.column_names if is_arrow else getattr(X, "columns", ()))
    are_strings = [isinstance(name, str) for name in names]
    if any(are_strings) and not all(are_strings):
        raise TypeError(
            "X names some columns by strings and others not, so they cannot be checked:"
            " use X.columns = X.columns.astype(str)"
        )
    return tuple(map(str, names)) if any(are_strings) else None


def _listing(which: str, names: set[str]) -> str:
    shown = sorted(names)[:5] + ["..."] * (len(names) > 5)
    return f"Feature names {which}:\n" + "".join(f"- {n}\n" for n in shown) if names else ""
