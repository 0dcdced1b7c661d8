from typing import Any

import numpy as np
from numpy.typing import NDArray

def number_records(
    records: NDArray[np.uint32], codes: NDArray[np.int32]
) -> NDArray[np.int64]: ...
def number_objects(labels: list[Any], codes: NDArray[np.int32]) -> list[Any]: ...
