"""The Bayes risk and its bounds, against quadrature, enumeration and sampled rows."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.integrate import trapezoid

import probclf
from probclf import GaussianClassifier, decision
from probclf.decision import Loss, bayes_risk, bhattacharyya_bound, chernoff_bound
from probclf.exceptions import NotFittedError

known = GaussianClassifier.from_parameters
SKEWED = [[2, 0.9], [0.9, 1]]
LINE = np.linspace(-30, 30, 120_001)


@pytest.mark.parametrize("distance", [0, 0.5, 3, 20])
def test_equally_likely_classes_err_by_the_tail_at_half_their_distance(distance):
    direction = np.linalg.cholesky(SKEWED) @ [0.6, 0.8]
    model = known([[1e6, 0], [1e6, 0] + distance * direction], SKEWED)
    risk = bayes_risk(model)
    assert risk.value == pytest.approx(stats.norm.cdf(-distance / 2), rel=1e-7, abs=0)
    assert risk.standard_error == 0
    assert bhattacharyya_bound(model) == pytest.approx(
        np.exp(-(distance**2) / 8) / 2, abs=0, rel=1e-7
    )


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.integers(2, 4), st.sampled_from([0, 1e-16, 1e-9, 1]))
def test_one_feature_against_quadrature(seed, k, unequal):
    rng = np.random.default_rng(seed)
    means, deviations = rng.normal(0, 2, k), 1 + unequal * rng.random(k) * 2
    priors = rng.dirichlet([2] * k)
    joint = stats.norm(means, deviations).pdf(LINE[:, None]) * priors
    matrix = rng.normal(size=(4, 2)) if k == 2 else 1 - np.eye(k)
    model = known(1e9 * means, (1e9 * deviations) ** 2, priors)
    risk = bayes_risk(model, matrix if k == 2 else None)
    assert risk.standard_error == 0
    assert risk.value == pytest.approx(trapezoid((joint @ matrix.T).min(1), LINE), abs=1e-7)


@pytest.mark.parametrize("loss", [None, [[0, 1], [20, 0]], [[-1, 4], [2, 0.5]]])
def test_sampled_rows_cost_the_closed_form_and_no_other_threshold_does_better(loss):
    rng, means = np.random.default_rng(0), np.array([[0, 0], [1.5, -0.5]])
    y = (rng.random(200_000) < 0.3).astype(int)
    X = means[y] + rng.multivariate_normal([0, 0], SKEWED, len(y))
    model = known(means, SKEWED, [0.7, 0.3])
    realized = decision.realized_risk(y, model.decide(X, loss), loss, confidence=0.999)
    assert realized.low < bayes_risk(model, loss).value < realized.high
    hindsight = decision.roc_curve(y, model.decision_function(X)).least_cost(loss)
    assert (
        realized.value - realized.standard_error < hindsight.risk <= realized.value + 1e-12
    )


def test_sampling_agrees_with_the_closed_form():
    model, loss = known([[0, 0], [1, 1]], SKEWED, [0.6, 0.4]), Loss.reject(0.3)
    sampled = bayes_risk(model, loss, n_samples=20_000)
    assert (
        0 < abs(sampled.value - bayes_risk(model, loss).value) < 3 * sampled.standard_error
    )
    assert sampled.standard_error < 1e-3
    assert bayes_risk(model, loss, n_samples=20_000) == sampled


def test_a_class_with_no_prior_costs_nothing():
    assert bayes_risk(known([0, 1], [1, 2], [1, 0])).value == 0
    assert chernoff_bound(known([0, 1], [1, 2], [1, 0])) == 0


X = np.array([[2, 0, 1], [3, 2, 0], [2, 0, 0], [0, 2, 3], [2, 3, 2]])
Y = [0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (probclf.BernoulliNB(binarize=1.5), {}),
        (probclf.MultinomialNB(), {"length": 3}),
        (probclf.ComplementNB(), {"length": 3}),
    ],
)
def test_discrete_models_against_enumeration(model, options):
    model.fit(pd.DataFrame(X, columns=list("abc")), Y)
    if options:
        rows = np.array([r for r in itertools.product(range(4), repeat=3) if sum(r) == 3])
        twin = probclf.MultinomialNB().fit(X, Y)
    else:
        rows = np.array(list(itertools.product([0, 2], repeat=3)))
        twin = probclf.BernoulliNB(binarize=1.5).fit(X, Y)
    exact = np.exp(twin.score_samples(rows)) @ twin.predict_proba(rows).min(axis=1)
    risk = bayes_risk(model, n_samples=20_000, confidence=0.999, **options)
    assert risk.low < exact < risk.high


def test_the_chernoff_bound_is_the_least_of_its_integrals():
    first, second = 0.7 * stats.norm(0, 1).pdf(LINE), 0.3 * stats.norm(4, 2).pdf(LINE)
    integrals = [
        trapezoid(first**s * second ** (1 - s), LINE) for s in np.linspace(0, 1, 101)
    ]
    model = known([0, 4], [1, 4], [0.7, 0.3])
    assert bhattacharyya_bound(model) == pytest.approx(integrals[50])
    assert min(integrals) - 1e-4 < chernoff_bound(model) <= min(integrals)


def test_the_bounds_of_full_covariances_ignore_units_and_idle_columns():
    rng, y = np.random.default_rng(0), np.arange(300) % 2
    rows = np.where(
        y[:, None], rng.normal(size=(300, 2)) @ SKEWED + 2, rng.normal(size=(300, 2))
    )
    model = GaussianClassifier().fit(rows, y)
    gap, spreads = np.subtract(*model.means_), model.covariances_
    pooled, determinants = spreads.mean(axis=0), np.linalg.det(spreads)
    exponent = gap @ np.linalg.solve(pooled, gap) / 8
    exponent += np.log(np.linalg.det(pooled) / np.sqrt(determinants.prod())) / 2
    wide = np.column_stack([rows * [1e-6, 1e6], rows.sum(axis=1), np.full(300, 0.1)])
    for each in (model, GaussianClassifier().fit(wide, y)):
        assert bhattacharyya_bound(each) == pytest.approx(np.exp(-exponent) / 2)
        risk = bayes_risk(each, n_samples=5000)
        assert risk.high < chernoff_bound(each) <= bhattacharyya_bound(each)


def test_the_bound_of_many_classes_sums_over_pairs():
    model = known([0, 4, 8], 1)
    assert chernoff_bound(model) == pytest.approx((2 * np.exp(-2) + np.exp(-8)) / 3)
    assert bayes_risk(model).value == pytest.approx(4 / 3 * stats.norm.cdf(-2))


def test_models_that_have_none():
    with pytest.raises(TypeError, match="no generative model"):
        bayes_risk(probclf.Calibrated(probclf.MultinomialNB()).fit(X, Y))
    student = GaussianClassifier(estimate="predictive").fit(X[:, :1], Y)
    assert bayes_risk(student).standard_error > 0
    for model in (student, probclf.BernoulliNB().fit(X, Y)):
        with pytest.raises(TypeError, match="not Gaussian"):
            chernoff_bound(model)
    for function in (bayes_risk, chernoff_bound):
        with pytest.raises(NotFittedError):
            function(GaussianClassifier())
