"""Reading and writing model files. ``docs/model-files.md`` describes the format."""

import contextlib
import json
import math
import os
import stat
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from probclf._state import Storable, decode, encode
from probclf.exceptions import ModelFileError

FORMAT_VERSION = 1

_MAGIC = b"\x89probclf\r\n\x1a\n"
_HEADER = struct.Struct("<12sIQQ")  # magic, version, bytes of metadata, bytes in all
_CHECKSUM = struct.Struct("<I")
_ALIGNMENT = 64

StrPath = str | os.PathLike[str]


def save(model: Storable, path: StrPath) -> None:
    """Write `model` to `path`, which keeps its old content unless all goes well."""
    arrays: list[NDArray[Any]] = []
    tree = encode(model, arrays)
    arrays = [np.asarray(a, a.dtype.newbyteorder("<"), order="C") for a in arrays]
    layout = [{"dtype": array.dtype.str, "shape": array.shape} for array in arrays]
    metadata = json.dumps({"model": tree, "arrays": layout}, allow_nan=False).encode()

    parts: list[Any] = [metadata]
    size = _HEADER.size + len(metadata)
    for array in arrays:
        padding = -size % _ALIGNMENT
        parts += [bytes(padding), array.reshape(-1).view(np.uint8)]
        size += padding + array.nbytes
    header = _HEADER.pack(_MAGIC, FORMAT_VERSION, len(metadata), size + _CHECKSUM.size)

    checksum = 0
    with replacing(Path(path)) as file:
        for part in (header, *parts):
            file.write(part)
            checksum = zlib.crc32(part, checksum)
        file.write(_CHECKSUM.pack(checksum))


def load(path: StrPath) -> Any:
    """Read a model that its ``save`` method wrote.

    The file holds only data: loading it runs and imports nothing.

    Parameters
    ----------
    path : str or path-like

    Returns
    -------
    estimator

    Raises
    ------
    probclf.exceptions.ModelFileError
        If the file is truncated, damaged, or written in a newer format.

    Examples
    --------
    >>> import probclf
    >>> model = probclf.MultinomialNB().fit([[3, 0], [0, 2]], ["ham", "spam"])
    >>> model.save("filter.probclf")
    >>> probclf.load("filter.probclf").predict([[0, 1]]).tolist()
    ['spam']
    """
    with Path(path).open("rb") as file:
        try:
            return _parse(*_read(file))
        except ValueError as error:
            raise ModelFileError(f"cannot load {path}: {error}") from error
        except (
            TypeError,
            LookupError,
            AttributeError,
            ArithmeticError,
            RuntimeError,
        ) as error:
            raise ModelFileError(
                f"cannot load {path}: its contents describe no valid model ({error!r})"
            ) from error


def _read(file: BinaryIO) -> tuple[NDArray[np.uint8], int]:
    """Return the file's checked bytes up to its checksum, and where its metadata ends."""
    header = file.read(_HEADER.size)
    if not header or not _MAGIC.startswith(header[: len(_MAGIC)]):
        raise ValueError(_what_else(header))
    if len(header) < _HEADER.size:
        raise ValueError("it is truncated")
    _, version, metadata_size, size = _HEADER.unpack(header)
    if not 1 <= version <= FORMAT_VERSION:
        raise ValueError(
            f"it has format version {version} and this probclf reads up to"
            f" {FORMAT_VERSION}: upgrade probclf if the file is newer, else it is damaged"
        )
    actual = os.fstat(file.fileno()).st_size
    if size != actual or _HEADER.size + metadata_size + _CHECKSUM.size > size:
        raise ValueError(
            f"it is truncated or damaged: it holds {actual} bytes and declares {size},"
            f" {metadata_size} of them metadata"
        )
    file.seek(0)
    content = np.fromfile(file, np.uint8, size - _CHECKSUM.size)
    if file.read() != _CHECKSUM.pack(zlib.crc32(content.data)):
        raise ValueError("it is damaged: its checksum does not match")
    content.flags.writeable = False
    return content, _HEADER.size + metadata_size


def _what_else(header: bytes) -> str:
    """Say what a file is, that does not start as a model file does."""
    if not header:
        return "it is empty"
    if _MAGIC[1:8] in header[:16]:
        return "it is damaged, perhaps by being copied as text: copy it again as binary"
    hints = {
        b"\x80": "it looks like a pickle, which pickle.load or joblib.load reads",
        b"\x1f\x8b": "it is compressed, so run gunzip on it first",
        b"version https://git-lfs": "it only points to one, so run 'git lfs pull'",
    }
    found = [f": {hint}" for start, hint in hints.items() if header.startswith(start)]
    return "".join(["it is not a probclf model file", *found])


def _parse(content: NDArray[np.uint8], position: int) -> Storable:
    metadata = json.loads(content[_HEADER.size : position].tobytes())
    arrays = []
    for entry in metadata["arrays"]:
        dtype, shape = np.dtype(entry["dtype"]), entry["shape"]
        if dtype.kind not in "biufSUMm" or not dtype.itemsize or min(shape, default=0) < 0:
            raise ValueError(f"it declares an invalid array, {entry}")
        start = position + -position % _ALIGNMENT
        position = start + math.prod(map(int, shape)) * dtype.itemsize
        if position > len(content):
            raise ValueError("it declares more data than it holds")
        array = content[start:position].view(dtype).reshape(shape)
        arrays.append(array.astype(dtype.newbyteorder("="), copy=False))
    model = decode(metadata["model"], arrays)
    if not (isinstance(model, Storable) and hasattr(model, "save")):
        raise ValueError("it holds no estimator")
    return model


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` once it is wholly on disk."""
    target = path.resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"cannot save to {path}: it exists and is not a regular file")
    temporary = target.with_name(f".probclf-{os.urandom(8).hex()}.tmp")
    try:
        with temporary.open("xb") as file:
            with contextlib.suppress(FileNotFoundError):
                temporary.chmod(stat.S_IMODE(target.stat().st_mode))
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()
