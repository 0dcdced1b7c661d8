"""The count models at their edges, beside exact fractions."""

import math
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from probclf import BernoulliNB, ComplementNB, MultinomialNB
from probclf.exceptions import ImpossibleRowWarning

KINDS = pytest.mark.parametrize("kind", [MultinomialNB, BernoulliNB, ComplementNB])
X = np.array([[3, 1, 0], [1, 1, 0], [0, 2, 2]])
y = np.array([0, 0, 1])


def exact_posterior(kind, X, y, alpha, x):
    """Bayes' rule in fractions, with 1e-30 for each alpha that is 0."""
    alpha = np.array([Fraction(a) or Fraction(1, 10**30) for a in alpha])

    def joint(own):
        size = int(own.sum())
        if kind is BernoulliNB:
            p = ((X[own] > 0).sum(axis=0).astype(object) + alpha) / (size + 2 * alpha)
            return size * math.prod(np.where(x > 0, p, 1 - p))
        N = X[~own if kind is ComplementNB else own].sum(axis=0).astype(object) + alpha
        likelihood = math.prod((N / N.sum()) ** x.astype(object))
        return 1 / likelihood if kind is ComplementNB else size * likelihood

    joints = [joint(y == label) for label in np.unique(y)]
    return [float(j / sum(joints)) for j in joints]


def mostly_zeros(*shape):
    return arrays(int, shape, elements=st.sampled_from([0, 0, 1, 3]), fill=st.nothing())


@KINDS
@given(mostly_zeros(5, 3), mostly_zeros(5), mostly_zeros(3), mostly_zeros(3), st.booleans())
def test_alpha_zero_is_the_limit(kind, X, y, alpha, x, each_feature):
    alpha = alpha * each_feature
    model = kind(alpha=alpha if each_feature else 0).fit(X, y)
    expected = np.array([exact_posterior(kind, X, y, alpha.tolist(), x)])
    expected[expected < 1e-15] = 0
    for row in ([x], scipy.sparse.csr_array([x])):
        assert_allclose(model.predict_proba(row), expected, rtol=1e-12)


def test_alpha_zero_gives_exact_zeros():
    model = MultinomialNB(alpha=0).fit(X, y)
    assert_allclose(np.exp(model.feature_log_prob_), [[2 / 3, 1 / 3, 0], [0, 0.5, 0.5]])
    assert model.predict_log_proba([[1, 1, 0]]).tolist() == [[0, -np.inf]]
    assert model.decision_function([[1, 1, 0], [0, 0, 1]]).tolist() == [-np.inf, np.inf]
    impossible = [[1, 0, 1]]
    assert model.predict_joint_log_proba(impossible).tolist() == [[-np.inf, -np.inf]]
    assert model.score_samples(impossible) == -np.inf
    assert model.with_priors([0, 1]).predict_proba([[1, 1, 0]]).tolist() == [[0, 1]]


def test_normalised_complement_weights_have_a_limit_too():
    limit = ComplementNB(alpha=0, norm=True).fit(X, y).feature_log_prob_
    near = ComplementNB(alpha=1e-300, norm=True).fit(X, y).feature_log_prob_
    assert_allclose(limit, near, atol=0.01)


@KINDS
@pytest.mark.parametrize("scale", [1e-300, 0.1, 1e300])
def test_scaling_the_weights_changes_no_maximum_likelihood_estimate(kind, scale):
    weights = np.array([1, 3, 7])
    plain, scaled = (kind(alpha=0).fit(X, y, s * weights) for s in (1, scale))
    assert_allclose(scaled.feature_log_prob_, plain.feature_log_prob_, atol=1e-12)
    assert_allclose(scaled.predict_proba([[0, 1, 0]]), plain.predict_proba([[0, 1, 0]]))


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_a_word_in_every_row_is_certain_whatever_the_weights(form, simd):
    rng, n = np.random.default_rng(0), 300_000
    X, y = form(np.ones((n, 9), bool)), rng.random(n) < 0.1
    model = BernoulliNB(alpha=0).fit(X, y, rng.random(n))
    model.partial_fit(X[:999], y[:999], sample_weight=rng.random(999))
    assert_array_equal(model.feature_count_.T, [model.class_count_] * 9)
    assert_array_equal(model.predict_joint_log_proba([[0] + [1] * 8]), -np.inf)


@pytest.mark.parametrize("n_rows", [1, 50_000])
def test_a_row_that_overflows_gets_the_prior_and_a_warning(n_rows):
    queries = np.ones((n_rows, 3))
    queries[-1] = 1.7e308
    with pytest.warns(ImpossibleRowWarning, match=f"row {n_rows - 1} "):
        p = MultinomialNB().fit(X, y).predict_proba(queries)
    assert_allclose(p[-1], [2 / 3, 1 / 3])


def test_counts_that_overflow_are_refused():
    model = MultinomialNB().fit([[6e307, 1]], [0])
    for learn in (lambda: model.partial_fit([[6e307, 1]], [0]), lambda: model.merge(model)):
        with pytest.raises(ValueError, match="overflow"):
            learn()
    with pytest.raises(ValueError, match="overflow"):
        model.fit([[1e200, 1]], [0], sample_weight=[1e200])
    assert model.feature_count_.tolist() == [[6e307, 1]]


@KINDS
@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("alpha", a) for a in (-1, np.nan, np.inf, 10**400, 1e308, "1", None, 1j)),
        *(("alpha", a) for a in ([1, 1], [1, -1, 1], [1, np.nan, 1], [[1, 1, 1]])),
        *(("class_prior", p) for p in ([-1, 2], [0, 0], [1], [np.nan, 1], "uniform")),
        ("fit_prior", "no"),
        ("force_alpha", None),
    ],
    ids=lambda value: f"{value!r:.20}",
)
def test_a_bad_argument_is_named(kind, name, value):
    with pytest.raises(ValueError, match=name):
        kind(**{name: value}).fit(X, y)


def test_bad_arguments_of_one_model_are_named():
    for model in (BernoulliNB(binarize=-1), BernoulliNB(binarize=np.nan)):
        with pytest.raises(ValueError, match="binarize"):
            model.fit(X, y)
    with pytest.raises(ValueError, match="norm"):
        ComplementNB(norm="l1").fit(X, y)
    for name in ("length", "random_state"):
        with pytest.raises(ValueError, match=name):
            MultinomialNB().fit(X, y).sample(**{name: -1})


@pytest.mark.parametrize("value", [2, 0.5, -1])
@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_array])
def test_without_a_threshold_values_must_be_binary(form, value):
    model = BernoulliNB(binarize=None).fit(X > 0, y)
    bad = form(np.array([[0, 1, 0], [1, 0, value]]))
    for use in (model.predict, lambda X: model.fit(X, [0, 1])):
        with pytest.raises(ValueError, match="row 1, column 2, and binarize=None"):
            use(bad)


def test_duplicates_are_judged_by_their_sum():
    def cell(*parts):
        return scipy.sparse.csr_array((parts, [0] * len(parts), [0, len(parts)]), (1, 1))

    assert MultinomialNB().fit(cell(-1, 3), [0]).feature_count_ == 2
    assert BernoulliNB().fit(cell(-1, 1), [0]).feature_count_ == 0
    assert BernoulliNB(binarize=None).fit(cell(0.5, 0.5), [0]).feature_count_ == 1
    with pytest.raises(ValueError, match=r"holds 2\.0"):
        BernoulliNB(binarize=None).fit(cell(1, 1), [0])


@KINDS
def test_fitted_arrays_are_read_only(kind):
    model = kind().fit(X, y)
    for name in ("class_count_", "class_log_prior_", "feature_count_", "coef_"):
        with pytest.raises(ValueError, match="read-only"):
            getattr(model, name)[0] = 0
        with pytest.raises(AttributeError):
            setattr(model, name, None)
