"""Learning curves against scikit-learn's metrics, and their plot."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from probclf import CountVectorizer, MultinomialNB
from probclf.linear_model import LogisticRegression
from probclf.model_selection import learning_curves
from probclf.plot import learning_curves as plot

X, Y = load_iris(return_X_y=True)


def test_the_last_point_is_one_fit_on_all_the_rows():
    model, frame = LogisticRegression(tol=1e-9), pd.DataFrame(X, columns=list("abcd"))
    test = frame[1::2], Y[1::2]
    curves = learning_curves([model], frame[::2], Y[::2], test=test, n_repeats=2)
    assert not hasattr(model, "coef_")
    model.fit(frame[::2], Y[::2])
    assert_array_equal(curves.sizes[[0, -1]], [6, 75])
    assert_allclose(curves.accuracy[0, -1], model.score(*test))
    assert_allclose(curves.log_loss[0, -1], log_loss(test[1], model.predict_proba(test[0])))
    assert f"{model.score(*test):.1%}" in str(curves).splitlines()[-1]


def test_every_model_gets_the_same_nested_stratified_rows():
    trained, tested = [], []

    class Spy:
        def fit(self, X, y):
            trained.append(set(X[:, 0]))

        def predict(self, X):
            tested.append(set(X[:, 0]))
            return np.zeros(len(X))

    y = np.repeat([0, 1, 2], [159, 40, 1])
    learning_curves([Spy(), Spy()], np.arange(200)[:, None], y, sizes=[50, 3], n_repeats=1)
    assert trained[0] == trained[1] < trained[2] == trained[3]
    assert_array_equal(np.bincount(y[list(trained[0])]), [1, 1, 1])
    assert_allclose(np.bincount(y[list(trained[2])]), [39, 10, 1], atol=1)
    assert len(tested[-1]) == 50
    assert not tested[-1] & trained[-1]


def test_texts_pipelines_and_models_without_probabilities():
    models = {
        "$bayes": make_pipeline(CountVectorizer(), MultinomialNB()),
        "svm": make_pipeline(CountVectorizer(), LinearSVC()),
    }
    curves = learning_curves(
        models, ["win cash", "lunch now"] * 8, ["spam", "ham"] * 8, sizes=[2, 8]
    )
    assert_array_equal(curves.accuracy, 1)
    assert_allclose(curves.log_loss[:, 0, 0], [-np.log(0.8), np.nan])
    ax = plot(curves, "log_loss", ax=Figure().subplots())
    assert_allclose(ax.lines[0].get_xydata().T, [[2, 8], curves.log_loss[0].mean(axis=1)])
    assert "not finite" in ax.lines[1].get_label()
    with pytest.raises(ValueError, match="measure must be"):
        plot(curves, "f1")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": MultinomialNB()}, "dict or a list"),
        ({"sizes": [2]}, "from 3 to 112"),
        ({"sizes": [0.5]}, "whole number"),
        ({"test": 1}, "between 0 and 1"),
        ({"test": 0.99}, "1 rows are left"),
        ({"y": Y[1:]}, "inconsistent"),
        ({"X": -X}, r"This was MultinomialNB\(\), on 6 training rows"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        learning_curves(**{"models": [MultinomialNB()], "X": X, "y": Y} | options)
