"""Any Dask collection as a list of delayed blocks of rows."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from probclf._validation.subsets import count_rows

try:
    import dask
except ImportError as error:
    raise ImportError(
        "probclf.distributed needs Dask: install probclf with its extra, probclf[dask]"
    ) from error

__all__ = ["Partitions", "dask", "in_memory"]


class Partitions:
    """The blocks of rows of an array, frame, series or bag."""

    def __init__(self, collection: Any, name: str) -> None:
        if not (dask.is_dask_collection(collection) and hasattr(collection, "to_delayed")):
            raise TypeError(
                f"{name} must be a Dask array, frame, series or bag, and it is a"
                f" {type(collection).__name__}: for data in memory, use the model's methods"
            )
        sizes = None
        if hasattr(collection, "chunks"):
            whole_rows = dict.fromkeys(range(1, collection.ndim), -1)
            collection = collection.rechunk(whole_rows) if whole_rows else collection
            blocks, sizes = collection.to_delayed().ravel(), collection.chunks[0]
        else:
            blocks = collection.to_delayed()
        self.delayed = [dask.delayed(_settled)(block) for block in blocks]
        self.known_sizes: list[Any] = list(sizes or [math.nan] * len(blocks))

    @cached_property
    def sizes(self) -> list[int]:
        """The number of rows in each block. Where Dask does not know, that costs a pass."""
        if np.isnan(self.known_sizes).any():
            return list(dask.compute(*map(dask.delayed(count_rows), self.delayed)))
        return self.known_sizes

    def align(self, values: Any, name: str) -> list[Any]:
        """Return a value for each row, cut into blocks like these."""
        if dask.is_dask_collection(values):
            other = Partitions(values, name)
            # Blocks of unknown sizes are taken to match, and checked once they are read.
            if len(other.delayed) == len(self.delayed) and not any(
                abs(ours - theirs) > 0
                for ours, theirs in zip(self.known_sizes, other.known_sizes, strict=True)
            ):
                return other.delayed
            cut: Callable[[int, int], Any] = other._rows
            n_values = sum(other.sizes)
        else:
            n_values, cut = len(values), partial(_slice, getattr(values, "iloc", values))
        if n_values != sum(self.sizes):
            raise ValueError(f"{name} has {n_values} rows, and X has {sum(self.sizes)}")
        return [cut(*pair) for pair in itertools.pairwise(self._bounds.tolist())]

    @cached_property
    def _bounds(self) -> Any:
        return np.cumsum([0, *self.sizes])

    def _rows(self, start: int, stop: int) -> Any:
        first = self._bounds.searchsorted(start, side="right") - 1
        blocks = self.delayed[first : self._bounds.searchsorted(stop)]
        return dask.delayed(_window)(start - self._bounds[first], stop - start, *blocks)


def in_memory(value: Any) -> Any:
    """Put data into a graph as it is: Dask must not search it for tasks or keys."""
    return dask.delayed(_Box(value), traverse=False).value


class _Box:
    def __init__(self, value: Any) -> None:
        self.value = value


def _settled(block: Any) -> Any:
    if isinstance(block, Iterator):  # a bag's partition may be lazy
        return list(block)
    # The chunks that Dask itself calls sparse are those of the package `sparse`.
    return block.to_scipy_sparse() if hasattr(block, "to_scipy_sparse") else block


def _slice(values: Any, start: int, stop: int) -> Any:
    return in_memory(values[start:stop])


def _window(skip: int, size: int, *blocks: Any) -> list[Any]:
    return list(itertools.islice(itertools.chain(*blocks), skip, skip + size))
