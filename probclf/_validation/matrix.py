"""X, in any of its forms, as `Rows`.

Arrays and CSR matrices are held in place, and the kernels check their values as they read
them. Other sparse formats are copied to CSR, once their structure is known to be sound:
SciPy's converters trust it, and write out of bounds when it is not.
"""

from types import SimpleNamespace
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from probclf._kernels.rows import Rows, csr_rows, dense_rows, malformed
from probclf._types import Domain, MatrixLike

CSR_TYPES = (scipy.sparse.csr_matrix, scipy.sparse.csr_array)

_VECTORIZE = " To classify text, vectorize it first."


def as_rows(X: MatrixLike, domain: Domain, *, allow_empty: bool = False) -> Rows:
    """Return `X` as rows whose values must lie in `domain`."""
    try:
        rows = _in_place(X, domain)
    except (BufferError, TypeError, ValueError):  # the long way converts it, or says why
        rows = None
    if rows is None:
        rows = _converted(X, domain)
    if not (rows.n_rows or allow_empty):
        raise ValueError(
            f"X has 0 sample(s) (shape=(0, {rows.n_features})) while a minimum of 1 is"
            " required."
        )
    return rows


def _in_place(X: MatrixLike, domain: Domain) -> Rows | None:
    if type(X) in CSR_TYPES:
        n_rows, n_columns = X.shape
        return csr_rows(X.data, X.indices, X.indptr, n_rows, n_columns, domain)
    return dense_rows(X, domain) if type(X) is np.ndarray else None


def _converted(X: MatrixLike, domain: Domain) -> Rows:
    if hasattr(X, "columns") and hasattr(type(X), "sparse") and _is_sparse_frame(X):
        if len(set(X.dtypes)) > 1:  # pandas would meet booleans and numbers in objects
            X = X.astype(type(X.dtypes.iloc[0])(np.float64, 0))
        X = X.sparse.to_coo()
    if not scipy.sparse.issparse(X):
        array = as_numbers(_as_array(X))
        check_two_dimensional(array.shape)
        return dense_rows(array, domain)
    check_two_dimensional(X.shape)
    X = _as_csr(X)
    data = as_numbers(_vector(X.data, "data"))
    indices, indptr = _index(X.indices, "indices"), _index(X.indptr, "indptr")
    return csr_rows(data, indices, indptr, X.shape[0], X.shape[1], domain)


def _is_sparse_frame(X: Any) -> bool:
    fills = [getattr(dtype, "fill_value", None) for dtype in X.dtypes]
    return bool(fills) and all(isinstance(f, int | float) and f == 0 for f in fills)


def _as_array(X: MatrixLike) -> NDArray[Any]:
    if isinstance(X, np.ma.MaskedArray) and np.ma.is_masked(X):
        return np.where(X.mask, np.nan, as_numbers(X.data))
    if hasattr(X, "iloc") and hasattr(X, "columns") and len(dtypes := set(X.dtypes)):
        # pandas would box each cell of a frame with nullable or mixed columns.
        plain = len(dtypes) == 1 and isinstance(next(iter(dtypes)), np.dtype)
        if not plain and all(dtype.kind in "biuf" for dtype in dtypes):
            return np.asarray(X.to_numpy(np.float64, na_value=np.nan))
    try:
        return np.asarray(X)
    except ValueError as error:
        raise ValueError(f"X must have rows of one length: {error}") from None


def as_numbers(array: NDArray[Any]) -> NDArray[Any]:
    """Return `array` in a dtype that the kernels read, copying only if it is in another."""
    kind = array.dtype.kind
    if kind == "c":
        raise ValueError("Complex data not supported: X must hold real numbers")
    if kind not in "biufO":
        hint = _VECTORIZE if kind in "SUT" else ""
        raise ValueError(f"X must hold numbers, and its dtype is {array.dtype}.{hint}")
    if array.dtype.char in "?bhilqBHILQfd" and array.dtype.isnative:
        native = array.view(array.dtype.char)  # drops an explicit byte order
        return native if native.flags.aligned else native.copy()
    try:
        with np.errstate(over="ignore"):
            return array.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        problem = TypeError if isinstance(error, TypeError) else ValueError
        raise problem(f"X must hold numbers: {error}.{_first_stranger(array)}") from None


def _first_stranger(array: NDArray[np.object_]) -> str:
    """Say where the first cell that is no number lies, and what to do about it."""
    for place, cell in np.ndenumerate(array):
        try:
            float(np.nan if cell is None else cell)
        except (TypeError, ValueError, OverflowError):
            if len(place) == 2:
                return (
                    f" The fault is at row {place[0]}, column {place[1]}: encode or drop"
                    " that column, or use MixedNB."
                )
            if scipy.sparse.issparse(cell):
                return " Join sparse rows with scipy.sparse.vstack."
            return _VECTORIZE if isinstance(cell, str | bytes) else ""
    return ""


def check_two_dimensional(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"Expected a 2D array of rows x features, and X has shape {shape}. Reshape your"
            " data: X.reshape(1, -1) if it is one row, X.reshape(-1, 1) if one feature."
        )


def _as_csr(X: Any) -> Any:
    n_rows, n_columns = X.shape
    match X.format:
        case "csr":
            return X
        case "csc":
            _check_compressed(X, n_columns, n_rows, cell=())
        case "bsr":
            height, width = cell = X.data.shape[1:] if X.data.ndim == 3 else (0, 0)
            if 0 in cell or n_rows % height or n_columns % width:
                raise malformed(f"blocks of shape {X.data.shape[1:]} do not tile it")
            _check_compressed(X, n_rows // height, n_columns // width, cell)
        case "lil":
            if len(X.rows) != n_rows or [*map(len, X.rows)] != [*map(len, X.data)]:
                raise malformed("its lists of columns and of values differ in length")
            extremes = [end(row) for row in X.rows if row for end in (min, max)]
            _check_range(np.array(extremes), n_columns)
        case "dia":
            try:
                X = scipy.sparse.dia_array((X.data, X.offsets), shape=X.shape)
            except ValueError as error:
                raise malformed(str(error)) from None
        case _:
            return _coordinates_as_csr(X.tocoo())
    return X.tocsr()


def _coordinates_as_csr(X: Any) -> Any:
    row, column = _index(X.row, "row"), _index(X.col, "col")
    if not len(row) == len(column) == len(_vector(X.data, "data")):
        raise malformed("its rows, columns and values differ in length")
    _check_range(row, X.shape[0])
    _check_range(column, X.shape[1])
    # Duplicates are left to the kernels: SciPy would sort each row, and sum in X's dtype.
    data = as_numbers(X.data)
    if (row[1:] >= row[:-1]).all():
        starts = row.searchsorted(np.arange(X.shape[0] + 1, dtype=row.dtype))
        return SimpleNamespace(data=data, indices=column, indptr=starts, shape=X.shape)
    unsorted = scipy.sparse.coo_array((data, (row, column)), shape=X.shape)
    unsorted.has_canonical_format = True
    return unsorted.tocsr()


def _check_compressed(X: Any, n_major: int, n_minor: int, cell: tuple[int, ...]) -> None:
    indices, indptr = _index(X.indices, "indices"), _index(X.indptr, "indptr")
    if len(indptr) != n_major + 1 or np.shape(X.data) != (len(indices), *cell):
        raise malformed("the lengths of its arrays do not match its shape")
    if indptr[0] != 0 or indptr[-1] > len(indices) or (indptr[1:] < indptr[:-1]).any():
        raise malformed("indptr does not rise from 0 within the data")
    _check_range(indices[: indptr[-1]], n_minor)


def _check_range(indices: NDArray[Any], size: int) -> None:
    for index in (indices.min(), indices.max()) if len(indices) else ():
        if not 0 <= index < size:
            raise malformed(f"it has the index {index} on an axis of length {size}")


def _index(array: Any, name: str) -> NDArray[Any]:
    vector = _vector(array, name)
    if vector.dtype.kind not in "iu":
        raise malformed(f"{name} has dtype {vector.dtype}")
    dtype = "i" if vector.dtype == np.int32 else "q"
    return np.require(vector, dtype, ["C", "A"]).view(dtype)


def _vector(array: Any, name: str) -> NDArray[Any]:
    vector = np.asarray(array)
    if vector.ndim != 1:
        raise malformed(f"{name} has shape {vector.shape}")
    return vector
