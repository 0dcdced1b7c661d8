"""Sums over all the rows, on several threads, in an order that does not depend on them."""

import math
from collections.abc import Callable
from typing import TypeVar

from probclf import _threads
from probclf._kernels.logistic import Piece
from probclf._kernels.rows import Rows
from probclf._types import Codes, Floats
from probclf.linear_model._vectors import aligned, combine

Result = TypeVar("Result")

_LEAST_WORK = 1 << 22  # multiply-adds: about half a millisecond
_MOST_WORK = 1 << 29
_MOST_SCORES = 1 << 20


class Passes:
    """Rows cut into pieces, for tables that are `width` wide.

    The pieces go in waves, and those of one wave add to different copies of a table. A
    wave is only as wide as leaves the copies cheap beside the pass itself.
    """

    def __init__(
        self,
        rows: Rows,
        width: int,
        centre: Floats | None = None,
        weights: Floats | None = None,
        labels: Codes | None = None,
        n_classes: int = 0,
    ) -> None:
        n_rows = rows.n_rows
        size = rows.size + 8 * n_rows
        work = size * (width + 8) * (4 if rows.is_sparse else 1)
        affordable = min(work // _LEAST_WORK, size // (24 * rows.n_features))
        self._wave = max(n for n in (1, 2, 4, 8) if n <= max(affordable, 1))
        n_waves = 1 + max(work // _MOST_WORK, n_rows * width // _MOST_SCORES) // self._wave
        step = math.ceil(n_rows / (n_waves * self._wave))
        self.pieces = []
        for start in range(0, n_rows, step):
            span = slice(start, min(start + step, n_rows))
            piece = Piece(
                rows.block(span.start, span.stop),
                centre,
                None if weights is None else weights[span],
                None if labels is None else labels[span],
                n_classes,
            )
            self.pieces.append((piece, span))
        self._copies: dict[tuple[int, ...], Floats] = {}

    def map(self, task: Callable[[Piece, slice], Result]) -> list[Result]:
        """Return task(piece, its rows) for each piece."""
        return _threads.run(lambda piece: task(*piece), self.pieces)

    def sum(
        self, task: Callable[[Piece, slice, Floats], Result], out: Floats
    ) -> list[Result]:
        """Call task(piece, its rows, sums) on each piece, and add all sums to `out`."""
        if out.shape not in self._copies:
            self._copies[out.shape] = aligned(self._wave - 1, *out.shape)
        sums = [out, *self._copies[out.shape]]

        def add(i: int) -> Result:
            if 0 < i < self._wave:
                sums[i].fill(0)
            return task(*self.pieces[i], sums[i % self._wave])

        results: list[Result] = []
        numbers = range(len(self.pieces))
        for first in numbers[:: self._wave]:
            results += _threads.run(add, numbers[first : first + self._wave])
        if len(parts := [part.ravel() for part in sums[: len(self.pieces)]]) > 1:
            combine(parts[0], [1] * len(parts), parts)
        return results
