import numpy as np
from numpy.typing import NDArray

from probclf._kernels.rows import Rows

def lower(
    rows: Rows,
    labels: NDArray[np.int32],
    weights: NDArray[np.float64] | None,
    least: NDArray[np.float64],
) -> None: ...
def add_excess(
    rows: Rows,
    labels: NDArray[np.int32],
    weights: NDArray[np.float64] | None,
    least: NDArray[np.float64],
    excess: NDArray[np.float64],
) -> None: ...
def add_steps(
    rows: Rows,
    columns: NDArray[np.int32],
    starts: NDArray[np.int64],
    classes: NDArray[np.int32],
    steps: NDArray[np.float64],
    bias: NDArray[np.float64],
    out: NDArray[np.float64],
) -> None: ...
