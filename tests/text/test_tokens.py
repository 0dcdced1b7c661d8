"""Unicode tokens, and several views of a document from one pass."""

import sys
import unicodedata
from collections import Counter

import numpy as np
import pytest
import text_twin as twin
from hypothesis import given
from hypothesis import strategies as st

from probclf._kernels import text as kernels

VIEWS = {
    "word:1": ("word", 1, 1),
    "word:2-3": ("word", 2, 3),
    "char_wb:4": ("char_wb", 4, 4),
    "char_wb:1-3": ("char_wb", 1, 3),
    "char:2-3": ("char", 2, 3),
}
AWKWARD = (
    "aeZ_9 \t\n.'\0\x85\xa0ÉİΣ\u0301\u0323\u200d"
    "कि्ก้語かガ한\u1112\u1161\ud800😀\ufe0f\U00020000"
)


def learn(texts, views):
    tokenizer = kernels.Tokenizer(views, lowercase=True, unicode_tokens=True)
    learners = [kernels.Learner(False) for _ in views]
    rows, fingerprints = kernels.learn(tokenizer, texts, learners)
    return [learner.terms for learner in learners], rows, fingerprints


def tokens(text):
    [terms], [(_, numbers, _)], _ = learn([text], [VIEWS["word:1"]])
    return terms.strings(numbers)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I won't pay £5.", ["i", "won", "'", "t", "pay", "£", "5", "."]),
        ("Cafe\u0301 crème", ["café", "crème"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("می\u200cخواهم", ["می\u200cخواهم"]),
        ("東京でiPhoneを", ["東", "京", "で", "iphone", "を"]),
        ("น้ำดี", ["น้", "ำ", "ดี"]),
        ("한국어 문장", ["한국어", "문장"]),
        ("ok❤\ufe0f😀", ["ok", "❤\ufe0f", "😀"]),
        (" \n\u3000", []),
    ],
)
def test_tokens_by_hand(text, expected):
    assert tokens(text) == expected


@given(st.lists(st.lists(st.sampled_from(AWKWARD), max_size=60).map("".join), max_size=4))
def test_every_view_equals_its_twin(texts):
    all_terms, all_rows, _ = learn(texts, list(VIEWS.values()))
    for view, terms, (starts, numbers, counts) in zip(
        VIEWS, all_terms, all_rows, strict=True
    ):
        for text, start, stop in zip(texts, starts[:-1], starts[1:], strict=True):
            row = zip(terms.strings(numbers[start:stop]), counts[start:stop], strict=True)
            assert dict(row) == Counter(twin.terms_of(text, view))


def test_no_character_is_lost():
    text = "".join(map(chr, range(0, sys.maxunicode + 1, 7)))
    tokenizer = kernels.Tokenizer(lowercase=True, unicode_tokens=True)
    [terms], _, _ = learn([text], [VIEWS["word:1"]])
    _, numbers = kernels.locate(tokenizer, text, 0, terms)
    assert "".join(terms.strings(numbers)) == "".join(twin.words_of(text))


def test_fingerprints_are_fixed_and_ignore_case_spacing_and_normal_form():
    alike = ["Crème brûlée", unicodedata.normalize("NFD", " crème\n\nBRÛLÉE\t")]
    others = ["", "\0", "\0\0", *(f"ticket number {i}" for i in range(5000))]
    *_, fingerprints = learn(alike + others, [VIEWS["word:1"]])
    assert fingerprints[0] == fingerprints[1] == 7283303899144053002
    assert len(set(fingerprints.tolist())) == len(others) + 1
    shares = np.bincount((fingerprints >> 61).astype(int)) / len(fingerprints)
    assert np.abs(shares - 1 / 8).max() < 0.02
