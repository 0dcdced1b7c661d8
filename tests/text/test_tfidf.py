"""TfidfVectorizer, beside scikit-learn's."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from real_data import corpus
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer as Reference

import probclf
from probclf.exceptions import NotFittedError
from probclf.text import TfidfVectorizer


def assert_close(ours, theirs):
    assert (type(ours), ours.shape, ours.dtype) == (
        type(theirs),
        theirs.shape,
        theirs.dtype,
    )
    ours, theirs = ours.sorted_indices(), theirs.sorted_indices()
    assert_array_equal(ours.indptr, theirs.indptr)
    assert_array_equal(ours.indices, theirs.indices)
    assert_allclose(ours.data, theirs.data, rtol=50 * np.finfo(ours.dtype).eps)


def assert_agree(train, test, **params):
    ours, theirs = TfidfVectorizer(**params), Reference(**params)
    assert_close(ours.fit_transform(train), theirs.fit_transform(train))
    assert_close(clone(ours).fit(iter(train)).transform(test), theirs.transform(test))
    assert ours.vocabulary_ == theirs.vocabulary_
    assert hasattr(ours, "idf_") == hasattr(theirs, "idf_")
    if ours.use_idf:
        assert ours.idf_.dtype == theirs.idf_.dtype
        assert_allclose(ours.idf_, theirs.idf_, rtol=4 * np.finfo(ours.dtype).eps)


def test_the_arguments_are_the_same():
    assert TfidfVectorizer().get_params() == Reference().get_params()


def test_hand_worked_weights():
    vectorizer = TfidfVectorizer(norm=None, smooth_idf=False, sublinear_tf=True)
    X = vectorizer.fit_transform(["aa aa aa bb", "bb"]).toarray()
    assert_allclose(X, [[(1 + np.log(3)) * (1 + np.log(2)), 1], [0, 1]])


@settings(max_examples=25)
@given(
    params=st.fixed_dictionaries(
        {
            "norm": st.sampled_from(["l2", "l1", None]),
            "dtype": st.sampled_from([np.float64, np.float32]),
            "min_df": st.sampled_from([1, 3]),
            "analyzer": st.sampled_from(["word", "char_wb"]),
        }
        | dict.fromkeys(["use_idf", "smooth_idf", "sublinear_tf", "binary"], st.booleans())
    )
)
def test_every_option(documents, params):
    assert_agree(documents[:40], [*documents[30:60], "", documents[0] * 70], **params)


def test_many_batches_and_a_given_vocabulary(documents, small_batches):
    words = ["absent", *TfidfVectorizer(min_df=5).fit(documents).vocabulary_]
    assert_agree(documents, [*documents, "absent"], vocabulary=words)


def test_real_text():
    train, test = corpus("20news.train")[0][::20], corpus("sib200.test")[0]
    assert_agree(train + test[::2], test, sublinear_tf=True, ngram_range=(1, 2))


def test_idf_can_be_assigned():
    fitted = Reference().fit(["aa bb", "bb cc"])
    twin = TfidfVectorizer(vocabulary=fitted.vocabulary_)
    with pytest.raises(NotFittedError):
        twin.transform(["aa"])
    twin.idf_ = fitted.idf_
    assert_close(twin.transform(["aa cc bb"]), fitted.transform(["aa cc bb"]))
    for wrong in ([1, 2], [1, 2, np.nan]):
        with pytest.raises(ValueError, match="one number for each of the 3 terms"):
            twin.idf_ = wrong
    with pytest.raises(ValueError, match="use_idf=False"):
        TfidfVectorizer(use_idf=False).idf_ = [1]


def test_an_infinite_idf_is_an_error_where_it_is_used():
    vectorizer = TfidfVectorizer(vocabulary=["aa", "bb"], smooth_idf=False).fit(["aa"])
    assert vectorizer.transform(["aa"]).toarray().tolist() == [[1, 0]]
    with pytest.raises(ValueError, match=r"document 1 .* smooth_idf=True"):
        vectorizer.transform(["aa", "bb"])


def test_a_whole_dtype_becomes_float():
    with pytest.warns(UserWarning, match="becomes float64"):
        assert TfidfVectorizer(dtype=int).fit_transform(["aa bb"]).dtype == np.float64


@pytest.mark.parametrize("name", ["norm", "use_idf", "smooth_idf", "sublinear_tf"])
def test_a_bad_argument_is_named(name):
    with pytest.raises(ValueError, match=name):
        TfidfVectorizer(**{name: "max"}).fit(["aa"])


def test_there_is_no_partial_fit():
    assert not hasattr(TfidfVectorizer(), "partial_fit")


def test_saving_and_pickling_are_exact(documents, tmp_path):
    vectorizer = TfidfVectorizer(min_df=2, dtype=np.float32).fit(documents)
    vectorizer.save(tmp_path / "model")
    for twin in (probclf.load(tmp_path / "model"), pickle.loads(pickle.dumps(vectorizer))):
        assert (twin.transform(documents) != vectorizer.transform(documents)).nnz == 0


def test_an_edit_of_idf_is_refused_and_not_lost():
    with pytest.raises(ValueError, match="read-only"):
        TfidfVectorizer().fit(["aa bb"]).idf_[0] = 0
