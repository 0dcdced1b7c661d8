"""Naive Bayes with a family for each column."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, TextIO, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from probclf._classifier.additive import Additive
from probclf._classifier.summary import Summary
from probclf._classifier.tabular import TableClassifier
from probclf._errors import warn
from probclf._statistics.columns import ByColumn
from probclf._types import Floats
from probclf._validation.arguments import check_whole
from probclf._validation.columns import looks_numeric
from probclf._validation.encodings import Levels
from probclf._validation.features import Features
from probclf._validation.schema import Reading, Schema
from probclf.families import (
    Bernoulli,
    Complement,
    Family,
    Gaussian,
    Geometric,
    Multinomial,
    Poisson,
    ShiftedGeometric,
)
from probclf.families.categorical import Categorical
from probclf.families.discretized import Discretized
from probclf.families.kernel import KernelDensity
from probclf.families.mixed import Mixed
from probclf.naive_bayes._base import NaiveBayes
from probclf.naive_bayes._report import format_table

Choice = str | Family[Any]


class _ColumnNB(TableClassifier, NaiveBayes, Additive[Summary]):
    """What the models share whose family is a product over columns."""

    @abstractmethod
    def _choices(self, schema: Schema) -> Sequence[Family[Any] | None]:
        """Return the family asked for each column, or None to go by its type."""

    @abstractmethod
    def _inferred(self, is_numeric: bool) -> Family[Any]:
        """Return the family of a column that goes by its type."""

    def summary(self, max_rows: int = 20, file: TextIO | None = None) -> None:
        """Print the prior, and each column's family and estimates, by class.

        Parameters
        ----------
        max_rows : int, default=20
            The most levels or intervals to show of a column.
        file : text file, optional
            By default the standard output.

        Examples
        --------
        >>> from probclf import MixedNB
        >>> X = {"fur": ["yes", "yes", "no", "no"], "kg": [3, 5, 0.1, 0.3]}
        >>> MixedNB().fit(X, ["cat", "cat", "tit", "tit"]).summary()
                          cat   tit
        prior             0.5   0.5
        fur: categorical
          no             0.25  0.75
          yes            0.75  0.25
        kg: gaussian
          mean              4   0.2
          sd                1   0.1
        """
        max_rows = check_whole(max_rows, "max_rows", 1)
        sections = {
            f"{label}: {self.families_[label] or 'always missing'}": table
            for label, table in self.tables_.items()
        }
        prior = np.exp(self.class_log_prior_)
        print(format_table(self.classes_.tolist(), prior, sections, max_rows), file=file)

    @property
    def families_(self) -> dict[str | int, str | None]:
        """The name of each column's family: None if the column has always been missing."""
        family = cast("Mixed", self._require_fitted().family)
        return {
            label: _name_of(part) if part else None
            for label, part in zip(family.labels, family.families, strict=True)
        }

    @property
    def tables_(self) -> dict[str | int, dict[Any, Floats]]:
        """For each column, its estimates by name, level or interval: a value a class."""
        model, schema = self._require_fitted(), self._schema
        tables: dict[str | int, dict[Any, Floats]] = {label: {} for label in schema.labels}
        statistics = cast("ByColumn", model.statistics)
        for slot, family, column in cast("Mixed", model.family).parts(statistics):
            table = {key: np.array(row) for key, row in family.describe(column, 0).items()}
            if isinstance(levels := schema.encodings[slot.position], Levels):
                table = dict(zip(levels.categories.tolist(), table.values(), strict=False))
            tables[slot.label] = table
        return tables

    def _readings(self, schema: Schema) -> Sequence[Reading]:
        everywhere = isinstance(self._inferred(is_numeric=True), Categorical)
        return [
            ("levels" if everywhere else "by type")
            if family is None
            else ("levels" if isinstance(family, Categorical) else "measurements")
            for family in self._choices(schema)
        ]

    def _adapt(self, family: Family[Any], features: Features) -> Mixed:
        schema = cast("Schema", features)
        families: list[Family[Any] | None] = []
        for encoding, given in zip(schema.encodings, self._choices(schema), strict=True):
            part = given or self._inferred(is_numeric=not isinstance(encoding, Levels))
            if encoding and isinstance(part, Categorical):
                part = replace(part, n_categories=np.array([encoding.size]))
            families.append(part if encoding else None)
        return Mixed(tuple(families), tuple(schema.labels))

    def _family(self) -> Mixed:
        return Mixed()  # of no columns, until `_adapt` has seen some

    def _restore(self, fitted: Any) -> None:
        super()._restore(fitted)
        if not isinstance(fitted.family, Mixed):
            raise ValueError("it has no family for each column")


class MixedNB(_ColumnNB):
    """Naive Bayes for a table as it is, with a distribution that suits each column.

    Strings, booleans and a frame's categories are categorical, and numbers follow
    `numeric`. A missing cell is left out, at fit and at predict, and so is a category that
    `fit` has not seen.

    Parameters
    ----------
    families : mapping, sequence or one family, optional
        The families of some columns, by name or position; or of each column, in order; or
        of all. A family is an object from `probclf.families`, one of your own, or one of
        "categorical", "gaussian", "kernel", "mdl", "quantiles", "bernoulli", "poisson",
        "geometric" and "shifted".
    numeric : str or family, default="gaussian"
        The family of the other columns of numbers. "mdl" and "quantiles" discretise them.
    alpha : float, default=1.0
        The count that smooths each discrete family that is inferred or given by name.
    fit_prior : bool, default=True
        Take the classes' frequencies as their prior. If False, the prior is uniform.
    class_prior : array-like of shape (n_classes,), optional
        A prior of your own, which overrides `fit_prior`.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_ : ndarray of shape (n_classes,)
    families_, tables_, categories_ : dict
        By column: what `summary` prints.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)

    Examples
    --------
    >>> from probclf import MixedNB
    >>> X = {"plan": ["free", "free", "paid", None], "calls": [5, 8, 1, 0]}
    >>> model = MixedNB({"calls": "poisson"}).fit(X, ["left", "left", "stayed", "stayed"])
    >>> model.families_
    {'plan': 'categorical', 'calls': 'poisson'}
    >>> model.predict({"plan": ["paid", "trial"], "calls": [2, 6]}).tolist()
    ['stayed', 'left']
    """

    def __init__(
        self,
        families: Mapping[Any, Choice] | Sequence[Choice | None] | Choice | None = None,
        *,
        numeric: Choice = "gaussian",
        alpha: float = 1.0,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
    ) -> None:
        self.families = families
        self.numeric = numeric
        self.alpha = alpha
        self.fit_prior = fit_prior
        self.class_prior = class_prior

    @property
    def categories_(self) -> dict[str | int, NDArray[Any]]:
        """The categories of each categorical column, sorted."""
        pairs = zip(self._schema.labels, self._schema.encodings, strict=True)
        return {label: e.seen.copy() for label, e in pairs if isinstance(e, Levels)}

    def _inferred(self, is_numeric: bool) -> Family[Any]:
        alpha = Categorical(self.alpha).alpha
        return _resolve(self.numeric if is_numeric else "categorical", alpha, "numeric")

    def _choices(self, schema: Schema) -> Sequence[Family[Any] | None]:
        given: Any = self.families
        if isinstance(given, Mapping):
            by_position = {_position(key, schema): choice for key, choice in given.items()}
            if len(by_position) < len(given):
                raise ValueError("families gives a column both by name and by position")
            given = [by_position.get(j) for j in range(schema.count)]
        elif not isinstance(given, list | tuple | np.ndarray):
            given = [given] * schema.count
        if len(given) != schema.count:
            raise ValueError(
                f"families has {len(given)} entries for {schema.count} columns: give one"
                " for each, or a dict for some"
            )
        return [
            None if choice is None else _resolve(choice, self.alpha, f"families[{label!r}]")
            for label, choice in zip(schema.labels, given, strict=True)
        ]

    def _review(self, schema: Schema) -> None:
        super()._review(schema)
        columns = zip(schema.labels, schema.encodings, self._choices(schema), strict=True)
        for label, levels, given in columns:
            if given or not (isinstance(levels, Levels) and levels.is_text):
                continue
            some = levels.seen[np.unique(np.linspace(0, levels.size - 1, 500).astype(int))]
            words = [text for text in some if not looks_numeric(text)]
            if len(some) > 20 and len(words) < len(some) / 10:
                warn(
                    f"Column {label!r} of X holds numbers as text"
                    + (f", beside {words[:3]}" if words else "")
                    + f", so each of its {levels.size:,} values is a category. Convert it"
                    f' to numbers, or pass families={{{label!r}: "categorical"}}.'
                )


class KernelNB(_ColumnNB):
    """Naive Bayes for real features of any shape, with a kernel density for each class.

    The data are binned and the densities tabulated, so neither the model nor the time of a
    prediction grows with the rows. A missing cell is left out, at fit and at predict.

    Parameters
    ----------
    bandwidth : {"silverman", "scott"} or float, default="silverman"
        The standard deviation of the Gaussian kernel, or a rule that sets it for each
        class and feature: see `probclf.families.KernelDensity`.
    fit_prior : bool, default=True
        Take the classes' frequencies as their prior. If False, the prior is uniform.
    class_prior : array-like of shape (n_classes,), optional
        A prior of your own, which overrides `fit_prior`.

    Attributes
    ----------
    classes_, class_count_, class_log_prior_ : ndarray of shape (n_classes,)
    bandwidth_ : ndarray of shape (n_classes, n_features)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,)

    Examples
    --------
    >>> from probclf import KernelNB
    >>> X, y = [[0], [1], [9], [10], [4], [5], [6]], list("ooooiii")
    >>> KernelNB(bandwidth=1).fit(X, y).predict([[-1], [5], [8]]).tolist()
    ['o', 'i', 'o']
    """

    def __init__(
        self,
        bandwidth: str | float = "silverman",
        *,
        fit_prior: bool = True,
        class_prior: ArrayLike | None = None,
    ) -> None:
        self.bandwidth = bandwidth
        self.fit_prior = fit_prior
        self.class_prior = class_prior

    @property
    def bandwidth_(self) -> Floats:
        """The bandwidths, classes x features: 0 for a feature that is ignored."""
        model = self._require_fitted()
        zeros = np.zeros(len(model.classes))
        return model.attribute(
            "bandwidth",
            lambda: np.transpose(
                [t.get("bandwidth", zeros) for t in self.tables_.values()]
            ),
        )

    def _inferred(self, is_numeric: bool) -> Family[Any]:
        return KernelDensity(self.bandwidth)

    def _choices(self, schema: Schema) -> Sequence[Family[Any]]:
        return [KernelDensity(self.bandwidth)] * schema.count


_BY_NAME: dict[str, Callable[[float], Family[Any]]] = {
    "categorical": Categorical,
    "gaussian": lambda alpha: Gaussian(),
    "kernel": lambda alpha: KernelDensity(),
    "mdl": lambda alpha: Discretized("mdl", alpha=alpha),
    "quantiles": lambda alpha: Discretized("quantiles", alpha=alpha),
    "bernoulli": Bernoulli,
    "poisson": Poisson,
    "geometric": Geometric,
    "shifted": ShiftedGeometric,
}


def _resolve(choice: Any, alpha: float, argument: str) -> Family[Any]:
    if isinstance(choice, str) and choice in _BY_NAME:
        return _BY_NAME[choice](alpha)
    if isinstance(choice, Multinomial | Complement):
        raise ValueError(f'{argument} is {choice}, which needs many columns: try "poisson"')
    if not isinstance(choice, Family):
        raise ValueError(
            f"{argument} must be an instance of a family, or one of {list(_BY_NAME)}; got"
            f" {choice!r}"
        )
    return choice


def _name_of(family: Family[Any]) -> str:
    if isinstance(family, Discretized):
        return family.method
    ours = (name for name, new in _BY_NAME.items() if type(new(1.0)) is type(family))
    return next(ours, type(family).__name__)


def _position(key: Any, schema: Schema) -> int:
    if key in schema.labels:
        return schema.labels.index(key)
    if schema.names and isinstance(key, Integral) and 0 <= int(key) < schema.count:
        return int(key)
    raise ValueError(
        f"families names the column {key!r}, which X does not have. Its columns are"
        f" {list(schema.labels[:20])}{'...' * (schema.count > 20)}"
    )
