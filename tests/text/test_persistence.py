"""Saving, copying, and life among scikit-learn's tools."""

import copy
import pickle
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer as Reference
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import probclf
from probclf.exceptions import ModelFileError
from probclf.text import CountVectorizer
from probclf.text._terms.tally import Tally
from probclf.text._terms.vocabulary import Vocabulary
from probclf.text._vectorizers.count import FittedVectorizer
from probclf.text._vectorizers.stream import Stream


def through_file(vectorizer, folder):
    vectorizer.save(folder / "model")
    return probclf.load(folder / "model")


def through_joblib(vectorizer, folder):
    joblib.dump(vectorizer, folder / "model")
    return joblib.load(folder / "model", mmap_mode="r")


def through_pickle(vectorizer, folder):
    return pickle.loads(pickle.dumps(vectorizer))


def through_deepcopy(vectorizer, folder):
    return copy.deepcopy(vectorizer)


@pytest.mark.parametrize(
    "round_trip", [through_file, through_joblib, through_pickle, through_deepcopy]
)
@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("fit", {"ngram_range": (1, 2), "dtype": np.float32}),
        ("fit", {"analyzer": "char"}),
        ("fit", {"vocabulary": ["zz", "\ud800", "", "aa"]}),
        ("partial_fit", {"min_df": 2, "max_features": np.int64(300)}),
    ],
    ids=str,
)
def test_round_trip(documents, tmp_path, round_trip, method, params):
    original = getattr(CountVectorizer(**params), method)([*documents[:70], "\0\udc00"])
    restored = round_trip(original, tmp_path)
    assert restored.get_params() == original.get_params()
    assert restored.fixed_vocabulary_ == original.fixed_vocabulary_
    for _ in range(2):
        assert restored.vocabulary_ == original.vocabulary_
        assert (restored.transform(documents) != original.transform(documents)).nnz == 0
        original.partial_fit(documents[70:])
        restored.partial_fit(documents[70:])


def test_fit_keeps_nothing_of_the_terms_it_drops():
    vectorizer = CountVectorizer(min_df=2).fit(["common secret", "common"])
    assert b"common" in pickle.dumps(vectorizer)
    assert b"secret" not in pickle.dumps(vectorizer)


def test_files_of_the_first_format_still_open():
    # Both have seen "Naïve Bayes, naïve" and "the Bayes rule", with "the" a stop word.
    fitted = probclf.load(Path(__file__).with_name("fitted.probclf"))
    assert list(fitted.vocabulary_) == ["bayes", "naïve", "rule"]
    assert fitted.transform(["the rule, naïve rule"]).toarray().tolist() == [[0, 1, 2]]
    streamed = probclf.load(Path(__file__).with_name("streamed.probclf"))
    assert list(streamed.vocabulary_) == ["bayes"]
    assert list(streamed.partial_fit(["rule"]).vocabulary_) == ["bayes", "rule"]


def packed(content):
    return np.frombuffer(content, np.uint8)


@pytest.mark.parametrize(
    ("part", "damage"),
    [
        (Vocabulary, {"terms": packed(b"")}),
        (Vocabulary, {"terms": packed(b"aa\xffbb")}),
        (Vocabulary, {"terms": packed(b"aa\xffaa\xff")}),
        (Vocabulary, {"terms": packed(b"a\xfe\xff")}),
        (Vocabulary, {"terms": packed(b"\xc3\xff\xa9\xff")}),
        (Vocabulary, {"terms": np.array([97, 255])}),
        (Vocabulary, {"terms": ["aa"]}),
        (Tally, {"frequencies": np.ones((1, 2), np.int64)}),
        (Tally, {"frequencies": np.ones((2, 2))}),
        (Tally, {"frequencies": np.zeros((2, 2), np.int64)}),
        (Tally, {"frequencies": None}),
        (Tally, {"n_documents": 0}),
        (Tally, {"n_documents": "2"}),
        (Stream, {"tallies": (None,)}),
        (Stream, {"limits": None}),
        (FittedVectorizer, {"terms": None}),
        (FittedVectorizer, {"origin": "found"}),
        (FittedVectorizer, {"english": frozenset([1])}),
        (CountVectorizer, {"_fitted": 3}),
    ],
)
def test_an_inconsistent_file_is_refused(tmp_path, monkeypatch, part, damage):
    vectorizer = CountVectorizer(min_df=2)
    (vectorizer.fit if part is Vocabulary else vectorizer.partial_fit)(["aa bb", "aa"])
    sound = part._state
    monkeypatch.setattr(part, "_state", lambda self: sound(self) | damage)
    with pytest.raises(ModelFileError):
        through_file(vectorizer, tmp_path)


def test_english_stop_words_need_scikit_learn_only_to_fit(tmp_path):
    vectorizer = CountVectorizer(stop_words="english", ngram_range=(2, 2))
    vectorizer.fit(["king of the hill"]).save(tmp_path / "model")
    script = """if True:
        import sys
        sys.modules["sklearn"] = None
        import probclf.text
        print(probclf.load("model").transform(["king on a hill"]).sum())
        probclf.text.CountVectorizer(stop_words="english").fit(["king"])
    """
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.stdout == "1\n"
    assert "pass a list of words" in result.stderr


def test_parameters_are_scikit_learns():
    assert CountVectorizer().get_params() == Reference().get_params()
    twin = clone(CountVectorizer(min_df=2).fit(["aa", "aa"]))
    assert repr(twin) == "CountVectorizer(min_df=2)"
    assert not hasattr(twin, "vocabulary_")


def test_grid_search_over_a_pipeline(documents):
    labels = [len(text) % 2 for text in documents]
    grid = {"countvectorizer__ngram_range": [(1, 1), (1, 2)]}
    ours, theirs = (
        GridSearchCV(make_pipeline(kind(), MultinomialNB()), grid, cv=2).fit(
            documents, labels
        )
        for kind in (CountVectorizer, Reference)
    )
    assert ours.best_params_ == theirs.best_params_
    np.testing.assert_allclose(
        ours.predict_proba(documents), theirs.predict_proba(documents)
    )
