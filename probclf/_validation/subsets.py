"""Counting and picking the rows of X, which stays in the form that it came in."""

import numpy as np
import scipy.sparse

from probclf._types import Indices, MatrixLike


def count_rows(X: MatrixLike) -> int:
    """Return the number of rows of an array, frame, list or mapping of columns."""
    if type(X) is dict:
        X = next(iter(X.values()), ())
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def take_rows(X: MatrixLike, index: Indices) -> MatrixLike:
    """Return some rows of X, in a form that is read as X is."""
    if type(X) is dict:
        return {name: take_rows(column, index) for name, column in X.items()}
    if hasattr(X, "iloc"):
        return X.iloc[index]
    if scipy.sparse.issparse(X):
        # Converting coordinates sums their duplicates, which must not wrap.
        return (X if X.format == "csr" else X.astype(np.float64).tocsr())[index]
    if isinstance(X, list | tuple):
        return [X[i] for i in index.tolist()]
    library = type(X).__module__.partition(".")[0]
    if library == "pyarrow":
        return X.take(index)
    return (X if library == "polars" else np.asanyarray(X))[index]
