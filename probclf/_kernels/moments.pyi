import numpy as np
from numpy.typing import NDArray

from probclf._kernels.rows import Rows

def lies_by_column(rows: Rows) -> bool: ...
def sum_dense(
    rows: Rows,
    labels: NDArray[np.int32],
    weights: NDArray[np.float64] | None,
    anchors: NDArray[np.float64],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
def add_scatter(
    rows: Rows,
    order: NDArray[np.int64],
    labels: NDArray[np.int32],
    weights: NDArray[np.float64] | None,
    means: NDArray[np.float64],
    scatter: NDArray[np.float64],
) -> NDArray[np.float64]: ...
def mirror(matrices: NDArray[np.float64]) -> None: ...
def summarize_sparse(
    rows: Rows,
    order: NDArray[np.int64],
    bounds: NDArray[np.int64],
    weights: NDArray[np.float64] | None,
    class_count: NDArray[np.float64],
    anchors: NDArray[np.float64],
    shifts: NDArray[np.float64],
    squares: NDArray[np.float64],
    missing: NDArray[np.float64],
) -> None: ...
