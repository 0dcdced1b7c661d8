"""The Bayes rule around other libraries' classifiers. The shared laws cover our own."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_estimator

import probclf
from probclf import MultinomialNB
from probclf.decision import Loss
from probclf.model_selection import Calibrated, MinimumRiskClassifier

LOSS = pd.DataFrame({"spam": [1, 0], "ham": [0, 4]}, index=["ham", "spam"])


def mail(n=300):
    rng = np.random.default_rng(0)
    is_spam = rng.random(n) < 0.3
    return rng.poisson(np.where(is_spam[:, None], [1, 2], [2, 1])), np.where(
        is_spam, "spam", "ham"
    )


def test_it_is_a_threshold_at_the_ratio_of_the_costs():
    X, y = mail()
    inner = LogisticRegression()
    ours = MinimumRiskClassifier(inner, LOSS).fit(X, y)
    theirs = FixedThresholdClassifier(inner, threshold=0.8).fit(X, y)
    assert not hasattr(inner, "coef_")
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_array_equal(ours.predict_proba(X), theirs.predict_proba(X))
    assert_allclose(ours.decision_function(X), theirs.decision_function(X))
    assert_allclose(ours.conditional_risk(X), theirs.predict_proba(X) @ [[0, 4], [1, 0]])
    assert_array_equal(ours.decide(X, Loss.zero_one()), ours.estimator_.predict(X))
    assert_array_equal(pickle.loads(pickle.dumps(ours)).predict(X), ours.predict(X))
    assert ours.score(X, y) == theirs.score(X, y)


def test_new_priors_reach_inside_another_librarys_model():
    X, y = mail()
    weights = np.linspace(1, 3, len(y))
    ours = MinimumRiskClassifier(naive_bayes.MultinomialNB(), LOSS).fit(X, y, weights)
    theirs = naive_bayes.MultinomialNB(class_prior=[0.1, 0.9]).fit(X, y, weights)
    shifted = ours.with_priors({"spam": 0.9, "ham": 0.1})
    assert_allclose(shifted.predict_proba(X), theirs.predict_proba(X))
    assert_array_equal(shifted.predict(X) == "spam", theirs.predict_proba(X)[:, 1] > 0.8)


def test_a_pipeline_of_text_fitted_or_not():
    texts, y = ["free prize", "lunch today"], [1, 0]
    pipeline = make_pipeline(CountVectorizer(), naive_bayes.MultinomialNB())
    for inner in (
        pipeline,
        FrozenEstimator(pickle.loads(pickle.dumps(pipeline)).fit(texts, y)),
    ):
        model = MinimumRiskClassifier(inner, Loss.reject(0.3)).fit(texts, y)
        assert model.actions_.tolist() == [0, 1, "reject"]
        assert model.predict(["free prize", "hello"]).tolist() == [1, "reject"]
        assert model.score(["free prize", "hello"], [1, 0]) == 0.5
        assert model.realized_risk(["free prize", "hello"], [1, 0]).value == 0.15


def test_a_search_by_cost():
    search = GridSearchCV(
        MinimumRiskClassifier(MultinomialNB(), LOSS),
        {"estimator__class_prior": [[0.01, 0.99], None]},
        scoring=lambda model, X, y: -model.realized_risk(X, y).value,
    )
    assert search.fit(*mail()).best_params_ == {"estimator__class_prior": None}


def test_saving_keeps_the_labels_of_a_frame(tmp_path):
    X, y = mail()
    model = MinimumRiskClassifier(Calibrated(MultinomialNB()), LOSS)
    model.fit(X, y, groups=np.arange(len(y)) // 2).save(tmp_path / "model")
    loaded = probclf.load(tmp_path / "model")
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert_array_equal(loaded.fit(X, y).actions_, ["ham", "spam"])
    with pytest.raises(TypeError, match="Use pickle"):
        MinimumRiskClassifier(LogisticRegression()).fit(X, y).save(tmp_path / "model")


def test_bad_arguments_leave_the_model_as_it_was():
    X, y = mail()
    model = MinimumRiskClassifier(MultinomialNB(), LOSS).fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match="actions x classes"):
        model.set_params(loss=np.ones((2, 3))).fit(X, y)
    with pytest.raises(TypeError, match="with predict_proba"):
        model.set_params(loss=None, estimator=LinearSVC()).fit(X, y)
    assert_array_equal(model.predict(X), before)


@pytest.mark.filterwarnings("ignore")
def test_check_estimator_around_scikit_learns_model():
    check_estimator(MinimumRiskClassifier(naive_bayes.GaussianNB()))


def test_a_score_that_could_only_be_zero_is_refused():
    X, y = [[3, 0], [0, 3]], ["ham", "spam"]
    loss = Loss([[0, 1], [20, 0]], ["deliver", "bin"])
    with pytest.raises(ValueError, match="realized_risk"):
        MinimumRiskClassifier(MultinomialNB(), loss).fit(X, y).score(X, y)
    with pytest.raises(ValueError, match="one type of label"):
        MinimumRiskClassifier(MultinomialNB()).fit(X, y).score(X, [0, 1])
