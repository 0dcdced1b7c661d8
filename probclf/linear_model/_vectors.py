"""Arithmetic on long vectors. BLAS would round by the number of its own threads."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from probclf import _threads
from probclf._kernels import vectors as kernel
from probclf._types import Floats

_PIECE = 1 << 17


def aligned(*shape: int) -> Floats:
    """Return zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape)
    memory = np.zeros(size + 8)
    first = -memory.ctypes.data % 64 // 8
    return memory[first : first + size].reshape(shape)


def combine(out: Floats, factors: Sequence[float], vectors: Sequence[Floats]) -> None:
    """Set `out`, which may be the first of the vectors, to their weighted sum."""
    task = partial(kernel.combine, out, factors, vectors, _PIECE)
    _threads.run(task, range(0, len(out), _PIECE))


def dots(x: Floats, vectors: Sequence[Floats]) -> list[float]:
    """Return the inner product of x with each vector, over the length of the shorter."""
    x = x[: len(vectors[0])] if vectors else x[:0]
    task = partial(kernel.dots, x, vectors, _PIECE)
    parts = _threads.run(task, range(0, len(x) or 1, _PIECE))
    return [sum(products) for products in zip(*parts, strict=True)]


def dot(x: Floats, y: Floats) -> float:
    """Return the inner product of two arrays, over the length of the shorter."""
    return dots(x.ravel(), [y.ravel()])[0]
