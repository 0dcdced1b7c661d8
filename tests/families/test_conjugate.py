"""Marginal likelihoods, posterior draws and the Dirichlet-multinomial."""

import math

import numpy as np
import pytest
import scipy.sparse
import scipy.stats
from models import every
from numpy.testing import assert_allclose
from scipy.special import betaln, logsumexp

from probclf import BernoulliNB, ComplementNB, MultinomialNB
from probclf.families._dirichlet import log_rising

X = np.array([[3, 0, 1], [1, 0, 0], [0, 2, 5], [0, 30, 1]])
Y = np.array([0, 0, 1, 1])
ALPHAS = [0.3, np.array([0.1, 2, 40])]


@pytest.mark.parametrize("a", [1e-300, 1e-5, 0.5, 15.5, 16, 1e15])
@pytest.mark.parametrize("x", [0, 1, 2, 12, 13, 500])
def test_log_rising_is_the_sum_of_its_factors(a, x):
    expected = math.fsum(math.log(a + i) for i in range(x))
    assert_allclose(log_rising(a, x), expected, rtol=1e-13, atol=1e-13)


def test_log_rising_of_a_fraction():
    assert_allclose(log_rising(1, 0.5), math.log(math.sqrt(math.pi) / 2), rtol=1e-12)


@pytest.mark.parametrize("alpha", ALPHAS)
@pytest.mark.parametrize("estimate", ["map", "predictive"])
def test_the_multinomial_evidence_is_that_of_an_urn(alpha, estimate):
    urns, expected = np.zeros((2, 3)) + alpha, 0
    for x, c in zip(X, Y, strict=True):
        for word in np.repeat(np.arange(3), x):
            expected += np.log(urns[c, word] / urns[c].sum())
            urns[c, word] += 1
    model = MultinomialNB(alpha=alpha, estimate=estimate).fit(X, Y)
    assert_allclose(model.log_marginal_likelihood_, expected, rtol=1e-12)


@pytest.mark.parametrize("alpha", ALPHAS)
def test_the_bernoulli_evidence_is_a_ratio_of_beta_functions(alpha):
    present = np.array([[2, 0, 1], [0, 2, 2]])
    expected = betaln(present + alpha, 2 - present + alpha) - betaln(alpha, alpha)
    model = BernoulliNB(alpha=alpha).fit(X, Y)
    assert_allclose(model.log_marginal_likelihood_, expected.sum(), rtol=1e-12)


@pytest.mark.parametrize(
    "model", [MultinomialNB(alpha=0), BernoulliNB(alpha=0), ComplementNB()]
)
def test_there_is_no_evidence_without_a_proper_prior(model):
    with pytest.raises(AttributeError, match="prior"):
        model.fit(X, Y).log_marginal_likelihood_  # noqa: B018


def has_a_fixed_prior(model):
    """Those of real values centre their default prior on the data."""
    return "Gaussian" not in repr(model.estimator) and hasattr(
        model.new().fit(*model.data()), "log_marginal_likelihood_"
    )


@every("merge", "alpha", where=has_a_fixed_prior)
def test_draws_average_to_the_ratio_of_marginal_likelihoods(model):
    X, y = model.data(n_features=2)
    before, after = model.new().fit(X[:-1], y[:-1]), model.new().fit(X, y)
    fitted, row = before._read(X[-1:])
    rng, scores = np.random.RandomState(0), np.empty((400, 1, 3))
    for out in scores:
        fitted.family.draw(fitted.statistics, rng).score(row, out)
    ratio = after.log_marginal_likelihood_ - before.log_marginal_likelihood_
    assert logsumexp(scores[:, 0, y[-1]], b=1 / 400) == pytest.approx(ratio, abs=0.1)


@pytest.mark.parametrize("alpha", ALPHAS)
def test_the_predictive_sums_duplicates_first(alpha):
    model = MultinomialNB(alpha=alpha, estimate="predictive").fit(X, Y)
    row = scipy.sparse.csr_array(([1, 20, 1, 0], [2, 0, 2, 1], [0, 4]), (1, 3))
    posteriors = model.feature_count_ + alpha
    masses = scipy.stats.dirichlet_multinomial.logpmf([20, 0, 2], posteriors, 22)
    assert_allclose(model.score_samples(row), logsumexp(masses, b=0.5), rtol=1e-12)


def test_the_predictive_approaches_map_as_rows_grow():
    def gap(copies):
        ours, mode = (
            MultinomialNB(estimate=e).fit(X + 1, Y, np.full(4, copies)).predict_log_proba(X)
            for e in ("predictive", "map")
        )
        return abs(ours - mode).max()

    assert gap(1) > 1 > 1e3 * gap(1e6) > 1e8 * gap(1e12)


def test_what_the_predictive_refuses():
    with pytest.raises(ValueError, match="positive alpha"):
        MultinomialNB(alpha=0, estimate="predictive").fit(X, Y)
    with pytest.raises(ValueError, match="estimate must be"):
        MultinomialNB(estimate="ml").fit(X, Y)
    with pytest.raises(ValueError, match="length of row 1"):
        MultinomialNB(estimate="predictive").fit(X, Y).predict([[1, 1, 1], [1e200, 0, 0]])
