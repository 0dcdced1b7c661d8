import numpy as np
from numpy.typing import NDArray

from probclf._kernels.rows import Rows

def group(
    rows: Rows,
    labels: NDArray[np.int32],
    order: NDArray[np.int64],
    bounds: NDArray[np.int64],
    work: NDArray[np.int64],
) -> None: ...
def count(
    rows: Rows,
    order: NDArray[np.int64],
    bounds: NDArray[np.int64],
    weights: NDArray[np.float64] | None,
    sizes: NDArray[np.float64] | None,
) -> tuple[
    NDArray[np.float64], NDArray[np.int64], NDArray[np.int32], NDArray[np.float64]
]: ...
def count_dense(
    rows: Rows,
    labels: NDArray[np.int32],
    weights: NDArray[np.float64] | None,
    sums: NDArray[np.float64],
) -> None: ...
def tally(columns: NDArray[np.int32], n_seen: NDArray[np.int32]) -> None: ...
