"""The steps of analysis in plain Python, for what the compiled tokenizer does not do."""

import functools
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any

from probclf.text._reader import require_text

_RUN_OF_SPACE = re.compile(r"\s{2,}")


def chain(*steps: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Return a function that takes each step in turn, and pickles if they do."""
    return functools.partial(_take_steps, steps)


def _take_steps(steps: Iterable[Callable[[Any], Any]], document: Any) -> Any:
    for step in steps:
        document = step(document)
    return document


def lower(text: str) -> str:
    """Return the text in lower case."""
    return require_text(text).lower()


def drop_combining_marks(text: str) -> str:
    """Decompose characters, and remove the marks that come off."""
    if require_text(text).isascii():
        return text
    text = unicodedata.normalize("NFKD", text)
    return "".join([char for char in text if not unicodedata.combining(char)])


def drop_non_ascii(text: str) -> str:
    """Decompose characters, and keep what is then ASCII."""
    decomposed = unicodedata.normalize("NFKD", require_text(text))
    return decomposed.encode("ascii", "ignore").decode()


def word_ngrams(
    sizes: range, stop_words: frozenset[str] | None, tokens: Iterable[str]
) -> list[str]:
    """Return the n-grams of the tokens that are not stop words, the shortest first."""
    words = [token for token in tokens if not stop_words or token not in stop_words]
    return [
        " ".join(words[start : start + n]) if n > 1 else words[start]
        for n in _up_to(sizes, len(words))
        for start in range(len(words) - n + 1)
    ]


def char_ngrams(sizes: range, text: str) -> list[str]:
    """Return the character n-grams, where a run of white space counts as one space."""
    return _substrings(sizes, _RUN_OF_SPACE.sub(" ", require_text(text)))


def padded_word_ngrams(sizes: range, text: str) -> list[str]:
    """Return the character n-grams of each word, with a space on either side of it.

    A word that is too short for any n-gram counts once, whole.
    """
    ngrams = []
    for word in require_text(text).split():
        padded = f" {word} "
        ngrams += _substrings(sizes, padded) or [padded]
    return ngrams


def _substrings(sizes: range, text: str) -> list[str]:
    length = len(text)
    return [
        text[start : start + n]
        for n in _up_to(sizes, length)
        for start in range(length - n + 1)
    ]


def _up_to(sizes: range, largest: int) -> range:
    return range(sizes.start, min(sizes.stop, largest + 1))
