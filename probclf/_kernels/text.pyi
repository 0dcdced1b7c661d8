from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Self, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

_Numbers: TypeAlias = NDArray[np.int32]
_Rows: TypeAlias = tuple[NDArray[np.int64], _Numbers, _Numbers]

END_OF_TERM: int
PANEL_WIDTH: int

@final
class Terms:
    def __len__(self) -> int: ...
    def add_packed(self, packed: bytes | NDArray[np.uint8]) -> _Numbers: ...
    def add_terms(self, other: Terms) -> _Numbers: ...
    def packed(self, numbers: _Numbers) -> NDArray[np.uint8]: ...
    def strings(self, numbers: _Numbers) -> list[str]: ...

@final
class Runs:
    def __new__(cls, joined: bytes, allowed: bytes, least: int, most: int) -> Self: ...

@final
class Tokenizer:
    def __new__(
        cls,
        views: Sequence[tuple[str, int, int]] = ...,
        *,
        lowercase: bool = False,
        single_characters: bool = False,
        unicode_tokens: bool = False,
        stop_words: Terms | None = None,
        runs: Runs | None = None,
    ) -> Self: ...

@final
class Learner:
    def __new__(cls, keeps_frequencies: bool) -> Self: ...
    @property
    def terms(self) -> Terms: ...
    def frequencies(self) -> NDArray[np.int64] | None: ...

@final
class Columns:
    def __new__(cls, terms: Terms, columns: _Numbers) -> Self: ...

@final
class Panel:
    def __new__(
        cls,
        starts: NDArray[np.int64],
        columns: _Numbers,
        gains: NDArray[np.float32],
        scales: NDArray[np.float64],
        costs: NDArray[np.float64],
        signs: NDArray[np.int8],
    ) -> Self: ...
    @property
    def intercepts(self) -> NDArray[np.float32]: ...
    @property
    def weights(self) -> NDArray[np.float32]: ...
    @property
    def scores(self) -> NDArray[np.float64]: ...
    def descend(self, order: NDArray[np.int64]) -> float: ...

@final
class GroupWeights:
    def __new__(
        cls,
        groups: list[_Numbers],
        weights: NDArray[np.float32],
        squares: NDArray[np.float32],
    ) -> Self: ...
    def score(self, views: list[Any], out: NDArray[np.float64]) -> None: ...

def mix_scores(
    scores: NDArray[np.float64],
    factors: NDArray[np.float64],
    constants: NDArray[np.float64],
    bias: NDArray[np.float64],
    views: list[Any],
    out: NDArray[np.float64],
) -> None: ...
def pack(terms: Iterable[str]) -> bytes: ...
def next_batch(
    documents: Iterator[Any],
    enough: int,
    first: int,
    prepare: Callable[[Any, int], str | bytes],
    takes_strings: bool,
) -> list[str | bytes]: ...
def group_by_initial(terms: Terms) -> tuple[_Numbers, _Numbers]: ...
def sort_terms(terms: Terms, numbers: _Numbers) -> None: ...
def locate(
    tokenizer: Tokenizer, document: str, number: int, terms: Terms
) -> tuple[NDArray[np.int64], _Numbers]: ...
def learn(
    tokenizer: Tokenizer, documents: list[Any], learners: list[Learner]
) -> tuple[list[_Rows], NDArray[np.uint64]]: ...
def count_known(
    tokenizer: Tokenizer, documents: list[Any], vocabularies: list[Columns]
) -> list[_Rows]: ...
def renumber(
    starts: NDArray[np.int64], numbers: _Numbers, counts: _Numbers | None, columns: _Numbers
) -> None: ...
def weigh(
    starts: NDArray[np.int64],
    columns: _Numbers,
    counts: _Numbers,
    idf: NDArray[np.float64] | None,
    binary: bool,
    sublinear: bool,
    norm: int,
) -> NDArray[np.float64]: ...
