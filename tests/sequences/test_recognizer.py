"""TransactionRecognizer: its input, its labelling, and its accuracy on real streams."""

import copy
import pickle
import runpy
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.naive_bayes
from numpy.testing import assert_allclose, assert_array_equal
from real_data import data_path
from sklearn.model_selection import GridSearchCV

import probclf
from probclf import BernoulliNB, ComplementNB, GeometricNB, TransactionRecognizer
from probclf.exceptions import NotFittedError

RUNS = ["aab", "abab", "cdc", "ccd", "aaab", "dc"]
LABELS = ["view", "view", "mail", "mail", "view", "mail"]
STREAM = "aabcdcabab"
FOUND = [(0, 3, "view"), (3, 6, "mail"), (6, 10, "view")]


@pytest.fixture
def recognizer():
    return TransactionRecognizer(GeometricNB(0.1, shifted=True)).fit(RUNS, LABELS)


def counts(runs, symbols="abcd"):
    return [[run.count(symbol) for symbol in symbols] for run in runs]


@pytest.mark.parametrize("name", ["BernoulliNB", "MultinomialNB"])
@pytest.mark.parametrize("symbols", [None, "edcba"])
def test_labelling_is_the_estimator_on_the_counts(name, symbols):
    given, queries = getattr(probclf, name)(alpha=0.4), ["abc", "", "d?d", "ee"]
    ours = TransactionRecognizer(given, symbols=symbols).fit(RUNS, LABELS)
    columns = symbols or "abcd"
    theirs = getattr(sklearn.naive_bayes, name)(alpha=0.4).fit(
        counts(RUNS, columns), LABELS
    )
    assert_allclose(
        ours.predict_proba(queries), theirs.predict_proba(counts(queries, columns))
    )
    assert_array_equal(ours.estimator_.feature_count_, theirs.feature_count_)
    assert ours.symbols_ == tuple(columns)
    assert not hasattr(given, "classes_")


@pytest.mark.parametrize(
    "symbols",
    [
        [1, 2, 3, 2**70],
        [("GET", 200), ("GET", 404), None, 0.5],
        [b"a", "a", frozenset("a"), ()],
        list(np.arange(4).astype("M8[ns]")),
    ],
    ids=repr,
)
def test_any_hashable_symbols_work_and_are_saved(symbols, tmp_path):
    def spell(run):
        return [symbols["abcd".index(letter)] for letter in run]

    fitted = TransactionRecognizer(GeometricNB(0.1)).fit(map(spell, RUNS), LABELS)
    fitted.save(tmp_path / "model")
    twins = probclf.load(tmp_path / "model"), pickle.loads(pickle.dumps(fitted))
    for twin in (fitted, *twins, copy.deepcopy(fitted)):
        assert twin.segment(spell(STREAM)) == FOUND


@pytest.mark.parametrize(
    "holder",
    [tuple, iter, np.array, pd.Series, pl.Series, pd.Categorical],
    ids=lambda holder: holder.__module__,
)
def test_any_sequence_holds_a_run(holder, recognizer):
    assert recognizer.segment(holder(list(STREAM))) == FOUND
    runs = [holder(list(run)) for run in RUNS]
    assert recognizer.fit(runs, LABELS).segment(STREAM) == FOUND


def test_runs_may_be_the_groups_of_a_frame(recognizer):
    log = pd.DataFrame(
        {"run": np.repeat(range(6), [*map(len, RUNS)]), "call": [*"".join(RUNS)]}
    )
    assert recognizer.score(log.groupby("run")["call"].agg(list), LABELS) == 1


def test_unknown_symbols_stay_with_the_event_before(recognizer):
    assert recognizer.segment("?aab??cd?c?") == [(0, 6, "view"), (6, 11, "mail")]
    assert recognizer.segment([]) == []
    with pytest.warns(UserWarning, match="such as 7, is unknown"):
        assert recognizer.with_priors([1, 3]).segment([7, 8]) == [(0, 2, "view")]


@pytest.mark.parametrize("estimator", [None, BernoulliNB(), GeometricNB(shifted=True)])
def test_weights_are_copies(estimator):
    runs, weights = ["z" * 300, *RUNS], [0, 3, 1, 2, 1, 1, 9]
    labels = ["view", *LABELS]
    weighted = TransactionRecognizer(estimator).fit(runs, labels, weights)
    copies = TransactionRecognizer(estimator)
    copies.fit(np.repeat(runs, weights), np.repeat(labels, weights))
    stream = np.random.default_rng(0).choice(list("abcdz"), 300)
    assert weighted.segment(stream) == copies.segment(stream)
    assert_allclose(weighted.predict_proba(RUNS), copies.predict_proba(RUNS))


def test_a_zero_prior_keeps_a_class_out_of_the_stream(recognizer):
    assert {s.label for s in recognizer.with_priors([0, 1]).segment(STREAM)} == {"view"}
    assert recognizer.segment(STREAM) == FOUND


def test_scikit_learn_can_tune_it():
    search = GridSearchCV(
        TransactionRecognizer(GeometricNB()), {"estimator__shifted": [False, True]}, cv=3
    )
    assert search.fit(RUNS, LABELS).best_score_ == 1


@pytest.mark.parametrize(
    ("runs", "error", "message"),
    [
        ("ab", TypeError, "runs is a string"),
        ([1, 2], TypeError, r"runs\[0\] must be a sequence"),
        (["a", None], TypeError, r"runs\[1\] must be a sequence"),
        (["a", Counter("abb")], TypeError, "Counter"),
        (pd.DataFrame({"a": [1, 2], "b": [3, 4]}), TypeError, "DataFrame"),
        (["a", ["b", ["c"]]], TypeError, r"runs\[1\]\[1\] is no symbol"),
        ([[], [1, np.nan]], ValueError, r"runs\[1\]\[1\] is NaN"),
        ([], ValueError, "runs is empty"),
        (["", ""], ValueError, "every run is empty"),
        (["a"], ValueError, "1 runs and 2 labels"),
    ],
)
def test_bad_runs_are_refused_and_change_nothing(runs, error, message, recognizer):
    with pytest.raises(error, match=message):
        recognizer.fit(runs, [0, 1])
    assert recognizer.segment(STREAM) == FOUND


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"estimator": ComplementNB()}, TypeError, "estimator must be"),
        ({"estimator": sklearn.naive_bayes.MultinomialNB()}, TypeError, "probclf's"),
        ({"estimator": BernoulliNB(binarize=2)}, ValueError, "binarize"),
        ({"estimator": GeometricNB(-1)}, ValueError, "alpha"),
        ({"estimator": probclf.MultinomialNB(estimate="predictive")}, ValueError, "map"),
        ({"max_length": 0}, ValueError, "max_length"),
        ({"symbols": "abc"}, ValueError, r"hold \['d'\]"),
    ],
)
def test_bad_arguments_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        TransactionRecognizer(**options).fit(RUNS, LABELS)


def test_bad_streams_are_refused(recognizer):
    with pytest.raises(TypeError, match=r"stream\[0\] is no symbol"):
        recognizer.segment([["a", "b"], ["c"]])
    with pytest.raises(TypeError, match="of type set"):
        recognizer.segment({"a", "b"})
    with pytest.raises(NotFittedError):
        TransactionRecognizer().segment("ab")


@pytest.mark.parametrize(
    ("home", "labelling", "recognition"),
    [
        ("kasteren-a", [45.2, 87.1, 89.2, 91.4, 91.4], [83.1, 82.1, 82.1]),
        ("mit-subject1", [31.3, 62.6, 58.6, 64.6, 62.6], [48.8, 39.8, 45.2]),
    ],
)
def test_real_streams_agree_with_a_plain_numpy_study(home, labelling, recognition):
    script = runpy.run_path(Path(__file__).parents[2] / "benchmarks/quality/events.py")
    table = script["accuracies"](data_path(f"sequences/{home}.events.csv"))
    got = np.array(list(table.values()))
    assert_allclose(got[:5, 0], labelling, atol=0.05)
    assert_allclose(got[2:5, 1], recognition, atol=2)
