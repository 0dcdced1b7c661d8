import numpy as np
from numpy.typing import ArrayLike, NDArray

def excess(a: ArrayLike, x: ArrayLike) -> NDArray[np.float64]: ...
def add_excess(
    values: NDArray[np.float64],
    columns: NDArray[np.int32],
    starts: NDArray[np.int64],
    counts: NDArray[np.float64],
    classes: NDArray[np.int32],
    firsts: NDArray[np.int64],
    alpha: NDArray[np.float64],
    scores: NDArray[np.float64],
) -> None: ...
