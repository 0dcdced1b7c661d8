"""Classifiers that read a table column by column."""

import copy
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Self, cast

from numpy.typing import ArrayLike

from probclf._classifier.generative import GenerativeClassifier
from probclf._kernels.rows import Rows
from probclf._support.errors import warn
from probclf._types import Domain, MatrixLike
from probclf._validation.arguments import check_weights
from probclf._validation.features import Features
from probclf._validation.frame import Frame
from probclf._validation.schema import Reading, Schema


class TableClassifier(GenerativeClassifier):
    """Base of the classifiers whose features are a `Schema`."""

    @abstractmethod
    def _readings(self, schema: Schema) -> Sequence[Reading]:
        """Say how each column is to be read."""

    @property
    def _schema(self) -> Schema:
        return cast("Schema", self._require_fitted().features)

    def fit(
        self, X: MatrixLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn from these rows alone.

        Parameters
        ----------
        X : frame, mapping of columns, array or sparse matrix of shape (n_rows, n_features)
            A missing cell is skipped.
        y : array-like of shape (n_rows,)
            Strings or whole numbers.
        sample_weight : array-like of shape (n_rows,), optional
            A row of weight w counts as w copies of it.

        Examples
        --------
        >>> from probclf import CategoricalNB
        >>> CategoricalNB().fit({"sky": ["sun", None, "rain"]}, [1, 1, 0]).category_count_
        [array([[1., 0.],
               [0., 1.]])]
        """
        # A warning that is raised as an error must leave the model as it was.
        trial = copy.copy(self)._learn(None, X, y, None, sample_weight)
        self._review(trial._schema)
        self._fitted = trial._fitted
        return self

    def _review(self, schema: Schema) -> None:
        """Warn of columns that are unlikely to be what the caller meant.

        A batch of a stream is no ground for that, so only `fit` asks.
        """
        pairs = zip(schema.labels, schema.encodings, strict=True)
        if blank := [label for label, encoding in pairs if encoding is None]:
            warn(f"These columns of X are missing in every row, and are ignored: {blank}")

    def _read_batch(
        self, X: MatrixLike, domain: Domain, past: Features | None, sample_weight: Any
    ) -> tuple[Features, Rows]:
        if isinstance(past, Schema):
            schema, frame = past, past.open(X, self)
        else:
            schema = Schema.blank(frame := Frame(X))
        if frame.n_rows:
            weights = check_weights(sample_weight, frame.n_rows)
            schema = schema.learn(frame, self._readings(schema), weights)
        return schema, schema.encode(frame, allow_empty=past is not None)

    def _restore(self, fitted: Any) -> None:
        super()._restore(fitted)
        if not isinstance(fitted.features, Schema):
            raise ValueError("it does not say how to read each column")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
