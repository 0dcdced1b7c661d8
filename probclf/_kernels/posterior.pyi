import numpy as np
from numpy.typing import NDArray

def shift(scores: NDArray[np.float64], log_prior: NDArray[np.float64]) -> int: ...
def softmax(scores: NDArray[np.float64], log_prior: NDArray[np.float64]) -> int: ...
def log_softmax(
    scores: NDArray[np.float64],
    log_prior: NDArray[np.float64],
    evidence: NDArray[np.float64] | None,
) -> int: ...
def argmax(
    scores: NDArray[np.float64], log_prior: NDArray[np.float64], best: NDArray[np.int64]
) -> int: ...
def top_k(
    scores: NDArray[np.float64],
    log_prior: NDArray[np.float64],
    best: NDArray[np.int64],
    probabilities: NDArray[np.float64],
) -> int: ...
