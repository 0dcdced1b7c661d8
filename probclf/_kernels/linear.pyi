from typing import Any, final

import numpy as np
from numpy.typing import NDArray

from probclf._kernels.rows import Rows

@final
class PackedWeights:
    def __init__(
        self,
        n_features: int,
        bias: NDArray[np.float64],
        class_term: NDArray[np.float64],
        class_scale: NDArray[np.float64],
        feature_term: NDArray[np.float64] | None,
        n_seen: NDArray[np.int32] | None,
        row_from: int,
    ) -> None: ...
    @property
    def table(self) -> NDArray[np.float64]: ...
    @property
    def arrays(self) -> dict[str, Any]: ...
    @staticmethod
    def restore(
        n_classes: int, n_features: int, arrays: dict[str, Any]
    ) -> PackedWeights: ...
    def odds(self) -> PackedWeights | None: ...
    def put(
        self,
        first_class: int,
        starts: NDArray[np.int64],
        columns: NDArray[np.int32],
        weights: NDArray[np.float64],
    ) -> None: ...
    def score(
        self,
        rows: Rows,
        out: NDArray[np.float64],
        centre: NDArray[np.float64] | None = None,
    ) -> None: ...

def tally(columns: NDArray[np.int32], n_seen: NDArray[np.int32]) -> None: ...
