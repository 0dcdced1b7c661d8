"""Token patterns that run compiled, beside `re`."""

import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from probclf.text import CountVectorizer
from probclf.text._vectorizers.patterns import ascii_runs

SETS = [
    r"\w",
    r"\S",
    r"\D",
    "[a-z]",
    r"[^\W\d]",
    r"[\w']",
    "[^,]",
    r"[a\]]",
    "[^]a]",
    "[]a]",
]
REPEATS = ["+", "*", "+?", "{1,}", "{3,}", "{0,}", "{2,3}", "{2}", "{,2}", "{70,}"]
EDGES = [("", ""), (r"(?u)\b", r"\b"), (r"\b", ""), ("", r"\b"), ("(?i)", "")]

patterns = st.builds(
    lambda edges, characters, n, repeat: (characters * n + repeat).join(edges),
    st.sampled_from(EDGES[:2]) | st.sampled_from(EDGES),
    st.sampled_from(SETS),
    st.integers(1, 2),
    st.just("+") | st.sampled_from(REPEATS),
)
pieces = st.sampled_from([*"aabZ1_',] \n\x1c\0", "ab", "c" * 61, "é"])


@given(patterns, st.lists(st.lists(pieces, max_size=30).map("".join), max_size=5))
def test_the_tokens_are_those_of_re(pattern, texts):
    texts = [*texts, "a] 11 " + "a" * 128]
    expected = [Counter(re.findall(pattern, text)) for text in texts]
    terms = sorted({"unseen"}.union(*expected))
    vectorizer = CountVectorizer(token_pattern=pattern, lowercase=False, vocabulary=terms)
    rows = vectorizer.transform(texts).toarray().tolist()
    assert rows == [[counts[term] for term in terms] for counts in expected]
    if any(expected):
        learned = vectorizer.set_params(vocabulary=None).fit(texts).vocabulary_
        assert {"unseen", *learned} == {*terms}


@pytest.mark.parametrize(
    "pattern", ["[a-z]{3,}", r"\S+", r"\b[^\W\d]{2,15}\b", r"(?u)\b\w\w\w+\b", r"[\w']+"]
)
def test_common_patterns_run_compiled(pattern):
    assert ascii_runs(pattern)
    options = {"ngram_range": (1, 2), "stop_words": ["the"], "token_pattern": pattern}
    vectorizer, text = CountVectorizer(**options), "The cat's 2nd mat,\tthe CAT sat"
    X = vectorizer.fit_transform([text]).toarray()[0]
    counts = dict(zip(vectorizer.get_feature_names_out(), X, strict=True))
    assert counts == Counter(vectorizer.build_analyzer()(text))
