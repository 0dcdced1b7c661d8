"""The same matrix and vocabulary as scikit-learn's."""

import io
import sys

import numpy as np
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from real_data import corpus
from sklearn.feature_extraction.text import CountVectorizer as Reference

from probclf.text import CountVectorizer

pytestmark = pytest.mark.filterwarnings("ignore:Your stop_words may be inconsistent")

AWKWARD = "aAbZ_09 \t\n.'\0\x7f\x85ªµ²ßÉÿİıΣσςǅẞKȺ\u0307\u0301ก語\ud800\udfff\U00010400😀"
characters = st.sampled_from(AWKWARD) | st.characters(exclude_categories=())
texts = st.one_of(
    st.text("abAB_1 .\0", max_size=200),
    st.lists(characters, max_size=100).map("".join),
    st.lists(st.sampled_from(["aa", "BB", "ΣΣ", "é", "x" * 17, " ", " "])).map("".join),
)
corpora = st.lists(texts, max_size=5)
ngram_ranges = st.sampled_from([(1, 1), (1, 2), (2, 2), (2, 3), (1, 4)])


def assert_same_matrix(ours, theirs):
    assert type(ours) is type(theirs)
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    assert ours.indices.dtype == theirs.indices.dtype
    ours, theirs = ours.sorted_indices(), theirs.sorted_indices()
    for part in ("indptr", "indices", "data"):
        assert_array_equal(getattr(ours, part), getattr(theirs, part))


def assert_agree(train, test=None, **params):
    ours, theirs = CountVectorizer(**params), Reference(**params)
    test = train if test is None else test
    assert_same_matrix(ours.fit_transform(train), theirs.fit_transform(train))
    assert ours.vocabulary_ == theirs.vocabulary_
    assert ours.fixed_vocabulary_ == theirs.fixed_vocabulary_
    counts = ours.transform(test)
    assert counts.has_canonical_format
    assert_same_matrix(counts, theirs.transform(test))
    return ours, theirs


def test_hand_worked_counts():
    vectorizer = CountVectorizer(ngram_range=(1, 2), stop_words=["the"])
    counts = vectorizer.fit_transform(["To be, THE be. I be", "", "ΟΔΟΣ"])
    assert vectorizer.vocabulary_ == {"be": 0, "be be": 1, "to": 2, "to be": 3, "οδος": 4}
    assert counts.toarray().tolist() == [[3, 2, 1, 1, 0], [0] * 5, [0, 0, 0, 0, 1]]


@given(
    train=corpora,
    test=corpora,
    params=st.fixed_dictionaries(
        {
            "ngram_range": ngram_ranges,
            "lowercase": st.booleans(),
            "stop_words": st.sampled_from([None, ["aa", "σς", "a", "x" * 17]]),
            "token_pattern": st.sampled_from([r"(?u)\b\w\w+\b", r"\w+", r"\w{2,}"]),
        }
    ),
)
def test_any_text_in_the_compiled_tokenizer(simd, train, test, params):
    assert_agree([*train, "one two three"], [*train, *test, ""], **params)


@given(
    train=corpora,
    test=corpora,
    params=st.fixed_dictionaries(
        {
            "analyzer": st.sampled_from(["char", "char_wb"]),
            "ngram_range": ngram_ranges | st.sampled_from([(4, 4), (5, 8)]),
            "lowercase": st.booleans(),
        }
    ),
)
def test_any_text_as_character_ngrams(train, test, params):
    train = [*train, "\tone\n\ntwo\u2003a \x1f"]
    assert_agree(train, [*train, *test, "", " ", "\n"], **params)


@given(
    train=corpora,
    ngram_range=ngram_ranges,
    strip_accents=st.sampled_from([None, "ascii", "unicode"]),
    params=st.sampled_from(
        [
            {},
            {"analyzer": "char"},
            {"analyzer": "char_wb"},
            {"token_pattern": r"[^a]+"},
            {"token_pattern": r"(\w*)\W", "stop_words": ["", "aa"]},
        ]
    ),
)
def test_any_text_through_python_steps(train, ngram_range, strip_accents, params):
    train = [*train, "one a two a three."]
    params = params | {"ngram_range": ngram_range, "strip_accents": strip_accents}
    ours, theirs = assert_agree(train, **params)
    for text in train:
        assert ours.build_analyzer()(text) == theirs.build_analyzer()(text)


@pytest.mark.parametrize("lowercase", [True, False])
def test_every_code_point(lowercase):
    # A sigma sends a document through `str.lower` first, so both ways are tried.
    points = range(sys.maxunicode + 1)
    chunks = ["".join(map(chr, points[i : i + 128])) for i in points[::128]]
    assert_agree(chunks + [chunk + " Σ" for chunk in chunks], ["ab"], lowercase=lowercase)


def test_tokens_at_every_offset_and_of_every_length(simd):
    texts = [
        " " * offset + letter * length + tail
        for offset in (0, 1, 15, 31, 62, 63, 64)
        for length in range(1, 131)
        for letter, tail in (("A", ""), ("É", " x"), ("b", ".c"))
    ]
    assert_agree(texts, ngram_range=(1, 2))


def test_very_long_tokens_that_differ_in_one_place():
    stem = "a" * 100_000
    words = [stem[:i] + "b" + stem[i:] for i in (0, 7, 8, 16, 50_000, 99_999, 100_000)]
    assert_agree([" ".join(words), stem, words[3]], ngram_range=(1, 2))


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"ngram_range": (1, 3)},
        {"min_df": 3},
        {"min_df": 0.05, "max_df": 0.5, "ngram_range": (1, 2)},
        {"max_df": 1},
        {"max_features": 5},
        {"max_features": 10**6},
        {"binary": True, "dtype": np.uint8},
        {"dtype": bool},
        {"dtype": np.float32},
        {"stop_words": "english"},
        {"preprocessor": str.upper},
        {"strip_accents": str.swapcase},
        {"tokenizer": str.split, "token_pattern": None, "ngram_range": (1, 2)},
        {"analyzer": str.split},
    ],
    ids=str,
)
@pytest.mark.parametrize("n_threads", [1, 3])
def test_options(documents, small_batches, threads, n_threads, params):
    threads(n_threads)
    assert_agree([*documents[:100], "the end"], documents[100:], **params)


def test_tokens_with_spaces_count_together_with_the_ngrams_they_spell():
    params = {"token_pattern": "[^,]+", "ngram_range": (1, 2)}
    ours, _ = assert_agree(["a b,a,b"], **params)
    assert ours.transform(["a b,a,b"])[0, ours.vocabulary_["a b"]] == 2


@pytest.mark.parametrize("container", [list, tuple, set, np.array, dict])
def test_fixed_vocabulary(container):
    terms = ["red fox", "red", "x", "", "red  fox", "no!", "fox red fox", "\ud800", "\0a"]
    vocabulary = {t: i for i, t in enumerate(terms)} if container is dict else terms
    texts = ["Red fox, red FOX x no!", ""]
    params = {"vocabulary": container(vocabulary), "ngram_range": (1, 2), "min_df": 9}
    _, theirs = assert_agree(texts, **params)
    assert_same_matrix(CountVectorizer(**params).transform(texts), theirs.transform(texts))


def test_bytes_files_and_filenames(tmp_path):
    raw = [b"caf\xe9 cr\xe8me", b"th\xe9 vert"]
    paths = [tmp_path / "a", tmp_path / "b"]
    for path, content in zip(paths, raw, strict=True):
        path.write_bytes(content)
    assert_agree(raw, decode_error="ignore")
    assert_agree(raw, decode_error="replace", analyzer="char")
    assert_agree([paths[0], str(paths[1])], input="filename", encoding="latin-1")

    def closing_files():
        for content in raw:
            with io.BytesIO(content) as file:
                yield file

    vectorizer = CountVectorizer(input="file", encoding="latin-1").fit(closing_files())
    assert list(vectorizer.vocabulary_) == ["café", "crème", "thé", "vert"]
    assert vectorizer.set_params(input="content").transform(["thé"]).indices == [2]


def test_documents_that_are_lists_of_tokens():
    texts = [["New York", "is"], [], ["is", "is"]]
    assert_agree(texts, analyzer=list)
    params = {"token_pattern": None, "lowercase": False, "ngram_range": (1, 2)}
    assert_agree(texts, tokenizer=list, stop_words=["a"], **params)


@pytest.mark.parametrize(
    ("method", "override"),
    [
        ("decode", lambda self, doc: doc[::-1]),
        ("build_preprocessor", lambda self: str.upper),
        ("build_tokenizer", lambda self: str.split),
        ("build_analyzer", lambda self: set),
        ("get_stop_words", lambda self: ["two"]),
    ],
)
def test_methods_overridden_by_a_subclass(method, override):
    texts = ["One, two, two three", "x y"]
    ours = type("Ours", (CountVectorizer,), {method: override})()
    theirs = type("Theirs", (Reference,), {method: override})()
    assert_same_matrix(ours.fit_transform(texts), theirs.fit_transform(texts))
    assert ours.vocabulary_ == theirs.vocabulary_ != Reference().fit(texts).vocabulary_


def test_names_and_inverse_transform(documents):
    ours, theirs = assert_agree(documents)
    names = ours.get_feature_names_out(), theirs.get_feature_names_out()
    assert_array_equal(*names, strict=True)
    counts = ours.transform(["", *documents[:5]])
    for X in (counts, counts.tocsc(), counts.toarray(), counts.toarray().tolist()):
        rows = zip(ours.inverse_transform(X), theirs.inverse_transform(X), strict=True)
        for row in rows:
            assert_array_equal(*row, strict=True)


def test_sparse_interface_follows_scikit_learn():
    with sklearn.config_context(sparse_interface="sparray"):
        assert_agree(["one two"])


@pytest.mark.parametrize(
    ("name", "params"),
    [("20news", {}), ("sib200", {"ngram_range": (1, 2)}), ("banking77", {"min_df": 2})],
)
def test_real_corpora(name, params):
    assert_agree(corpus(f"{name}.train")[0], corpus(f"{name}.test")[0], **params)
