"""Compiled weights in a model file, so that processes can map and share them.

They only repeat what the model's statistics say. Each goes by the path of attributes that
leads to its scorer, and one that finds no scorer there is left unused.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

from probclf._kernels import VERSION
from probclf._scorers.linear import LinearScorer
from probclf._support.state import Storable

_LAYOUT = f"{VERSION}/1"  # count up when a formula or the layout of the weights changes


def collect(model: Storable) -> dict[str, Any]:
    """Compile the model's linear scorers, and return their arrays."""
    weights, met = {}, set()
    for path, scorer in _linear_scorers(model, ""):
        if scorer not in met:
            met.add(scorer)
            weights[path] = scorer.compiled()
    return {"layout": _LAYOUT, "weights": weights}


def size_of(compiled: dict[str, Any]) -> int:
    """Return the bytes in what `collect` gave."""
    return sum(a.nbytes for arrays in compiled["weights"].values() for a in arrays.values())


def restore(model: Storable, compiled: dict[str, Any]) -> bool:
    """Hand the model what `collect` gave, and return whether this version can use it."""
    if compiled["layout"] != _LAYOUT:
        return False
    for path, scorer in _linear_scorers(model, ""):
        if path in compiled["weights"]:
            scorer.adopt(compiled["weights"][path])
    return True


def is_compilable(model: Storable) -> bool:
    """Whether any part of the model has weights that a file could hold."""
    return any(_linear_scorers(model, ""))


def _linear_scorers(value: Any, path: str) -> Iterator[tuple[str, LinearScorer]]:
    parts: dict[Any, Any] = {}
    if isinstance(value, LinearScorer):
        yield path, value
    elif isinstance(value, Storable):
        parts = dict(value._state())
        # Half-way through a stream, a model may be fit to save and not yet to compile.
        with contextlib.suppress(ValueError):
            parts["scorer"] = getattr(value, "scorer", None)
    elif isinstance(value, list | tuple):
        parts = {
            i: it for i, it in enumerate(value) if not isinstance(it, str | int | float)
        }
    elif hasattr(value, "score") and hasattr(value, "__dict__"):  # it may hold others
        parts = {k: v for k, v in vars(value).items() if not isinstance(v, Storable)}
    for name, part in parts.items():
        yield from _linear_scorers(part, f"{path}/{name}")
