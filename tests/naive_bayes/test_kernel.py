"""KernelNB against sums of Gaussian kernels."""

import pickle

import numpy as np
import pytest
import scipy.integrate
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import logsumexp

from probclf import KernelNB

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "heavy tails": lambda rng, n: rng.standard_cauchy(n),
    "skewed": lambda rng, n: rng.lognormal(0, 2, n),
    "whole": lambda rng, n: rng.poisson(3, n) * 1.0,
    "mostly zero": lambda rng, n: rng.exponential(size=n) * (rng.random(n) < 0.1),
    "an outlier": lambda rng, n: np.r_[rng.normal(size=n - 1), 1e9],
}


@pytest.mark.parametrize("n", [30, 10_000])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_log_density_follows_the_sum_of_kernels_far_into_the_tails(shape, n):
    rng = np.random.default_rng(0)
    y = np.arange(n) % 2
    x = SHAPES[shape](rng, n) * (1 + 2 * y)
    model = KernelNB().fit(x[:, None], y)
    queries = np.r_[rng.choice(x, 60) + rng.normal(size=60), rng.normal(0, 50, 20), -1e7]
    ours = model.predict_joint_log_proba(queries[:, None]) - np.log(0.5)
    for c, h in enumerate(model.bandwidth_[:, 0]):
        kernels = scipy.stats.norm.logpdf(queries[:, None], x[y == c], h)
        exact = logsumexp(kernels, axis=1) - np.log(n / 2)
        depth = scipy.stats.norm.logpdf(0, 0, h) - exact
        error = np.abs(ours[:, c] - exact) / (1 + depth)
        assert np.median(error) < 0.001
        assert error.max() < (0.003 if n < 4096 else 0.06)  # many values share cells


def test_it_agrees_with_scipy_and_integrates_to_one():
    x = np.random.default_rng(0).gamma(2, size=200)
    model = KernelNB("scott").fit(x[:, None], np.zeros(200))
    grid = np.linspace(-4, 16, 4000)
    density = np.exp(model.score_samples(grid[:, None]))
    factor = 1.06 * 200**-0.2 * np.sqrt(199 / 200)
    assert_allclose(density, scipy.stats.gaussian_kde(x, factor)(grid), atol=3e-4)
    assert scipy.integrate.trapezoid(density, grid) == pytest.approx(1, abs=5e-4)


def test_silvermans_rule_takes_the_lesser_spread():
    X = np.c_[[0, 1, 2, 3, 4, 5, 6, 1000], [0, 0, 0, 0, 1, 1, 1, 1], [0] * 7 + [8]]
    spreads = np.array([(5 - 1) / 1.34, 0.5, 7**0.5])
    assert_allclose(KernelNB().fit(X, [0] * 8).bandwidth_[0], 0.9 * spreads * 8**-0.2)


def test_units_do_not_matter():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=200)
    X = np.round(rng.normal(y[:, None], size=(200, 3)) * 64) / 64
    moved = X * [2.0**-20, 2.0**20, 1] + [0, 0, 1e9]
    expected = KernelNB().fit(X, y).predict_proba(X)
    assert_allclose(KernelNB().fit(moved, y).predict_proba(moved), expected, atol=1e-9)


def test_a_constant_column_is_ignored_and_one_that_separates_decides():
    X, y = np.c_[[0.1] * 5, [0, 0, 1, 1, 1], [1, 2, 50, 60, 70]], [0, 0, 1, 1, 1]
    assert_allclose(KernelNB().fit(X[:, :1], y).predict_proba([[9]]), [[0.4, 0.6]])
    assert_allclose(KernelNB().fit(X, y).predict_proba([[0.2, 0, 60]]), [[1, 0]])


def test_a_class_with_no_value_in_a_column_gets_those_of_all():
    model = KernelNB(1).fit([[0], [4], [np.nan]], [0, 1, 2])
    a, b, pooled = np.exp(model.predict_joint_log_proba([[1.3]]))[0]
    assert pooled == pytest.approx((a + b) / 2, rel=3e-3)


def test_the_model_does_not_grow_with_the_rows():
    rng = np.random.default_rng(0)
    models = [KernelNB().fit(rng.random((n, 1)), np.arange(n) % 2) for n in (10**4, 10**6)]
    small, large = (len(pickle.dumps(model)) for model in models)
    assert large < 2 * small


@given(st.lists(st.floats(allow_infinity=False), min_size=2, max_size=8))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_any_numbers_give_probabilities(x):
    X = np.array(x)[:, None]
    model = KernelNB().fit(X, np.arange(len(x)) % 2)
    assert_allclose(model.predict_proba(np.r_[X, -X, X / 3]).sum(axis=1), 1)
    assert not np.isnan(model.score_samples(X)).any()


@pytest.mark.parametrize("bandwidth", [0, -1, np.nan, np.inf, "wide", None, [1]])
def test_a_bad_bandwidth_is_refused(bandwidth):
    with pytest.raises(ValueError, match="bandwidth"):
        KernelNB(bandwidth).fit([[0], [1]], [0, 1])
