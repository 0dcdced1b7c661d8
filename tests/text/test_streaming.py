"""Batches, generators and threads."""

import copy
import itertools
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from probclf.text import CountVectorizer


def peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"min_df": 2, "ngram_range": (1, 2)},
        {"min_df": 0.02, "max_df": 0.3},
        {"max_features": 200},
        {"max_features": 200, "binary": True},
    ],
    ids=str,
)
@settings(max_examples=10)
@given(cuts=st.lists(st.integers(0, 150), max_size=20))
def test_any_batching_equals_one_fit(documents, small_batches, params, cuts):
    whole, streamed = CountVectorizer(**params).fit(documents), CountVectorizer(**params)
    for start, stop in itertools.pairwise([0, *sorted(cuts), None]):
        streamed.partial_fit(iter(documents[start:stop]))
    assert streamed.vocabulary_ == whole.vocabulary_
    assert (streamed.transform(documents) != whole.transform(documents)).nnz == 0


def test_partial_fit_goes_on_from_fit_and_fit_starts_again():
    vectorizer = CountVectorizer().fit(["cc aa"])
    assert vectorizer.vocabulary_ == {"aa": 0, "cc": 1}
    assert vectorizer.partial_fit(["bb"]).vocabulary_ == {"aa": 0, "bb": 1, "cc": 2}
    assert vectorizer.fit(["dd"]).vocabulary_ == {"dd": 0}


def test_partial_fit_refuses_to_guess_frequencies_that_fit_forgot():
    texts = ["aa bb", "aa"]
    for vectorizer in (
        CountVectorizer(min_df=2).fit(texts),
        CountVectorizer(min_df=2).fit(texts).set_params(min_df=1),
        CountVectorizer().fit(texts).set_params(min_df=2),
    ):
        with pytest.raises(ValueError, match="use partial_fit from the first batch"):
            vectorizer.partial_fit(["bb"])


def test_a_stream_may_have_no_vocabulary_yet():
    vectorizer = CountVectorizer(min_df=2).partial_fit([])
    with pytest.raises(ValueError, match="empty vocabulary"):
        vectorizer.transform(["aa"])
    with pytest.raises(ValueError, match="no terms remain"):
        vectorizer.partial_fit(["aa", "bb"]).transform(["aa"])
    assert vectorizer.partial_fit(["aa"]).vocabulary_ == {"aa": 0}


def test_partial_fit_leaves_a_given_vocabulary_alone():
    vectorizer = CountVectorizer(vocabulary=["bb", "aa"])
    assert vectorizer.partial_fit(["cc"]).partial_fit(["dd"]).vocabulary_ == {
        "bb": 0,
        "aa": 1,
    }


@pytest.mark.parametrize("method", ["fit", "fit_transform", "partial_fit"])
@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_failed_call_changes_nothing(documents, small_batches, method, error):
    def failing():
        yield from documents
        raise error

    vectorizer = CountVectorizer(min_df=2).partial_fit(["aa bb", "aa"])
    with pytest.raises(error):
        getattr(vectorizer, method)(failing())
    assert vectorizer.partial_fit(["bb", *documents[:1]]).vocabulary_ == {"aa": 0, "bb": 1}


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy])
def test_copies_go_their_own_ways(duplicate):
    first = CountVectorizer(min_df=2).partial_fit(["aa bb", "cc", "cc"])
    second = duplicate(first)
    assert list(first.partial_fit(["aa"]).vocabulary_) == ["aa", "cc"]
    assert list(second.partial_fit(["bb"]).vocabulary_) == ["bb", "cc"]


def test_small_calls_do_not_pay_for_a_large_vocabulary():
    vectorizer = CountVectorizer().partial_fit(f"w{i}" for i in range(200_000))
    vectorizer.transform(["w1"])
    assert peak_bytes(lambda: vectorizer.transform(["w1 w2"])) < 100_000
    assert (
        peak_bytes(lambda: [vectorizer.partial_fit([f"v{i}"]) for i in range(50)]) < 200_000
    )


def test_fit_reads_a_generator_in_bounded_memory(threads):
    threads(2)
    texts = (f"{'some words ' * 1000}{i % 10}" for i in range(6000))  # 66 MB
    assert peak_bytes(lambda: CountVectorizer().fit(texts)) < 25e6


@pytest.mark.parametrize(
    "params", [{"ngram_range": (1, 2)}, {"max_features": 300}], ids=str
)
def test_results_and_files_do_not_depend_on_threads(
    documents, small_batches, threads, tmp_path, params
):
    def outcome(n_threads):
        threads(n_threads)
        counts = CountVectorizer(**params).fit_transform(documents * 10)
        CountVectorizer(**params).partial_fit(documents * 10).save(tmp_path / "model")
        saved = list((tmp_path / "model").read_bytes())
        return counts.indptr, counts.indices, counts.data, saved

    for serial, threaded in zip(outcome(1), outcome(4), strict=True):
        assert_array_equal(serial, threaded)


def test_many_threads_transform_at_once(documents):
    params = {"ngram_range": (1, 2), "stop_words": ["aa"]}
    expected = CountVectorizer(**params).fit_transform(documents)
    vectorizer = CountVectorizer(**params).partial_fit(documents)
    with ThreadPoolExecutor(8) as pool:
        for counts in pool.map(vectorizer.transform, [documents] * 32):
            assert (counts != expected).nnz == 0
