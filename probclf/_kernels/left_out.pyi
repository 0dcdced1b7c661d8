from typing import Any

import numpy as np
from numpy.typing import NDArray

from probclf._kernels.rows import Rows

TOLERANCE: float

def sum_own_class(
    rows: Rows,
    order: NDArray[np.int64],
    labels: NDArray[np.int32],
    weights: NDArray[np.float64] | None,
    table: Any,
    n_seen: NDArray[np.int32],
    alpha: float,
    out: NDArray[np.float64],
) -> None: ...
