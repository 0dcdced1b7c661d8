"""The measures of information, and the diagnosis."""

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import log_loss, mutual_info_score
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.naive_bayes import CategoricalNB

from probclf import TreeAugmentedNB
from probclf import information as info

generators = given(st.integers(0, 2**32).map(np.random.default_rng))
few = settings(max_examples=10)


@few
@generators
def test_discrete_measures_are_those_of_scipy(rng):
    p, q = rng.integers(3, size=(2, 6)) + np.eye(6)[0]
    assert info.entropy(p.reshape(2, 3), base=2) == pytest.approx(
        scipy.stats.entropy(p, base=2)
    )
    assert info.kl_divergence(p, q) == pytest.approx(scipy.stats.entropy(p, q))
    assert info.kl_divergence(p, 3 * p) == pytest.approx(0)


def test_outcomes_are_matched_by_label():
    p, q = pd.Series({"a": 1, "b": 3}), {"c": 4, "b": 3, "a": 1}
    assert info.kl_divergence(p, q, base=2) == pytest.approx(1)
    assert info.kl_divergence(q, p) == np.inf
    assert info.kl_divergence(pd.Series([1, 3]), pd.Series([3, 1], [1, 0])) == 0


@few
@generators
def test_gaussian_measures_are_those_of_scipy(rng):
    means, roots = rng.normal(size=(2, 3)), rng.normal(size=(2, 3, 6))
    p, q = map(scipy.stats.multivariate_normal, means, roots @ roots.swapaxes(1, 2))
    assert info.gaussian_entropy(p.cov) == pytest.approx(p.entropy())
    # The log ratio is quadratic, so its mean over these six points is its expectation.
    steps = np.linalg.cholesky(3 * p.cov).T
    points = p.mean + np.vstack([steps, -steps])
    expected = np.mean(p.logpdf(points) - q.logpdf(points))
    for units in (np.ones(3), np.array([1e-6, 1, 1e6])):
        scaled = [
            x for g in (p, q) for x in (g.mean * units, g.cov * np.outer(units, units))
        ]
        assert info.gaussian_kl_divergence(*scaled) == pytest.approx(expected)


@few
@generators
def test_mutual_information_is_that_of_scikit_learn(rng):
    a, b, c = rng.integers(3, size=(3, 60))
    assert info.mutual_information(a, b) == pytest.approx(mutual_info_score(a, b))
    expected = sum(np.mean(c == v) * mutual_info_score(a[c == v], b[c == v]) for v in {*c})
    gappy = [*map(str, a), None, "0"], [*b, 1, 1], [*c, 0, 0]
    got = info.conditional_mutual_information(*gappy, sample_weight=[2] * 61 + [0])
    assert got == pytest.approx(expected)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (info.entropy, ([1, -1],), r"p\[1\] is -1"),
        (info.entropy, ([0, 0],), "no outcome"),
        (info.kl_divergence, ([1, 1], [1, np.nan]), r"q\[1\] is nan"),
        (info.kl_divergence, ([1, 1], [1, 1, 1]), "differ in shape"),
        (lambda p: info.entropy(p, base=1), ([1],), "base"),
        (info.gaussian_entropy, ([[1, 1], [1, 1]],), "positive definite"),
        (info.gaussian_entropy, ([[1, 0.5], [0, 1]],), "symmetric"),
        (info.gaussian_kl_divergence, (0, 1, [0, 0], [1, 1]), "differ in dimension"),
        (info.gaussian_kl_divergence, (np.inf, 1, 0, 1), "mean_p"),
        (info.mutual_information, ([1, 2], [1]), "rows"),
        (info.mutual_information, ([1, None], [None, 1]), "no row"),
        (info.diagnose, ([[0], [1]], [0, 1]), "too few for 5 folds"),
    ],
)
def test_bad_input_is_refused(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)


def test_the_diagnosis_is_that_of_refitting():
    rng = np.random.default_rng(0)
    X, y = rng.integers(2, size=(30, 3)), np.arange(30) % 2
    X[:, 0] ^= y * (rng.random(30) < 0.8) * (X[:, 0] ^ 1)
    found = info.diagnose(X, y, n_folds=30)
    for name, model in (("naive Bayes", CategoricalNB()), ("TAN", TreeAugmentedNB())):
        p = cross_val_predict(model, X, y, cv=LeaveOneOut(), method="predict_proba")
        assert found.log_loss[name] == pytest.approx(log_loss(y, p))
        assert found.error[name] == pytest.approx(np.mean(p.argmax(axis=1) != y))
    nats = [info.conditional_mutual_information(*X.T[[i, j]], y) for i, j, _ in found.pairs]
    assert [pair[2] for pair in found.pairs] == pytest.approx(sorted(nats, reverse=True))
    assert found.tree_kl == pytest.approx(nats[0] + nats[1])


def test_the_verdict_tells_harmful_dependence_from_harmless():
    rng = np.random.default_rng(0)
    y, coin = rng.integers(2, size=(2, 2000))
    a, b = y ^ (rng.random((2, 2000)) < 0.2)
    xor = info.diagnose({"noise": rng.random(2000), "a": coin, "b": coin ^ y}, y)
    assert xor.pairs[0] == ("a", "b", pytest.approx(np.log(2), abs=0.01))
    assert str(xor).endswith("use TAN, or AODE.")
    assert "probabilities are better" in info.diagnose(np.c_[a, a, a], y).verdict
    assert "is enough" in info.diagnose(np.c_[a, b], y).verdict
    assert np.isfinite(info.diagnose(np.c_[a, b], [2, *y[1:]]).log_loss["TAN"])
