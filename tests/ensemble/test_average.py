"""ModelAverage against Bayes' rule by hand."""

import numpy as np
import pytest
import scipy.stats
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.base import clone

from probclf import BernoulliNB, MinimumRiskClassifier, MultinomialNB
from probclf.ensemble import ModelAverage
from probclf.linear_model import LogisticRegression

X = np.array([[3, 0], [1, 1], [0, 2], [1, 4]])
Y = np.array(["a", "a", "b", "b"])


def coin(p):
    """A hypothesis that says "+" with probability p, whatever the row."""
    return BernoulliNB(class_prior=[p, 1 - p]).fit([[0], [0]], ["+", "-"])


def test_map_and_the_optimum_can_disagree():
    def average(rule):
        hypotheses = [coin(1), coin(0), coin(0)]
        return ModelAverage.from_posterior(hypotheses, [0.4, 0.3, 0.3], rule=rule)

    assert_array_equal(average("map").predict([[0]]), ["+"])
    assert_array_equal(average("optimal").predict([[0]]), ["-"])
    assert_array_equal(average("vote").predict([[0]]), ["-"])
    assert_allclose(average("optimal").predict_proba([[0]]), [[0.4, 0.6]])


@pytest.mark.parametrize("rule", ["optimal", "vote", "map"])
def test_fitted_hypotheses_are_weighed_by_the_labels(rule):
    model = ModelAverage([coin(0.9), coin(0.4)], prior=[32, 54], rule=rule)
    model = clone(model).fit([[0]] * 3, ["+", "-", "-"], [2, 1, 0])
    posterior = np.array([32 * 0.9**2 * 0.1, 54 * 0.4**2 * 0.6])
    assert_allclose(model.posterior_, posterior / posterior.sum())
    plus = {"optimal": model.posterior_ @ [0.9, 0.4], "vote": 1 / 3, "map": 0.4}[rule]
    assert_allclose(model.predict_proba([[0]]), [[plus, 1 - plus]])


def test_unfitted_hypotheses_are_weighed_by_their_marginal_likelihood():
    hypotheses = [MultinomialNB(alpha=a, estimate="predictive") for a in (0.1, 1, 10)]
    model = ModelAverage(hypotheses, prior=[1, 2, 3]).fit(X, Y)
    assert not hasattr(hypotheses[0], "classes_")
    evidence = [h.fit(X, Y).log_marginal_likelihood_ for h in hypotheses]
    posterior = softmax(evidence + np.log([1, 2, 3]))
    assert_allclose(model.posterior_, posterior)
    many = np.random.default_rng(0).poisson(3, (40_000, 2))
    expected = np.tensordot(posterior, [h.predict_proba(many) for h in hypotheses], 1)
    assert_allclose(model.predict_proba(many), expected)
    shifted = [h.with_priors([9, 1]).predict_proba(X) for h in hypotheses]
    expected = np.tensordot(posterior, shifted, 1)
    assert_allclose(model.with_priors([9, 1]).predict_proba(X), expected)


def test_draws_approach_the_integral_over_the_posterior():
    grid = (np.arange(500) + 0.5) / 500
    a, b = scipy.stats.beta.ppf(grid, 3, 1)[:, None], scipy.stats.beta.ppf(grid, 2, 2)
    for rule, expected in ("optimal", a / (a + b)), ("vote", a > b), ("map", 0.6):
        model = ModelAverage(BernoulliNB(), rule=rule, n_draws=1000, random_state=0)
        got = model.fit(X[:, :1], Y).predict_proba([[1]])[0, 0]
        assert got == pytest.approx(np.mean(expected), abs=0.03 if rule == "vote" else 0.01)


def test_another_librarys_classifier_can_be_a_hypothesis():
    tree = MinimumRiskClassifier(sklearn.tree.DecisionTreeClassifier()).fit(X, Y)
    ours = LogisticRegression().fit(X, Y)
    model = ModelAverage.from_posterior([tree, ours], [1, 1])
    expected = (tree.predict_proba(X) + ours.predict_proba(X)) / 2
    ours.fit(X, Y[::-1])
    assert_allclose(model.predict_proba(X), expected)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ModelAverage([]), "list of one or more"),
        (ModelAverage([MultinomialNB()], rule="mean"), "rule must be"),
        (ModelAverage([MultinomialNB()], prior=[1, 1]), "each of the 1 hypotheses"),
        (ModelAverage([MultinomialNB(), BernoulliNB()]), "cannot be compared"),
        (ModelAverage([BernoulliNB(), BernoulliNB(binarize=2)]), "cannot be compared"),
        (ModelAverage([LogisticRegression()]), "fit them first"),
        (ModelAverage([MultinomialNB(), MultinomialNB().fit(X, Y)]), "mixes fitted"),
        (ModelAverage([MultinomialNB().fit(X, Y), coin(1)]), "differs .* in classes_"),
        (ModelAverage([MultinomialNB().fit(X, list("aacc"))]), "has not seen"),
        (ModelAverage([MultinomialNB(class_prior=[1, 0]).fit(X, Y)]), "probability 0"),
        (ModelAverage(MultinomialNB(alpha=0)), "no proper prior"),
        (ModelAverage(MultinomialNB(), prior=[1]), "draws weigh the same"),
        (ModelAverage(MultinomialNB(), n_draws=0), "n_draws must be"),
    ],
)
def test_what_cannot_be_weighed_is_refused(model, message):
    with pytest.raises((ValueError, TypeError), match=message):
        model.fit(X, Y)
