from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

def scale_deviations(
    given: _Floats,
    mean: _Floats,
    total: _Floats,
    scale: _Floats | None,
    factor: float,
    n_scores: int,
    out: _Floats,
    intercepts: _Floats | None,
) -> None: ...
def combine(
    out: _Floats,
    factors: Sequence[float],
    vectors: Sequence[_Floats],
    size: int,
    start: int,
) -> None: ...
def dots(x: _Floats, vectors: Sequence[_Floats], size: int, start: int) -> list[float]: ...
