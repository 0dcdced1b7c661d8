"""What a text classifier counts, and how it smooths the counts."""

import functools
import re
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np

from probclf._kernels import text as kernels
from probclf._support.state import Storable
from probclf._validation.arguments import check_amounts, check_whole
from probclf.text._terms.reader import Reader, require_text

_VIEW = re.compile(r"(word|char|char_wb):([1-9][0-9]?)(?:-([1-9][0-9]?))?")
_ALPHAS = 1e-100, 1e100


@dataclass(frozen=True)
class Recipe(Storable):
    """The arguments of `TextClassifier` that models must share to be merged, checked."""

    views: tuple[str, ...]
    alpha: tuple[float, ...] | Literal["loo"]
    max_features: int | None

    def __post_init__(self) -> None:
        object.__setattr__(self, "views", _check_views(self.views))
        object.__setattr__(self, "alpha", _check_alpha(self.alpha, self.views))
        if self.max_features is not None:
            check_whole(self.max_features, "max_features", 1)

    def check_same(self, other: "Recipe") -> None:
        """Raise ValueError if models of the two cannot be merged."""
        for name, ours in self._state().items():
            if ours != (theirs := getattr(other, name)):
                raise ValueError(
                    f"cannot merge models that differ in {name} ({ours!r} and {theirs!r}):"
                    " make them agree"
                )

    @property
    def reader(self) -> Reader:
        """What turns documents into the terms of every view."""
        return reader_of(self.views)


@functools.lru_cache(maxsize=32)
def reader_of(views: tuple[str, ...]) -> Reader:
    """Return a reader of Unicode tokens, in lower case."""
    tokenizer = kernels.Tokenizer([*map(parse, views)], lowercase=True, unicode_tokens=True)
    return Reader(_require_string, tokenizer, takes_strings=True, n_views=len(views))


def parse(view: Any) -> tuple[str, int, int]:
    """Return the unit of a view, and the least and the most of them in a term."""
    if isinstance(view, str) and (match := _VIEW.fullmatch(view)):
        low, high = int(match[2]), int(match[3] or match[2])
        if low <= high:
            return match[1], low, high
    raise ValueError(
        "views must be strings such as 'word:1', 'char:8' or 'char_wb:3-5', with sizes from"
        f" 1 to 99; got {view!r}"
    )


def check_alphas(alphas: Any, n_views: int) -> tuple[float, ...]:
    """Return a positive number for each view."""
    checked = check_amounts(alphas, "alpha")
    if len(checked) != n_views or not np.array_equal(checked, checked.clip(*_ALPHAS)):
        raise ValueError(
            f"alpha must be None, 'loo', a positive number, or one for each of the"
            f" {n_views} views; got {checked.tolist()}"
        )
    return tuple(checked.tolist())


def _check_views(views: Any) -> tuple[str, ...]:
    if not isinstance(views, list | tuple) or not views:
        raise ValueError(
            f"views must be a list such as ['word:1', 'char:3']; got {views!r}"
        )
    if len(set(map(parse, views))) < len(views):
        raise ValueError(f"views lists a view twice: {views!r}")
    return tuple(map(str, views))


def _check_alpha(alpha: Any, views: tuple[str, ...]) -> tuple[float, ...] | str:
    if isinstance(alpha, str):
        if alpha != "loo":
            raise ValueError(
                f"alpha must be None, 'loo' or positive numbers; got {alpha!r}"
            )
        return alpha
    if alpha is None:
        # Phrases are sparser than words, and would drown in as much smoothing.
        is_phrase = [unit == "word" and low > 1 for unit, low, _ in map(parse, views)]
        return tuple(0.03 if phrase else 0.1 for phrase in is_phrase)
    return check_alphas(
        [alpha] * len(views) if isinstance(alpha, Real) else alpha, len(views)
    )


def _require_string(document: object) -> str:
    return require_text(document, "Decode it, or convert it with str")
