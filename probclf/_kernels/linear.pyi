from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from probclf._kernels.rows import Rows

def blank_table(
    n_rows: int, n_classes: int
) -> tuple[dict[str, NDArray[Any]], NDArray[np.float64]]: ...

@final
class PackedWeights:
    def __init__(
        self, n_classes: int, n_features: int, arrays: dict[str, NDArray[Any]]
    ) -> None: ...
    @property
    def table(self) -> NDArray[np.float64]: ...
    @property
    def arrays(self) -> dict[str, NDArray[Any]]: ...
    def check(self) -> None: ...
    def odds(self) -> PackedWeights | None: ...
    def score(
        self,
        rows: Rows,
        out: NDArray[np.float64],
        centre: NDArray[np.float64] | None = None,
    ) -> None: ...
