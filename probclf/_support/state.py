"""Objects as JSON and plain arrays, and back: what a model file holds.

Decoding runs no code from the file, and imports no module that it names. It builds only
the containers listed here, and subclasses of `Storable`: ours, or the program's own.
"""

import dataclasses
import math
import sys
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

_CONTAINERS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}


class Storable:
    """An object that a model file can hold. A dataclass needs no further code.

    The class name and the keys of its state are part of the file format. A file can hold
    anything, so `_from_state` (or ``__post_init__``) checks what it is given.
    """

    _classes: ClassVar[dict[str, type["Storable"]]] = {}
    _stored_as: ClassVar[str]

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # Our own classes go by bare name, so that they can move between modules.
        ours = cls.__module__.startswith("probclf.")
        cls._stored_as = cls.__name__ if ours else f"{cls.__module__}.{cls.__qualname__}"
        known = Storable._classes.get(cls._stored_as, cls)
        if known.__module__ != cls.__module__:
            raise TypeError(f"model files already know a {cls.__name__}: {known}")
        Storable._classes[cls._stored_as] = cls

    def _state(self) -> dict[str, Any]:
        fields = dataclasses.fields(self)  # type: ignore[arg-type]
        return {field.name: getattr(self, field.name) for field in fields}

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        return cls(**state)


def encode(value: Any, arrays: list[NDArray[Any]], where: str = "the model") -> Any:
    """Return `value` as JSON data, having moved its arrays to the end of `arrays`."""

    def each(items: Any) -> list[Any]:
        return [encode(item, arrays, where) for item in items]

    if isinstance(value, np.generic):
        return {"scalar": encode(np.asarray(value), arrays, where)}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return each(value)
    if isinstance(value, Storable):
        state = {k: encode(v, arrays, k) for k, v in value._state().items()}
        return {"object": [value._stored_as, state]}
    if isinstance(value, Mapping):
        return {"dict": [each(value.keys()), each(value.values())]}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, tuple):
        return {"tuple": each(value)}
    if isinstance(value, set | frozenset):
        tag = "set" if isinstance(value, set) else "frozenset"
        return {tag: each(sorted(value, key=repr))}
    if isinstance(value, np.dtype):
        return {"dtype": value.str}
    if isinstance(value, type):
        if issubclass(value, np.generic) or value in (bool, int, float):
            return {"scalar_type": np.dtype(value).str}
    elif hasattr(value, "columns") and hasattr(value, "__array__"):
        raise TypeError(
            f"{where} is a data frame, and a model file would lose its labels: give it in"
            " another form, or use pickle for this model."
        )
    elif hasattr(value, "__array__") or isinstance(value, range):
        array = np.asarray(value)
        if array.dtype.kind not in "biufSUMm":
            return {"objects": [list(array.shape), each(array.ravel().tolist())]}
        arrays.append(array)
        return {"array": len(arrays) - 1}
    raise TypeError(
        f"{where} holds {value!r}, which a model file cannot store: it takes numbers,"
        " strings and containers of them, but no code. Use pickle for this model."
    )


def _class_named(name: str) -> type[Storable]:
    package = sys.modules["probclf"]
    for public in package.__all__:
        if name not in Storable._classes:
            getattr(package, public)  # which defines the classes that come on demand
    if name not in Storable._classes:
        raise ValueError(
            f"it needs the class {name!r}: import the module that defines it,"
            " or upgrade probclf"
        )
    return Storable._classes[name]


def decode(data: Any, arrays: list[NDArray[Any]]) -> Any:
    """Rebuild what `encode` was given."""
    if isinstance(data, list):
        return [decode(item, arrays) for item in data]
    if not isinstance(data, dict):
        return data
    ((tag, body),) = data.items()
    match tag:
        case "object":
            name, state = body
            stored_class = _class_named(name)
            state = {key: decode(value, arrays) for key, value in state.items()}
            return stored_class._from_state(state)
        case "array":
            return arrays[body]
        case "objects":
            shape, items = decode(body, arrays)
            return np.fromiter(items, dtype=object, count=len(items)).reshape(shape)
        case "scalar":
            return decode(body, arrays)[()]
        case "float":
            return float(body)
        case "bytes":
            return bytes.fromhex(body)
        case "dict":
            return dict(zip(*decode(body, arrays), strict=True))
        case "dtype":
            return np.dtype(body)
        case "scalar_type":
            return np.dtype(body).type
    return _CONTAINERS[tag](decode(body, arrays))
