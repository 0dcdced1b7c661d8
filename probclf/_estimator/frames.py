"""scikit-learn's ``set_output``, for a classifier that also transforms."""

import importlib
import sys
from typing import Any, Literal, Self

from numpy.typing import NDArray

from probclf._types import MatrixLike
from probclf._validation.arguments import check_choice

_KINDS = ("default", "pandas", "polars")


class FrameOutput:
    """Lets `transform` return a pandas or polars frame."""

    # scikit-learn's clone and its ColumnTransformer look for this name.
    _sklearn_output_config: dict[str, str]

    def set_output(
        self, *, transform: Literal["default", "pandas", "polars"] | None = None
    ) -> Self:
        """Choose what `transform` returns.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, optional
            An array, or a frame of that library. None changes nothing.

        Examples
        --------
        >>> from probclf import LinearDiscriminantAnalysis
        >>> model = LinearDiscriminantAnalysis().set_output(transform="pandas")
        >>> model.fit_transform([[0], [1], [4], [5]], [0, 0, 1, 1]).columns.tolist()
        ['lineardiscriminantanalysis0']
        """
        if transform is not None:
            self._sklearn_output_config = {
                "transform": check_choice(transform, "transform", _KINDS)
            }
        return self

    def _as_chosen(self, table: NDArray[Any], names: NDArray[Any], X: MatrixLike) -> Any:
        kind = getattr(self, "_sklearn_output_config", {}).get("transform")
        if kind is None and (sklearn := sys.modules.get("sklearn")):
            kind = sklearn.get_config()["transform_output"]
        if kind is None or check_choice(kind, "transform", _KINDS) == "default":
            return table
        frame = importlib.import_module(kind).DataFrame  # the user has asked for it
        if kind == "polars":
            return frame(table, schema=names.tolist(), orient="row")
        index = X.index if isinstance(X, frame) else None
        return frame(table, columns=names, index=index, copy=False)

    def __sklearn_clone__(self) -> Self:
        twin: Self = super().__sklearn_clone__()  # type: ignore[misc]
        if hasattr(self, "_sklearn_output_config"):
            twin._sklearn_output_config = dict(self._sklearn_output_config)
        return twin
