"""Losses, and the decisions that every classifier draws from them."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from models import every
from numpy.testing import assert_allclose, assert_array_equal

from probclf import MultinomialNB
from probclf.decision import Loss, conditional_risk, decide

SPAM = MultinomialNB().fit([[3, 0], [0, 3]], ["ham", "spam"])
MAIL = [[3, 0], [1, 2], [0, 9]]  # P(spam) = 1/65, 4/5, nearly 1


@every()
def test_every_classifier_takes_the_action_of_least_risk(model):
    X, y = model.data()
    fitted = model.new().fit(X, y + 10)
    p = fitted.predict_proba(X)
    for n_actions, offset in ((3, 10), (5, 0), (1, 0)):
        loss = np.random.default_rng(0).normal(size=(n_actions, 3))
        risks = np.einsum("ac,ic->ia", loss, p)
        assert_allclose(fitted.conditional_risk(X, loss), risks, atol=1e-12)
        assert_array_equal(fitted.decide(X, loss), risks.argmin(axis=1) + offset)
    assert_array_equal(fitted.decide(X), fitted.predict(X))
    asked = fitted.decide(X, Loss.reject(0.05, action=-1))
    assert_array_equal(asked, np.where(p.max(axis=1) < 0.95, -1, fitted.predict(X)))


@pytest.mark.parametrize(
    "loss",
    [
        [[0, 1], [20, 0]],
        np.array([[0, 1], [20, 0]], np.uint8),
        scipy.sparse.csr_array([[0, 1], [20, 0]]),
        Loss([[0, 20], [1, 0]], classes=["spam", "ham"]),
        Loss([[1, 0], [0, 20]], actions=["ham", "spam"], classes=["spam", "ham"]),
        pd.DataFrame([[0, 1], [20, 0]]),
        pd.DataFrame([[20, 0], [0, 1]], index=["spam", "ham"]),
        pd.DataFrame({"spam": [1, 0], "ham": [0, 20]}, index=["ham", "spam"]),
        pl.DataFrame({"spam": [0, 1], "ham": [20, 0]}),
        Loss(
            pd.DataFrame({"spam": [1, 0], "ham": [0, 20]}, index=["ham", "spam"]),
            actions=["spam", "ham"],
            classes=["ham", "spam"],
        ),
    ],
)
def test_every_way_to_write_one_loss(loss):
    assert SPAM.decide(MAIL, loss).tolist() == ["ham", "ham", "spam"]
    assert_allclose(np.sort(SPAM.conditional_risk(MAIL, loss)[1]), [0.8, 4])


def test_a_frame_whose_labels_look_like_positions():
    loss = pd.DataFrame({1: [1, 0], 0: [0, 20]})
    assert decide([[0.2, 0.8], [0, 1]], loss, [0, 1]).tolist() == [0, 1]


def test_names_keep_their_types():
    model = MultinomialNB().fit([[3, 0], [0, 3]], [7, 8])
    assert model.decide(MAIL, Loss.reject(0.1)).tolist() == [7, "reject", 8]
    assert model.decide(MAIL, Loss.reject(0.1, None)).tolist() == [7, None, 8]
    assert model.decide(MAIL, Loss.reject(0.1, -1)).dtype == np.int64
    assert SPAM.decide(MAIL, Loss.reject(0.1, 0)).tolist() == ["ham", 0, "spam"]
    days = np.array(["2020-01-01", "2020-01-02"], "M8[ns]")
    taken = MultinomialNB().fit([[3, 0], [0, 3]], days).decide(MAIL, Loss.reject(0.1))
    assert list(taken) == [days[0], "reject", days[1]]


def test_reject_equals_its_matrix():
    p = np.random.default_rng(0).dirichlet([0.3] * 4, 200)
    matrix = np.vstack([1 - np.eye(4), np.full(4, 0.25)])
    assert_allclose(conditional_risk(p, Loss.reject(0.25)), p @ matrix.T, atol=1e-15)
    assert_array_equal(decide(p, Loss.reject(0.25, 4)), decide(p, matrix))


def test_risks_keep_their_digits_in_the_tail():
    risk = SPAM.conditional_risk([[0, 100]], Loss.reject(1e-70))
    assert_allclose(risk, [[1, 4.0**-100, 1e-70]], rtol=1e-12)
    assert SPAM.decide([[0, 100]], Loss.reject(1e-70)).tolist() == ["reject"]
    assert decide([[1e-20, 1]], [[1, 1e6], [0, 1e6]]).tolist() == [1]


def test_ties_go_to_the_first_action_whatever_the_rounding_and_the_batch():
    p = np.tile([0.1, 0.2, 0.3, 0.4], (37, 1))
    loss = np.array([[1, 1, 0, 0], [0, 0, 1, 0], [3, 0, 0, 0]])  # 0.1 + 0.2 > 0.3
    for n in (1, 2, 37):
        assert not decide(p[:n], loss).any()
        assert not decide(p[:n], loss[::-1]).any()
    assert SPAM.decide([[1, 2], [1, 1]], Loss.reject(0.2)).tolist() == ["spam", "reject"]
    assert SPAM.decide([[1, 1]], Loss.reject(0.5)).tolist() == ["ham"]


@pytest.mark.parametrize("loss", [None, Loss.reject(0.2)])
def test_many_classes_need_neither_a_matrix_nor_all_the_probabilities(loss):
    X = scipy.sparse.identity(3000, format="csr") * 50
    model = MultinomialNB(alpha=0.01).fit(X, np.arange(3000))
    model.predict(X[:1])
    tracemalloc.start()
    taken = model.decide(X, loss)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert taken.tolist() == list(range(3000))
    assert peak < 3000 * 3000


def test_a_loss_is_a_value():
    matrix = np.array([[0.0, 1], [20, 0]])
    loss = Loss(matrix, ["keep", "bin"])
    matrix[1, 0] = loss.matrix[1, 0] = 0
    assert SPAM.decide(MAIL, loss).tolist() == ["keep", "keep", "bin"]
    assert SPAM.decide(MAIL, Loss(matrix)).tolist() == ["spam"] * 3
    for each in (loss, Loss.reject(0.1, "ask"), Loss.zero_one()):
        for twin in (pickle.loads(pickle.dumps(each)), eval(repr(each))):
            assert_array_equal(SPAM.decide(MAIL, twin), SPAM.decide(MAIL, each))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: [[0, 1, 0.2], [1, 0, 0.2]], r"shape \(2, 3\).*transposing"),
        (lambda: np.ones((3, 3)), "there are 2 classes"),
        (lambda: [0, 1], "must be a matrix"),
        (lambda: np.ones((0, 2)), "must be a matrix"),
        (lambda: [[0, 1], [1]], "real numbers"),
        (lambda: [["0", "1"], ["1", "0"]], "real numbers"),
        (lambda: {"ham": {"spam": 1}}, "real numbers"),
        (lambda: [[0, np.nan], [1, 0]], r"loss\[0, 1\] is NaN"),
        (lambda: [[0, 1], [None, 0]], r"loss\[1, 0\] is NaN"),
        (lambda: np.ma.masked_equal([[0, 1], [2, 0]], 2), r"loss\[1, 0\] is NaN"),
        (lambda: [[0, 1], [np.inf, 0]], r"loss\[1, 0\] is inf"),
        (lambda: Loss(np.eye(2), classes=["ham", "junk"]), r"\['spam'\].*\['junk'\]"),
        (lambda: Loss(np.eye(3), classes=["ham", "spam", "x"]), r"unknown \['x'\]"),
        (lambda: Loss(np.eye(2), ["ham", "spam"], ["keep", "bin"]), "transposing"),
        (lambda: Loss(np.ones((3, 2)), actions=["a", "b"]), "actions has 2 entries"),
        (lambda: Loss(pd.DataFrame({"a": [0], "b": [1]}), classes=[1, 2]), "of the frame"),
    ],
)
def test_a_bad_loss_is_told_which_way_round_it_goes(make, message):
    for method in (SPAM.decide, SPAM.conditional_risk):
        with pytest.raises(ValueError, match=message) as caught:
            method(MAIL, make())
        assert "A loss is actions x classes" in str(caught.value)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Loss(np.eye(2), actions=["a", "a"]), "actions must be distinct"),
        (lambda: Loss(np.eye(2), classes="ab"), "classes must be a sequence"),
        (lambda: Loss.reject(-0.1), "cost must be"),
        (lambda: Loss.reject(np.nan), "cost must be"),
        (lambda: Loss.reject("0.1"), "cost must be"),
        (lambda: Loss.reject(0.1, "ham"), "is also a class"),
    ],
)
def test_bad_names_and_costs(make, message):
    with pytest.raises(ValueError, match=message):
        SPAM.decide(MAIL, make())
