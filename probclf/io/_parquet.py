"""Parquet, through pyarrow."""

from collections.abc import Iterator
from functools import cache, partial
from typing import Any

import numpy as np

from probclf._types import Floats
from probclf.io import _source
from probclf.io._log import Log, listed, quoted
from probclf.io._records import NULL, Block, Records
from probclf.io._source import Source

MAGIC = b"PAR1"


def read_parquet(source: Source) -> Records:
    """Open a file. Its rows are counted from 1."""
    log, n_read = source.log, 0
    log.unit = "row"
    try:
        import pyarrow.parquet
    except ImportError:
        raise log.error("reading Parquet needs pyarrow: pip install pyarrow") from None
    if not source.file.seekable():
        raise log.error("Parquet cannot be read from a pipe: name the file")
    damage = pyarrow.ArrowException, OSError
    try:
        file = pyarrow.parquet.ParquetFile(
            source.file, pre_buffer=False, buffer_size=1 << 20
        )
    except damage as error:
        raise log.error(f"it is cut short or is not Parquet ({error})") from None
    metadata, names = file.metadata, file.schema_arrow.names
    if len(set(names)) < len(names):
        raise log.error(f"two of its columns have one name: {listed(names)}")
    size = sum(
        metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups)
    )
    # Repeated values are stored once, so the size may be far too low: hence the cap.
    batch_size = int(
        np.clip(_source.BLOCK_BYTES * metadata.num_rows // (size + 1), 64, 8192)
    )

    def blocks() -> Iterator[Block]:
        nonlocal n_read
        try:
            for batch in filter(len, file.iter_batches(batch_size, use_threads=False)):
                places = range(n_read + 1, n_read + 1 + len(batch))
                n_read += len(batch)
                yield Block(
                    places,
                    cache(partial(_strings, batch, places, log)),
                    partial(_numbers, batch),
                )
        except damage as error:
            raise log.error(
                f"the file is damaged from here ({error})", n_read + 1
            ) from None

    return Records(log, names, blocks(), lambda: (n_read, metadata.num_rows), False)


def _strings(batch: Any, places: range, log: Log, name: str) -> list[str]:
    import pyarrow.compute

    column = batch.column(name)
    if pyarrow.types.is_floating(column.type):
        column = pyarrow.compute.if_else(column.is_nan(), None, column)
    try:
        column = column.cast(pyarrow.large_string())
        column.validate(full=True)
    except pyarrow.ArrowException:
        raise log.error(
            f"{quoted(name)} holds {column.type}, not text or numbers"
        ) from None
    lengths = pyarrow.compute.binary_length(column).fill_null(0).to_numpy()
    if lengths.max() > _source.MAX_BYTES:
        raise _source.too_long(log, "a cell", places[lengths.argmax()])
    return [NULL if cell is None else cell for cell in column.to_pylist()]


def _numbers(batch: Any, name: str) -> Floats | None:
    import pyarrow

    kind = (column := batch.column(name)).type
    if not (pyarrow.types.is_floating(kind) or pyarrow.types.is_integer(kind)):
        return None
    return np.asarray(column.to_numpy(zero_copy_only=False), np.float64)
