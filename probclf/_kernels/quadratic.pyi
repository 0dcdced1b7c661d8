from typing import final

import numpy as np
from numpy.typing import NDArray

from probclf._kernels.rows import Rows

@final
class DiagonalForm:
    def __init__(
        self,
        centre: NDArray[np.float64],
        means: NDArray[np.float64],
        scales: NDArray[np.float64],
        offsets: NDArray[np.float64],
    ) -> None: ...
    def score(self, rows: Rows, out: NDArray[np.float64]) -> None: ...

@final
class TriangularForm:
    def __init__(
        self,
        centre: NDArray[np.float64],
        means: NDArray[np.float64],
        factors: NDArray[np.float64],
        bias: NDArray[np.float64],
    ) -> None: ...
    def score(self, rows: Rows, out: NDArray[np.float64]) -> None: ...
