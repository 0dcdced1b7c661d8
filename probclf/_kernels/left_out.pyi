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
def spread(
    starts: NDArray[np.int64],
    classes: NDArray[np.int32],
    counts: NDArray[np.float64],
    columns: NDArray[np.int64],
    out: NDArray[np.float64],
) -> None: ...
def take_out(
    starts: NDArray[np.int64],
    classes: NDArray[np.int32],
    amounts: NDArray[np.float64],
    counts: NDArray[np.float64],
) -> None: ...
def add_terms(
    starts: NDArray[np.int64],
    targets: NDArray[np.int64],
    factors: NDArray[np.float64],
    terms: NDArray[np.float64],
    sums: NDArray[np.float64],
) -> None: ...
def add_looked_up(
    table: NDArray[np.float64],
    index: NDArray[np.int32],
    factors: NDArray[np.float64] | None,
    sums: NDArray[np.float64],
) -> None: ...
